import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from threading import Event

import psutil
import pytest
from running import cli

import iree_explorer as ix
from iree_explorer.compare.verification import Difference, Verification
from iree_explorer.toolchain import compiler
from iree_explorer.toolchain.process import Limits, run_child

LLAMA = "matmul m=512 n=8192 k=28672 layout=nt"
SMALL = "matmul m=64 n=64 k=64"
EMPTY_SPEC = """module attributes {transform.with_named_sequence} {
  transform.named_sequence @__kernel_config(%op: !transform.any_op {transform.readonly})
      -> !transform.any_op attributes {iree_codegen.tuning_spec_entrypoint} {
    transform.yield %op : !transform.any_op
  }
}"""


def test_compile_reads_the_real_kernel():
    result = ix.compile(LLAMA, "mi300x")
    [kernel] = result.kernels
    assert (kernel.pipeline, kernel.grid, kernel.lds_bytes) == ("TileAndFuse", (512, 1, 1), 50_688)
    assert (kernel.waves_per_simd, kernel.spills) == (1, 0)
    assert 32 < kernel.vgprs <= 512
    assert "50,688 B" in str(result)


def test_a_crash_is_a_result_whose_reproducer_crashes_too(tmp_path):
    result = ix.compile("matmul m=8 n=8192 k=28672 layout=nt", "mi355x")
    assert result.status == "crash"
    assert len(result.diagnosis.splitlines()) == 3
    assert "SIGFPE" in result.diagnosis
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"}
    again = subprocess.run(
        result.reproducer, shell=True, cwd=tmp_path, env=path, capture_output=True
    )
    assert b"getXorShuffle" in again.stderr


def test_a_flag_that_is_not_ported_still_compiles_and_a_wrong_one_is_named():
    assert ix.compile(SMALL, "mi300x", ["--iree-opt-const-eval=false"], config_only=True).ok
    result = ix.compile(SMALL, "mi300x", ["--iree-nonsense;touch x"])
    assert result.status == "error"
    assert "--iree-nonsense;touch x" in result.diagnosis


@pytest.mark.parametrize(
    ("code", "limits", "status"),
    [
        ("pass", Limits(timeout_s=0.3), "timeout"),
        ("x = b'x' * 2**28", Limits(memory_bytes=2**26), "out of memory"),
        ("import os; os.abort()", Limits(), "crash"),
        ("raise SystemExit(3)", Limits(), "error"),
    ],
)
def test_a_child_is_stopped_and_leaves_nothing(code, limits, status):
    before = set(psutil.Process().children())
    finished = run_child([sys.executable, "-c", f"{code}; import time; time.sleep(60)"], limits)
    assert finished.status == status
    assert set(psutil.Process().children()) <= before


def test_a_stopped_compile_is_not_cached():
    cancel = Event()
    cancel.set()
    assert ix.compile(LLAMA, "mi300x", cancel=cancel).status == "cancelled"
    assert ix.compile(LLAMA, "mi300x", timeout_s=0.001).status == "timeout"
    assert ix.compile(LLAMA, "mi300x").ok


def test_the_cache_is_keyed_by_source_flags_and_version(monkeypatch):
    def compiled(problem=SMALL, target="mi300x", flags=()):
        return ix.compile(problem, target, flags, config_only=True)

    first, second = compiled(), compiled()
    assert (first.cached, second.cached) == (False, True)
    assert replace(second, cached=False) == first
    assert not compiled(problem=f"{SMALL} layout=nt").cached
    assert not compiled(target="gfx942").cached
    assert not compiled(flags=ix.PRESETS["O3"]).cached
    monkeypatch.setattr(compiler, "compiler_version", lambda: "9.9")
    assert not compiled().cached


def test_a_file_named_by_a_flag_is_part_of_the_key(tmp_path):
    spec = tmp_path / "spec.mlir"
    flags = [f"--iree-codegen-tuning-spec-path={spec}"]
    spec.write_text(EMPTY_SPEC)
    assert ix.compile(SMALL, "mi300x", flags, config_only=True).ok
    spec.write_text("not MLIR")
    assert ix.compile(SMALL, "mi300x", flags, config_only=True).status == "error"


