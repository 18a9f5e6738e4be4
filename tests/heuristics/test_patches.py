"""Patches: those that ship against the compilers that they stand for, and a user's own."""

import json
from functools import partial

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from patch_cases import RECORDED, channel_norm
from strategies import cases

import iree_explorer as ix
from iree_explorer.cli import main
from iree_explorer.heuristics.select import DEFAULT_POLICY, select
from iree_explorer.ir import attributes
from iree_explorer.ir.attribute_reader import differences, read_attributes
from iree_explorer.lowering import lower

GEMM = "matmul m=1024 n=1024 k=1024"
DECODE = "attention batch=1 heads=8 q_len=1 kv_len=4096 head_dim={}"


def recorded(release):
    records = map(json.loads, RECORDED.read_text().splitlines())
    return [(x["case"], x["answer"]) for x in records if x["compiler"] == release]


def meaning(config):
    lowering_configs = list(map(attributes.lowering_config, config.lowering_configs))
    return read_attributes(attributes.translation_info(config), lowering_configs)


def reductions(case, *patches):
    """Without the rule for outer reductions, which came after both releases."""
    flags = (*ix.PRESETS["O3"], "--iree-codegen-llvmgpu-enable-outer-reduction-tile-and-fuse=false")
    setup = ix.Setup.of("mi300x", flags, patches=patches)
    policy = setup.policy
    formed = (
        lower(ix.parse(case), policy.lowering) if isinstance(case, str) else channel_norm(*case)
    )
    return [select(dispatch, setup.target, policy)[1] for dispatch in formed]


def test_the_fallback_is_the_compilers_without_vector_distribution():
    rules = set()
    for problem, kernels in recorded("3.14.0"):
        patched = ix.predict(problem, "mi300x", patches=["tiny-attention-fallback"])
        if patched.main.pipeline == "Distribute":
            rules.add(patched.main.trace[-2].rule.id)
            assert [
                [x.translation_info, *x.lowering_configs] for x in patched.dispatches
            ] == kernels
        else:
            assert patched.main.config == ix.predict(problem, "mi300x").main.config
    assert rules == {"attention.ragged-head", "attention.ragged-values", "attention.few-keys"}


@pytest.mark.parametrize(
    ("release", "patch"),
    [("3.10.0", "thread-tile-from-root"), ("3.11.0", "thread-tile-from-all-ops")],
)
def test_thread_tiles_are_the_releases(release, patch):
    moved = 0
    for case, kernels in recorded(release):
        configs = reductions(case, patch)
        for config, (info, *lowering_configs) in zip(configs, kernels, strict=True):
            found = differences(meaning(config), read_attributes(info, lowering_configs))
            # Both put an elementwise op's `serial` on the wrong loop if its output is transposed.
            assert {key for key, _, _ in found} <= ({"serial"} if "axes=0,2" in case else set())
        moved += configs != reductions(case)
    assert moved >= 10


def test_the_three_channel_layernorm_through_three_releases():
    case = [2, 16384, 3, "f32"]
    [root], [together], [today] = (
        reductions(case, *patch)
        for patch in (["thread-tile-from-root"], ["thread-tile-from-all-ops"], [])
    )
    assert root.pipeline == "TileAndFuse"
    assert [tiling.thread[-1] for tiling in together.lowering_configs] == [1, 1, 1]
    assert [tiling.thread[-1] for tiling in today.lowering_configs] == [4, 4, 1]


@pytest.mark.parametrize(
    ("release", "patches", "threads"),
    [("20230209.425", ["no-small-inner-sizes"], [64, 1, 1]), ("20230228.444", [], [3, 21, 1])],
)
def test_the_default_rule_is_that_of_2023_on_cuda(release, patches, threads):
    def on_cuda(policy):
        return policy.replacing("default", partial(policy.strategy("default"), lanes=32))

    for problem, answer in recorded(release):
        kernel = ix.predict(
            problem, "gfx942", patches=["elementwise-default-rule", *patches, on_cuda]
        ).main
        config, sizes = kernel.config, kernel.work.dispatch.sizes
        assert answer == {
            "pipeline": config.pipeline,
            "shape": [sizes[loop] for loop in kernel.work.root.loops],
            "threads": list(config.workgroup_size),
            "tile": list(config.lowering_configs[0].tile_sizes),
        }, problem
    assert recorded(release)[0][1]["threads"] == threads


def test_every_knob_at_its_default_changes_nothing():
    unchanged = [f"{name}={knob.default}" for name, knob in ix.KNOBS.items()]
    assert ix.Setup.of("mi355x", patches=unchanged).policy == DEFAULT_POLICY


@given(cases(), st.data())
def test_any_setting_of_the_knobs_gives_a_prediction(case, data):
    op, target, flags = case
    knobs = data.draw(st.lists(st.sampled_from(list(ix.KNOBS.values())), min_size=20, max_size=20))
    patches = [f"{x.name}={data.draw(st.sampled_from(x.values))}" for x in knobs]
    prediction = ix.predict(op, target, flags, patches=[*patches, *ix.PATCHES])
    assert prediction.failure or prediction.latency_us >= 0
    assert all(map(str, (step for kernel in prediction.dispatches for step in kernel.trace)))


def test_a_knob_moves_the_choice():
    assert ix.predict(GEMM, "gfx942", patches=["gemm.medium.waves=8"]).main.config.threads == 512


def test_guarding_passes_a_dispatch_on_with_the_reason():
    def long_only(policy):
        return policy.guarding("mma", lambda d, target: "K is short." * (d.sizes["k"] < 64))

    short = ix.predict("matmul m=1024 n=1024 k=32", "mi300x", patches=[long_only]).main
    assert short.strategy == "distributed-mma"
    assert str(short.trace[0]) == "The patch long_only skips the mma strategy: K is short."
    assert ix.predict(GEMM, "mi300x", patches=[long_only]).main.strategy == "mma"


def test_moving_a_strategy_leaves_flags_in_force():
    patches = [lambda policy: policy.moving("distributed-mma", before="mma")]
    assert ix.predict(GEMM, "mi300x", patches=patches).main.strategy == "distributed-mma"
    off = ["--iree-codegen-llvmgpu-use-vector-distribution=false"]
    assert ix.predict(GEMM, "mi300x", off, patches=patches).main.strategy == "mma"


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        ("tiny-attention", "Did you mean tiny-attention-fallback"),
        ("patch.py", "Unknown patch"),
        ("skinny", "needs a value"),
        ("skinny=0", "from 1 to 64"),
        ("gemm.large.waves=3", "power of two"),
        (7, "A patch is a name"),
        (lambda policy: None, "must return a policy"),
        (lambda policy: policy.without("mmma"), "Did you mean mma"),
    ],
)
def test_bad_patches(patch, message):
    with pytest.raises(ix.InputError, match=message):
        ix.predict(GEMM, "mi300x", patches=[patch])


@pytest.mark.parametrize(
    ("code", "status", "shown"),
    [
        ("def patch(policy):\n    return policy.without('attention-lanes')", 0, "Distribute, the"),
        ("x = 1", 2, "must define a function patch"),
        ("def patch(:", 2, "line 1"),
        ("def patch(p):\n    return p.guarding('attention-lanes', lambda *_: 1 / 0)", 2, "line 2"),
    ],
)
def test_a_patch_in_a_file(tmp_path, code, status, shown):
    (path := tmp_path / "mine.py").write_text(code)
    result = CliRunner().invoke(main, ["explain", DECODE.format(64), "--patch", str(path)])
    assert (result.exit_code, shown in result.output) == (status, True), result.output
