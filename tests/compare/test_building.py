"""Patches built by stock IREE, and what a tuning spec leaves alone."""

import json
import os
import subprocess
import sys
import zipfile
from copy import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

import iree_explorer as ix
from iree_explorer.cli import main
from iree_explorer.compare.running import to_be_measured
from iree_explorer.runtime.devices import Device
from iree_explorer.studies.cases import cases_of
from iree_explorer.toolchain import compiler
from iree_explorer.toolchain.spec_text import FLAG

GEMM = "matmul m=1024 n=1024 k=1024"
TILE = "m=64 n=64 k=64 mfma=16x16x16 subgroups=2x2"
SMALLER = "gemm.medium.tiles=1"
MI300X = Device("hip", "AMD Instinct MI300X", "gfx942")


def configs(problem, target, *flags):
    kernels = ix.compile(problem, target, list(flags), config_only=True).kernels
    return [(x.translation_info, set(x.lowering_configs)) for x in kernels]


def predicted(problem, target, **settings):
    kernels = ix.predict(problem, target, **settings).dispatches
    return [(x.translation_info, set(x.lowering_configs)) for x in kernels]


def test_a_diffs_spec_builds_its_after_side_and_nothing_else(tmp_path):
    moved = [
        GEMM,
        "attention batch=1 heads=8 q_len=512 kv_len=512 head_dim=64 mask=causal",
        "layernorm shape=512x2048 dtype=f32",  # each of its ops has a config
    ]
    patches = [SMALLER, "attention.waves=2", "reduction.rows=16", "reduction.loads=16"]
    ix.diff(moved, "mi300x", patches=patches).save(spec := tmp_path / "spec.mlir")
    for problem in moved:
        built = configs(problem, "mi300x", f"{FLAG}={spec}")
        assert (
            built == predicted(problem, "mi300x", patches=patches) != predicted(problem, "mi300x")
        )
    fused = f"{GEMM} epilogue=bias"
    assert configs(fused, "mi300x", f"{FLAG}={spec}") == predicted(fused, "mi300x")


def test_a_patch_builds_the_binary_that_a_flag_of_the_same_meaning_does():
    patched = ix.compile(GEMM, "mi355x", patches="undo-24117")
    assert patched.kernels[0].assembly == ix.compile(GEMM, "mi355x", "no DMA").kernels[0].assembly


def test_the_reproducer_holds_the_spec(tmp_path):
    built = ix.compile(GEMM, patches=SMALLER)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["sh", "-c", built.reproducer], cwd=tmp_path, env={"PATH": path}, check=True)
    assert len(list(tmp_path.glob("spec-*.mlir"))) == 1 and (tmp_path / "out.vmfb").exists()


def test_a_sweep_builds_changed_and_unchanged_problems_in_order():
    problems = ["matmul m=64 n=64 k=64", GEMM, "softmax shape=64x512", f"{GEMM} layout=nt"]
    checks = ix.verify_all(problems, patches=SMALLER)
    assert (checks.ok, checks.count) == (True, 4)


def test_a_models_kernels_are_patched_by_name():
    lines = (GEMM, "matmul m=64 n=64 k=64")
    functions = (ix.to_mlir(x).replace("@main", f"@f{number}") for number, x in enumerate(lines))
    model = ix.from_mlir("".join(functions), "mi300x")
    assert ix.verify(model, patches=SMALLER).ok
    assert len(ix.diff(model, patches=SMALLER).spec().predictions) == 1


@pytest.mark.parametrize(
    ("problem", "patch"),
    [
        ("matmul m=1024 n=1024 k=65536", "undo-24293"),
        ("conv2d n=16 h=64 w=64 c=32 f=32 kh=3 kw=1 direction=backward_weight", "undo-22491"),
    ],
)
def test_split_sizes_are_built_though_no_spec_can_hold_them(problem, patch):
    check = ix.verify(problem, "mi300x", "BOO", patches=patch, full=True)
    assert check.ok and check.compiled[0].grid != ix.predict(problem, "mi300x", "BOO").main.grid
    with pytest.raises(ix.InputError, match="can't set split sizes"):
        ix.diff(problem, "mi300x", "BOO", patches=patch).spec()


def test_what_cannot_be_built_is_said(tmp_path):
    ix.tuning_spec({"matmul m=64 n=64 k=64": TILE}).save(spec := tmp_path / "spec.mlir")
    with pytest.raises(ix.InputError, match="flags already name one"):
        ix.compile(GEMM, flags=[f"{FLAG}={spec}"], patches=SMALLER)
    with pytest.raises(ix.InputError, match="for one target"):
        ix.diff(GEMM, "mi300x,mi355x", patches=SMALLER).spec()
    with pytest.raises(ix.InputError, match="need no tuning spec"):
        ix.diff(GEMM, patches="attention.waves=2").spec()


