"""Diffs between patches, flags, targets and compilers."""

import json
import shlex
from threading import Event

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from strategies import cases

import iree_explorer as ix
from iree_explorer.cli import main
from iree_explorer.compare.history import history
from iree_explorer.heuristics.given import bind
from iree_explorer.inputs.entries import Entry
from iree_explorer.ir.attribute_reader import differences, read_attributes
from iree_explorer.model.estimate import estimates
from iree_explorer.model.work import work_of
from iree_explorer.toolchain import compiler

DECODE = "attention batch=1 heads=8 q_len=1 kv_len=4,4096 head_dim=64,72,128"
DECODE_ONE = "attention batch=1 heads=8 q_len=1 kv_len=4096 head_dim=64"
GEMM = "matmul m=4096 n=4096 k=4096 layout=nt"
TINY = "tiny-attention-fallback"


def invoke(*words):
    return CliRunner().invoke(main, ["diff", *map(str, words)])


def test_the_tiny_attention_patch_also_moves_ordinary_decoding():
    found = ix.diff(DECODE, "all", patches=[TINY])
    moved = {(x.before.op.kv_len, x.before.op.head_dim, x.rule, x.kind) for x in found.changes}
    assert moved == {
        (4, 64, "attention.few-keys", "to scalar"),
        (4, 128, "attention.few-keys", "to scalar"),
        (4, 72, "attention.ragged-values", "to scalar"),
        (4096, 72, "attention.ragged-values", "to scalar"),
    }
    assert len(found.changes) == 4 * len(ix.TARGETS)
    [shared] = found.maps
    assert shared.cells == [["to scalar"] * 3, ["same", "to scalar", "same"]]
    assert "At head_dim=72." in found.markdown() and "Prediction only" in found.markdown()
    assert [trace["name"] for trace in found.plot().data] == ["to scalar", "same"]


def overflowing(policy):
    def strategy(*arguments):
        config = policy.strategy("mma")(*arguments)
        return config._replace(
            lowering_configs=(config.lowering_configs[0]._replace(reduction=(0, 0, 64)),)
        )

    return policy.replacing("mma", strategy)


@pytest.mark.parametrize(
    ("problem", "after", "kind", "rule"),
    [
        (GEMM, ix.Side([overflowing]), "LDS overflow", "reduction"),
        ("matmul m=8 n=4096 k=512 layout=nt", ix.Side(target="mi355x"), "new failure", None),
        ("matmul m=12 n=4096 k=512", ix.Side(["skinny=16"]), "MFMA lost", "mma.skinny"),
        (GEMM, ix.Side(["gemm.large.tiles=1"]), "slower", "schedule.spread"),
        ("matmul m=64 n=64 k=262144", ix.Side(flags=ix.PRESETS["BOO"]), "faster", None),
        (GEMM, ix.Side(flags=ix.PRESETS["O3"]), "same", ""),
    ],
)
def test_kinds_of_change(problem, after, kind, rule):
    [pair] = ix.diff(problem, "mi300x", after=after).pairs
    assert pair.kind == kind and rule in (None, pair.rule)
    assert bool(pair.cause) == (kind != "same")


def test_the_worst_loss_comes_first():
    found = ix.diff("matmul m=512..8192:x2 n=4096 k=4096", patches=["gemm.large.tiles=1"])
    ratios = [pair.ratio for pair in found.regressions]
    assert len(ratios) > 1 and ratios == sorted(ratios, reverse=True)


@settings(max_examples=300)
@given(cases())
def test_a_config_read_from_its_text_has_the_same_estimate(case):
    prediction = ix.predict(*case)
    for kernel in prediction.dispatches:
        dispatch = kernel.work.dispatch
        read = read_attributes(kernel.translation_info, kernel.lowering_configs)
        config = bind(read, dispatch, prediction.target.arch)
        assert estimates([work_of(dispatch, config)], prediction.setup.gpu) == [kernel.estimate]


