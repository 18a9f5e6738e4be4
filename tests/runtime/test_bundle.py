import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from running import cli

import iree_explorer as ix
from iree_explorer.runtime.devices import find_device

OLD_PYTHON = Path(__file__).parents[2] / ".tools/bundle/bin/python"
ADD = "elementwise shape=4096 fn=add dtype=f32"


def started(bundle, *arguments, python=sys.executable):
    command = [python, bundle.name, *arguments]
    return subprocess.run(command, cwd=bundle.parent, capture_output=True, text=True)


def test_a_bundle_runs_on_python_3_12_with_only_the_runtime(tmp_path):
    if not OLD_PYTHON.exists() and not os.environ.get("CI"):
        pytest.skip("it needs Python 3.12; `make bundle-python` sets that up")
    probe = "import sys; print(sys.version); import iree_explorer"
    found = subprocess.run([OLD_PYTHON, "-I", "-c", probe], capture_output=True, text=True)
    assert (found.stdout[:5], "ModuleNotFoundError" in found.stderr) == ("3.12.", True)

    lines = [
        "conv2d n=1 h=5 w=4 c=4 f=6 kh=3 kw=2 stride=2 pad=1 dtype=bf16",
        "attention batch=1 heads=2 kv_heads=1 q_len=8 kv_len=16 head_dim=16",
    ]
    path = tmp_path / "study.zip"
    assert ix.bundle(lines, path, device="cpu").ok
    done = started(path, python=OLD_PYTHON)
    assert done.returncode == 0, done.stdout + done.stderr
    timings = ix.read_timings(tmp_path / "study.timings.jsonl")
    assert [(x.op, x.status) for x in timings] == [(ix.parse(x), "ok") for x in lines]
    assert "/2" not in started(path, python=OLD_PYTHON).stdout  # nothing is left to do

    here = find_device("cpu")  # whose times are of code for this very CPU
    assert all(x.device.name == here.name and x.device != here for x in timings)
    assert all(x.device.arch in str(x) for x in timings)


def test_a_bundle_takes_the_gpu_that_is_asked_for_and_only_its_code(tmp_path, hip):
    log = hip("card,gfx90a,104;AMD Radeon Graphics,gfx950,256", add=4096)
    ix.bundle(ix.Study(ADD, ["gfx942", "gfx950"]), path := tmp_path / "b.zip")
    sources = [name for name in zipfile.ZipFile(path).namelist() if name.endswith(".py")]
    assert len(sources) < 15
    assert "none for this AMD GPU: card (gfx90a" in started(path).stderr

    assert started(path, "--device", "hip://1", "--gpu", "mi350x").returncode == 0
    [timing] = ix.read_timings(tmp_path / "b.timings.jsonl")
    assert (timing.target, timing.on_target, timing.ran_on.name) == ("gfx950", True, "MI350X")
    assert log.read_text().startswith("open 1")


def test_a_bundle_says_what_failed_and_never_falls_back_to_the_cpu(tmp_path, hip):
    path = tmp_path / "b.zip"
    result = cli("bundle", "matmul m=8,64 n=8192 k=1024", "--target", "gfx950", "-o", path)
    assert (result.exit_code, "crashed" in result.stdout) == (1, True)
    hip("card,gfx950,256", fail="hipInit")
    done = started(path)
    assert (done.returncode, "hipErrorIllegalAddress" in done.stderr) == (2, True)
    assert not (tmp_path / "b.timings.jsonl").exists()


def test_one_bundle_times_both_sides_of_a_diff(tmp_path, hip):
    hip("card,gfx942,304")
    diff = ix.diff("matmul m=6 n=256 k=256", "mi300x", patches=["skinny=8"])
    path = tmp_path / "b.zip"
    assert ix.bundle(diff, path).ok
    with zipfile.ZipFile(path) as archive:
        assert archive.read("0.vmfb") != archive.read("1.vmfb")
    started(path)
    before, after = ix.read_timings(tmp_path / "b.timings.jsonl")
    assert (bool(before.change), bool(after.change), after.patches) == (False, True, ("skinny=8",))
    assert after.flags == ()


def test_what_cuda_cannot_compile_is_refused_and_the_rest_is_bundled():
    lines = ["matmul m=64 n=64 k=64 dtype=f8E4M3FNUZ", "scaled_matmul m=64 n=64 k=256", ADD]
    made = ix.bundle(lines, device="cuda")
    assert (made.count, [x.status for x in made.failures]) == (3, ["refused"] * 2)
    assert "CUDA back end has no f8" in str(made)