def test_a_spec_applies_on_its_own_architecture_only(tmp_path):
    ix.tuning_spec({GEMM: TILE}, "mi300x").save(spec := tmp_path / "spec.mlir")
    tiled, flag = predicted(GEMM, "mi300x", tile=TILE), f"{FLAG}={spec}"
    assert configs(GEMM, "gfx942", flag) == configs(GEMM, "mi325x", flag, "--iree-opt-level=O3")
    assert configs(GEMM, "gfx942", flag, "--iree-rocm-waves-per-eu=2") == tiled
    for target in ("gfx950", "mi355x"):
        assert configs(GEMM, target, flag) == predicted(GEMM, target)


def test_two_specs_link(tmp_path):
    problems = (GEMM, "matmul m=128 n=128 k=128")
    texts = "".join(ix.tuning_spec({problem: TILE}).text for problem in problems)
    both, linked = tmp_path / "both.mlir", tmp_path / "linked.mlir"
    both.write_text(f"module attributes {{transform.with_named_sequence}} {{\n{texts}}}")
    program = Path(compiler.compiler_path()).with_name("iree-opt")
    passes = ["--no-implicit-module", "--iree-codegen-link-tuning-specs"]
    subprocess.run([program, *passes, both, "-o", linked], check=True)
    for problem in problems:
        built = configs(problem, "mi300x", f"{FLAG}={linked}")
        assert built == predicted(problem, "mi300x", tile=TILE)


def test_a_spec_gives_way_to_a_tensor_ukernel(tmp_path):
    cube, ukernels = "matmul m=4096 n=4096 k=4096 layout=nt", "--iree-rocm-enable-tensor-ukernels"
    ix.tuning_spec({cube: TILE}, "mi300x").save(spec := tmp_path / "spec.mlir")
    assert ix.compile(cube, "mi300x", [f"{FLAG}={spec}", ukernels]).ok
    with pytest.raises(ix.InputError, match="ukernel takes this op"):
        ix.tune(cube, "mi300x", [ukernels], tile=TILE)


def test_one_bundle_holds_both_sides_of_what_changes(tmp_path):
    ix.diff([GEMM, "softmax shape=64x512"], patches=SMALLER).save(path := tmp_path / "both.zip")
    with zipfile.ZipFile(path) as archive:
        binaries = {archive.read(x) for x in archive.namelist() if x.endswith(".vmfb")}
    assert {ix.compile(GEMM, patches=x).binary for x in ((), SMALLER)} <= binaries
    assert len(binaries) == 4  # each side has a second, which repeats its launches


def timed(diff, times, device=MI300X):
    """As if a GPU had run the diff's bundle."""
    asked = (to_be_measured(*case, device) for case in cases_of(diff, None, None, {}))
    return ix.Timings([x.changed(status="ok", times_us=(us,)) for x, us in zip(asked, times)])


def test_measured_times_lead_a_diff_and_decide_its_regressions(tmp_path):
    problems = [f"{GEMM} count=3", f"{GEMM} layout=nt", "softmax shape=64x512"]
    (shapes := tmp_path / "shapes.txt").write_text("\n".join(problems))
    diff = ix.diff(shapes, patches=SMALLER)
    timed(diff, [20, 10, 10, 40]).save(path := tmp_path / "timings.jsonl")
    found = diff.with_timings(path)
    assert [pair.kind for pair in found.pairs] == ["faster", "slower", "same"]
    assert found.measured_speedup == pytest.approx((2**3 / 4) ** 0.25)
    assert found.markdown().split("\n\n")[1].startswith("**1.19x** measured geometric mean")
    words = ["diff", str(shapes), "--patch", SMALLER, "--timings", str(path), "--json"]
    result = CliRunner().invoke(main, [*words, "--fail-on", "regression"])
    assert result.exit_code == 1
    assert json.loads(result.stdout)["pairs"][1]["after"]["measured_us"] == 40
    assert CliRunner().invoke(main, [*words, "-o", str(path)]).exit_code == 2


def test_times_of_another_patch_or_device_are_left_out():
    diff = ix.diff(GEMM, patches=SMALLER)
    stale = timed(ix.diff(GEMM, patches="gemm.medium.waves=2"), [20, 10])
    on_cpu = timed(diff, [20, 10], Device("cpu", "Some CPU"))
    for timings, cause in ((stale, "other flags, configs"), (on_cpu, "Some CPU")):
        found = diff.with_timings(timings)
        assert found.measured_speedup is None and cause in found.markdown()


def test_a_wrong_result_after_the_patch_is_a_new_failure():
    diff = ix.diff(GEMM, patches=SMALLER)
    before, after = timed(diff, [20, 10])
    wrong = replace(after, status="wrong result", times_us=(), diagnosis="It differs from NumPy's.")
    found = diff.with_timings(ix.Timings([before, wrong]))
    assert found.regressions[0].kind == "new failure" and "differs from NumPy" in repr(found)