def test_spelling_is_no_difference_and_a_new_attribute_is():
    kernel = ix.predict("attention batch=1 heads=2 q_len=64 kv_len=64 head_dim=64", "gfx942").main
    info, configs = kernel.translation_info, kernel.lowering_configs
    old_info = info.replace("#iree_gpu.pipeline<VectorDistribute>", "LLVMGPUVectorDistribute")
    old = [x.replace(" promotion_types = [#iree_gpu.derived_thread_config],", "") for x in configs]
    assert old != configs and read_attributes(old_info, old[::-1]) == read_attributes(info, configs)
    new = [configs[0].replace("{", "{ping_pong = [2, 2], "), *configs[1:]]
    found = differences(read_attributes(info, configs), read_attributes(info, new))
    assert list(found) == [("ping_pong", "absent", "[2, 2]")]


def test_the_installed_compiler_is_the_port():
    problems = [GEMM, "matmul m=8 n=4096 k=512 layout=nt", "layernorm shape=32x4096", DECODE[:-7]]
    found = ix.diff(problems, "mi355x", ix.PRESETS["O3"], after=ix.Side(compiler="installed"))
    assert not found.changes and {pair.ratio for pair in found.pairs} == {1, None}


def test_a_developers_build_is_asked_afresh_each_time(tmp_path):
    """The build is a script, whose behaviour changes while its own file doesn't."""
    build, flags = tmp_path / "iree-compile", tmp_path / "flags"
    build.write_text(f'#!/bin/sh\nexec "{compiler.compiler_path()}" "$@" $(cat "{flags}")\n')
    build.chmod(0o755)
    words = (GEMM, "--target", "mi355x", "--compiler", build, "--fail-on", "change", "--json")
    flags.write_text("")
    assert invoke(*words).exit_code == 0
    flags.write_text(ix.PRESETS["no DMA"][0])
    result = invoke(*words)
    [pair] = json.loads(result.stdout)["pairs"]
    assert (result.exit_code, pair["rule"]) == (1, "promotion_types")


def test_another_installed_compiler_is_named_with_the_comparison(monkeypatch):
    monkeypatch.setattr(compiler, "compiler_version", lambda: "3.15.0")
    text = " ".join(repr(ix.verify(GEMM, "mi300x")).split())
    assert "installed compiler is 3.15.0" in text and "--compiler installed" in text


def test_ci_fails_on_a_regression_and_still_gets_its_report(tmp_path):
    report = tmp_path / "diff.md"
    result = invoke(DECODE, "--patch", TINY, "--fail-on", "regression", "-o", report)
    assert result.exit_code == 1 and "| mi300x | 4 |" in report.read_text()
    assert invoke(DECODE, "--patch", TINY).exit_code == 0
    assert invoke(GEMM, "--patch", TINY, "--fail-on", "change").exit_code == 0


def test_a_tag_stays_text_in_markdown():
    entry = Entry(ix.parse(GEMM), "a|b <img> @team #12 [x](y)")
    text = ix.diff([entry], patches=["gemm.large.tiles=1"]).markdown()
    assert r"a\|b \<img\> @&#8203;team #&#8203;12 \[x\](y)" in text


def test_a_cancelled_diff_says_so():
    cancel = Event()

    def cancelling(policy):
        return policy.guarding("attention-lanes", lambda *_: cancel.set())

    found = ix.diff(DECODE, patches=[cancelling], cancel=cancel)
    assert not found.complete and "Cancelled" in repr(found)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "The sides are the same"),
        (["--compiler", "nowhere/iree-compile"], "is not a program"),
        (["--compiler", "true"], "is not an iree-compile"),
        (["--compiler", "installed", "--patch", TINY], "can't have a compiler"),
        (["--compiler", "installed", "--after-flags=--iree-no-such"], "--iree-no-such"),
        (["--patch", TINY, "-o", "diff.txt"], "Unknown file ending"),
        (["--patch", TINY, "--tolerance", "-1"], "can't be negative"),
    ],
)
def test_bad_input(words, message):
    result = invoke(GEMM, *words)
    assert result.exit_code == 2 and message in result.output


