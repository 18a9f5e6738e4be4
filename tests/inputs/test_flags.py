"""Pasted commands, what each flag can change, and flags that come from files."""

import json
import pickle
from pathlib import Path

import pytest
from record_flags import listing
from running import cli

import iree_explorer as ix
from iree_explorer.inputs import flags
from iree_explorer.inputs.commands import Command, read_command
from iree_explorer.predict.dispatches import needs_compiler

LINE = "matmul m=1 n=512 k=256"
CONV = "conv2d n=2 h=18 w=18 c=20 f=40 kh=3 kw=3 layout=nchw_fchw"
O3 = "--iree-opt-level=O3"
CI = f"""iree-compile model.mlir --iree-hal-target-device=hip --iree-rocm-target=gfx950 {O3} \\
  --iree-hal-memoization=true --iree-opt-const-eval=false -o out.vmfb"""
PASSES = (
    "builtin.module(iree-preprocessing-transpose-convolution-pipeline,"
    " iree-preprocessing-pad-to-intrinsics{pad-target-type=conv})"
)
PIPELINE = f"--{flags.PIPELINE}={PASSES}"


def test_the_shipped_list_of_flags_is_the_compilers():
    assert Path(flags.__file__).with_name("flag_names.txt").read_text() == listing()


def test_every_flag_of_the_compiler_is_taken_or_else_changes_a_choice():
    others = [x for x in flags.known_flags() if flags.role_of(f"--{x}") != "chooses"]
    assert len(others) > len(flags.known_flags()) - 40
    assert ix.Setup.of(flags=[f"--{x}=1" for x in others if x.startswith("amdgpu")]).policy


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("o3", Command((O3,))),
        ("-iree-opt-level O3 --iree-rocm-target=CDNA3", Command((O3,), "gfx942")),
        (
            f"X=1 time bin/iree-compile -o=a.vmfb --compile-to=hal a.mlir {O3} 2>&1 | tee log",
            Command((O3,), None, "a.mlir"),
        ),
        (
            f"iree-compile --iree-hal-target-backends=rocm '{PIPELINE}' -",
            Command((PIPELINE,), None, "-"),
        ),
        (
            '--iree-hal-target-device="hip[0]" --iree-hal-target-device="hip[1]"',
            Command(("--iree-hal-target-device=hip[0]", "--iree-hal-target-device=hip[1]")),
        ),
    ],
)
def test_commands_as_people_write_them(text, command):
    assert read_command(text) == command


def test_a_file_of_flags(tmp_path):
    (file := tmp_path / "flags").write_text(f"--iree-rocm-target=mi355x\n{O3}\n")
    assert ix.Setup.of(flags=f"@{file}") == ix.Setup.of("mi355x", "O3")
    file.write_text(f"@{file}")
    with pytest.raises(ix.InputError, match="includes itself"):
        read_command(f"@{file}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("--iree-hip-target=gfx942", "now --iree-rocm-target=gfx942"),
        ("--iree-llvmgpu-enable-prefetch=1 --iree-hip-legacy-sync=0", "num-stages=2.*is gone"),
        ("--iree-opt-levle=O3", "did you mean --iree-opt-level"),
        ("--iree-rocm-target=gfx1100", "RDNA"),
        ("--iree-hal-target-device=cuda", "no AMD GPU"),
        ("--iree-codegen-llvmgpu-use-direct-convolution", "use-direct-convolution.* not ported"),
        ("--iree-opt-level='O3", "can't be read"),
    ],
)
def test_what_is_refused_says_why(text, message):
    with pytest.raises(ix.InputError, match=message):
        ix.predict(LINE, flags=text)


def test_an_argument_wins_over_a_command_and_that_over_a_file():
    file = ix.parse_workload(f"problem,target,flags,patches\n{LINE},mi308x,BOO,skinny=8")
    assert ix.sweep(file).setup == ix.Setup.of("mi308x", "BOO", patches="skinny=8")
    assert ix.sweep(file, flags=CI).target.name == "gfx950"
    assert ix.sweep(file, "mi300a", CI).target.name == "mi300a"
    assert ix.sweep(file, "mi300a").flags == ix.PRESETS["BOO"]
    assert ix.sweep(file, flags=[], patches=[]).setup == ix.Setup.of("mi308x")