@pytest.mark.parametrize(
    "flag",
    [
        "--iree-codegen-transform-dialect-library={}@entry",
        "--iree-parameter-import=model={}",
        "--iree-preprocessing-pass-pipeline=builtin.module(a-pass{{spec-path={}}},cse)",
        "--iree-hal-substitute-executable-sources-from={.parent}",
    ],
)
def test_a_file_counts_wherever_in_a_flag_it_is_named(flag, tmp_path):
    file, keys = tmp_path / "named.mlir", set()
    for text in ("one", "two", "one"):
        file.write_text(text)
        keys.add(compiler.key_for("", [flag.format(file)], "configs"))
    assert len(keys) == 2


@pytest.mark.parametrize(
    ("limit", "cause"), [("-f 16", "ulimit -f"), ("-v 300000", "refused memory"), ("-s 40", "SIG")]
)
def test_a_failure_that_the_machine_caused_is_not_cached(limit, cause, tmp_path, monkeypatch):
    (limited := tmp_path / "iree-compile").write_text(
        f'#!/bin/sh\n[ -z "$LIMIT" ] || ulimit $LIMIT\nexec {compiler.compiler_path()} "$@"'
    )
    limited.chmod(0o755)
    monkeypatch.setattr(compiler, "compiler_path", lambda: str(limited))
    monkeypatch.setenv("LIMIT", limit)
    assert cause in cli("compile", SMALL).output
    monkeypatch.delenv("LIMIT")
    assert ix.compile(SMALL, "mi300x").ok


def test_without_a_rocm_back_end_compiling_says_why_and_predicting_works(tmp_path, monkeypatch):
    (other := tmp_path / "iree-compile").write_text(
        "#!/bin/sh\n"
        "echo \"iree-compile: Unknown command line argument '--iree-rocm-target=mi300x'.\"; exit 1"
    )
    other.chmod(0o755)
    monkeypatch.setattr(compiler, "compiler_path", lambda: str(other))
    for command in ("compile", "verify", "refine"):
        result = cli(command, SMALL)
        assert (result.exit_code, "no ROCm back end" in result.stderr) == (2, True)
    assert cli("explain", SMALL).exit_code == 0


def test_a_corrupt_or_unwritable_cache_only_costs_time(own_cache, monkeypatch):
    kernels = ix.compile(SMALL, "mi300x", config_only=True).kernels
    [entry] = own_cache.iterdir()
    entry.write_bytes(entry.read_bytes().replace(b"TileAndFuse", b"TileAndFusf"))
    assert ix.compile(SMALL, "mi300x", config_only=True).kernels == kernels
    monkeypatch.setenv("IREE_EXPLORER_CACHE", str(entry / "below a file"))
    assert ix.compile(SMALL, "mi300x", config_only=True).kernels == kernels


def test_a_mismatch_is_given_field_by_field():
    compilation = ix.compile(LLAMA, "mi300x", config_only=True)
    other = ix.predict(LLAMA, "mi300x", tile="m=64 n=64 k=128 mfma=16x16x16 subgroups=2x1")
    check = Verification(other, compilation)
    assert check.differences == [
        Difference("workgroup_size", "[128, 1, 1]", "[256, 1, 1]"),
        Difference("workgroup", "[64, 64, 0]", "[64, 128, 0]"),
    ]
    assert "differ" in str(check)


def test_an_unforeseen_failure_is_a_mismatch():
    failed = ix.compile(LLAMA, "mi300x", ["--nonsense"], config_only=True)
    check = Verification(ix.predict(LLAMA, "mi300x"), failed)
    assert check.differences == [Difference("outcome", "ok", "error")]


def test_a_pads_grid_covers_its_longest_border():
    line = "conv2d n=28 h=19 w=7 c=65 f=64 kh=1 kw=1 pad=1 layout=nchw_fchw"
    check = ix.verify(line, "mi325x", ix.PRESETS["BOO"], full=True)
    assert check.ok and check.compiled[0].grid == (28 * 65 * 21, 1, 1)