def test_a_model_is_compared_kernel_by_kernel():
    lines = (GEMM, "attention batch=1 heads=8 q_len=1 kv_len=512 head_dim=72")
    functions = (ix.to_mlir(x).replace("@main", f"@f{number}") for number, x in enumerate(lines))
    model = ix.from_mlir("".join(functions), "mi300x")
    found = ix.diff(model, patches=[TINY], before=ix.Side(compiler="installed"))
    assert [(pair.kind, pair.rule) for pair in found.pairs] == [
        ("same", ""),
        ("to scalar", "pipeline"),
    ]


def test_markdown_opens_with_the_weighted_mean_and_can_be_made_again(tmp_path):
    conv = "conv2d n=16 h=48 w=32 c=96 f=96 kh=3 kw=1 pad=1 pad_w=0 dtype=bf16 out=bf16"
    entries = [Entry(ix.parse(GEMM), repeats=3), Entry(ix.parse(conv)), Entry(ix.parse(DECODE_ONE))]
    patches = ["gemm.large.tiles=1", *(f"convolution.{x}.waves=1" for x in ("medium", "large"))]
    found = ix.diff(entries, "mi300x", "O3", patches=patches, tolerance=0.001)
    first, second, _ = (pair.ratio for pair in found.pairs)
    assert found.speedup == pytest.approx((first**3 * second) ** -0.2)
    text = found.markdown()
    assert "estimated geometric mean speedup over 3 problems, weighted" in text.split("\n\n")[1]
    assert "convbfp16 -n 16 -c 96 -H 48 -W 32 -k 96 -y 3 -x 1 -p 1 -q 0" in text
    assert "bestMNTileCountPerSubgroup" in text and "KnownTargets.cpp" in text
    command, _, listed = text.split("```\n")[1].partition(" <<'PROBLEMS'\n")
    words = [*shlex.split(command)[1:], "-o", str(again := tmp_path / "again.md")]
    assert CliRunner().invoke(main, words, input=listed.removesuffix("PROBLEMS\n")).exit_code == 0
    assert again.read_text() == text


@settings(max_examples=100)
@given(cases())
def test_a_diff_has_each_sides_own_prediction(case):
    op, target, flags = case
    patches = ["gemm.medium.tiles=2", "convolution.small.waves=4", "reduction.rows=16"]
    [pair] = ix.diff(op, target, flags, patches=patches).pairs
    assert [pair.before] == list(ix.sweep(op, target, flags))
    assert [pair.after] == list(ix.sweep(op, target, flags, patches=patches))


def test_history_names_the_upstream_changes_that_moved_a_model():
    model = ix.from_mlir(ix.to_mlir(GEMM), "mi355x", "BOO")
    found = history(model)
    assert {"undo-24117", "undo-23932"} <= set(found.moved) and "undo-21011" not in found.moved
    assert "DMA gained" in repr(found)
    assert "undo-24293" in found.unknown and "is unknown" in repr(found)


def test_patches_starts_a_file_that_diff_takes(tmp_path):
    path = str(tmp_path / "mine.py")
    assert CliRunner().invoke(main, ["patches", "--new", path]).exit_code == 0
    assert invoke(GEMM, "--patch", path).exit_code == 0
    assert CliRunner().invoke(main, ["patches", "--new", path]).exit_code == 2


def test_a_spec_that_is_not_needed_loses_neither_the_report_nor_an_input(tmp_path):
    spec, report = tmp_path / "spec.mlir", tmp_path / "diff.md"
    result = invoke(GEMM, "--patch", TINY, "-o", spec, "-o", report)
    assert result.exit_code == 1 and "need no tuning spec" in result.stderr and report.exists()
    spec.write_text("mine")
    flag = f"--before-flags=--iree-codegen-tuning-spec-path={spec}"
    assert invoke(GEMM, flag, "--patch", TINY, "-o", spec).exit_code == 2
    assert spec.read_text() == "mine"