def test_rows_that_disagree_on_a_setting_need_it_given():
    file = ix.parse_workload(f"problem,target\n{LINE},mi300x\n{LINE},mi355x")
    with pytest.raises(ix.InputError, match="differ in their target"):
        ix.sweep(file)
    assert len(ix.sweep(file, "mi300x")) == 2


def test_the_gpu_changes_estimates_and_never_a_choice():
    line = "matmul m=4096 n=4096 k=4096"
    bare, small = (ix.predict(line, "gfx942", gpu=gpu) for gpu in (None, "MI308X"))
    assert bare.main.config == small.main.config
    assert small.latency_us > 3 * bare.latency_us
    with pytest.raises(ix.InputError, match="can't run code for gfx942"):
        ix.Setup.of("gfx942", gpu="mi355x")


def test_a_setup_is_a_value():
    setup = ix.Setup.of(flags=CI, gpu="mi350x", patches=["gemm.small.waves=4"])
    assert setup.policy and {pickle.loads(pickle.dumps(setup))} == {setup}
    assert setup != ix.Setup.of(setup, patches=["gemm.small.waves=8"])


def test_waves_per_eu_caps_the_registers():
    line, tile = "matmul m=8192 n=8192 k=8192", "m=256 n=256 k=16 mfma=16x16x16 subgroups=2x2"
    free, capped = (
        ix.predict(line, flags=x, tile=tile) for x in ("", "--iree-rocm-waves-per-eu=2")
    )
    assert capped.main.vgprs <= 256 < free.main.vgprs


def test_the_compiler_forms_only_the_lines_that_an_unported_flag_touches():
    setup = ix.Setup.of("gfx942", [O3, PIPELINE, "--iree-opt-const-eval=false"])
    assert [needs_compiler(ix.parse(x), setup) for x in (LINE, CONV)] == [False, True]
    lines = [LINE, CONV, CONV.replace("c=20", "c=32")]
    assert ix.verify_all(lines, setup).ok
    plain, formed = (ix.predict(CONV, x).main for x in ("gfx942", setup))
    assert formed.lowering_configs != plain.lowering_configs


@pytest.mark.parametrize("command", ["explain", "sweep", "verify", "diff", "tune"])
def test_a_pasted_command_runs_as_it_stands_and_writes_nothing(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.mlir").write_text(ix.to_mlir("matmul m=64 n=64 k=64"))
    own = {"diff": ["--patch", "skinny=64"], "tune": ["--top", "1"]}.get(command, [])
    dumps = ["--iree-hal-dump-executable-files-to=dump", "--iree-flow-dump-dispatch-graph"]
    result = cli(command, *own, "--", *CI.replace("\\", "").split(), *dumps)
    assert result.exit_code == 0 and "gfx950" in result.stdout
    assert {x.name for x in tmp_path.iterdir()} <= {"model.mlir", "cache"}


@pytest.mark.parametrize(
    "flag",
    [
        "--iree-hal-preprocess-executables-with=touch",
        "--iree-load-plugin=a.so",
        "--iree-codegen-tuning-spec-path=spec.mlir",
        "--iree-preprocessing-transform-spec-filename=spec.mlir",
        f"--{flags.PIPELINE}=builtin.module(iree-io-export-parameters{{path=x}})",
        f"--{flags.PIPELINE}=builtin.module(inline{{default-pipeline=snapshot-op-locations}})",
        "@flags.txt",
    ],
)
def test_a_flag_that_loads_or_runs_code_is_never_taken_from_a_file(flag):
    with pytest.raises(ix.InputError, match="file or a link"):
        ix.Study.from_dict(ix.Study(LINE).to_dict() | {"flags": [flag]})
    with pytest.raises(ix.InputError, match="file or a link"):
        ix.sweep(ix.parse_workload(json.dumps([{"problem": LINE, "flags": flag}])))


def test_a_flag_that_writes_is_dropped_from_a_file():
    writing = "--iree-hal-dump-executable-files-to=x --iree-parameter-export=x --print-after-all"
    command = read_command(f"{CI} '{PIPELINE}' {writing}", from_file=True)
    assert command.flags == (*read_command(CI).flags, PIPELINE)


def test_emulation_builds_the_other_architectures_f8():
    problem = "matmul m=4 n=8 k=8 dtype=f8E4M3FN"
    assert ix.predict(problem, "mi300x").failure
    check = ix.verify(problem, "mi300x", "--iree-llvmgpu-enable-small-float-emulation", full=True)
    assert check.ok
    assert check.compilation.ok
