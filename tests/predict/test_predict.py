import gc
import json
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from strategies import cases

import iree_explorer as ix
from iree_explorer.compare.batches import random_problems
from iree_explorer.heuristics.seeds import Seeds
from iree_explorer.heuristics.select import DEFAULT_POLICY, select
from iree_explorer.ir.dispatch import Group, LoopSizes
from iree_explorer.ir.nest import Nest, Operand
from iree_explorer.ir.trace import Trace
from iree_explorer.lowering.forming import form
from iree_explorer.predict.rows import row_of

LLAMA = "matmul m=512 n=8192 k=28672 layout=nt"
CUBE = "matmul m=4096 n=4096 k=4096 layout=nt"


def test_regimes_of_an_llm_matmul():
    table = ix.sweep("matmul m=1..512 n=8192 k=28672 layout=nt", "mi300x")
    assert table["pipeline"] == ["VectorDistribute"] * 4 + ["TileAndFuse"] * 508
    assert [regime.rows[0].op.m for regime in table.regimes[4:]] == [5, 9, 17, 65, 129, 257]
    last = table.rows[-1]
    assert (last.tile, last.lds_bytes, last.waves_per_simd) == ("64x128x128", 50_688, 1)
    assert last.limiter == "LDS"


def test_a_crash_is_a_row_with_its_workaround():
    table = ix.sweep("matmul m=4,8,9 n=8192 k=28672 layout=nt", "mi355x")
    assert table["status"] == ["ok", "crash", "ok"]
    assert table["latency_us"][1] is None
    assert "--iree-llvmgpu-use-direct-load=false" in table["failure"][1]
    assert ix.predict(table.rows[1].op, "mi355x", ix.PRESETS["no DMA"]).failure is None


def test_the_trace_holds_the_numbers_compared():
    steps = {step.rule.id: step for step in ix.predict(LLAMA, "mi300x").dispatches[0].trace}
    assert steps["seeds.size-class"].values["intensity"] == 947
    assert steps["intrinsic.outranked"].rule.outcome == "rejected"
    assert "64x128x128" in str(steps["mma.chosen"])


@given(cases())
def test_a_sweep_gives_what_a_prediction_gives(case):
    op, target, flags = case
    assert ix.sweep([op], target, flags).rows == [row_of(ix.predict(*case))]


@given(cases())
def test_every_prediction_can_be_shown_and_ends_in_a_choice(case):
    prediction = ix.predict(*case)
    assert str(prediction.op) in str(prediction)
    assert str(prediction.op) in prediction._repr_html_()
    data = json.loads(json.dumps(prediction.to_dict(), allow_nan=False))
    assert all(kernel["trace"][-1]["outcome"] == "chosen" for kernel in data["dispatches"])


def test_flags_that_are_not_ported_are_refused_by_name():
    with pytest.raises(ix.InputError, match="--iree-codegen-llvmgpu-vectorize-pipeline"):
        ix.predict(LLAMA, "mi300x", ["--iree-codegen-llvmgpu-vectorize-pipeline"])
    with pytest.raises(ix.InputError, match="true or false"):
        ix.predict(LLAMA, "mi300x", ["--iree-llvmgpu-use-direct-load=no"])
    assert ix.predict(LLAMA, "MI300X", ["--iree-hal-dump-executable-files-to=out"]).dispatches


def test_a_patch_derives_a_policy_and_leaves_the_default_alone():
    def two_waves(policy):
        table = dict(policy.seeds["gfx942", "gemm"], medium=Seeds(2, 8, 2048))
        return replace(policy, seeds={**policy.seeds, ("gfx942", "gemm"): table})

    assert ix.predict(LLAMA, "mi300x", patches=[two_waves]).dispatches[0].config.threads == 128
    assert ix.predict(LLAMA, "mi300x").dispatches[0].config.threads == 256


def test_giving_the_heuristics_own_tile_changes_nothing():
    tile = "m=64 n=128 k=128 mfma=16x16x16 subgroups=2x2"
    [given_], [own] = (ix.predict(LLAMA, "mi300x", tile=t).dispatches for t in (tile, None))
    assert (given_.config, given_.estimate) == (own.config, own.estimate)


@pytest.mark.parametrize(
    ("tile", "message"),
    [
        ("m=128", "is written like"),
        ("m=48 n=128 k=64 mfma=16x16x16 subgroups=2x2", "m must be a multiple of 32"),
        ("m=128 n=128 k=64 mfma=16x16x32 subgroups=2x2", "Unknown f16 mfma on gfx942"),
        ("m=128 n=128 k=64 mfma=16x16x16 subgroups=8x8", "4,096 threads"),
    ],
)
def test_impossible_tiles(tile, message):
    with pytest.raises(ix.InputError, match=message):
        ix.predict(CUBE, "mi300x", tile=tile)


def test_a_tile_too_large_for_lds_is_a_failure():
    tile = "m=256 n=256 k=128 mfma=16x16x16 subgroups=2x2"
    assert "131,072 B of LDS" in str(ix.predict(CUBE, "mi300x", tile=tile).failure)


def test_predictions_need_no_third_party_package():
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['iree', 'plotly', 'ipywidgets', 'numpy']));"
        f"import iree_explorer as ix; print(ix.predict('{LLAMA}', 'gfx942'));"
        f"print(ix.sweep('{LLAMA}', 'gfx950'))"
    )
    assert b"TileAndFuse" in subprocess.check_output([sys.executable, "-c", script])


def test_each_op_of_a_three_channel_layernorm_gets_its_own_thread_tile():
    """The scale is transposed, so only the reductions merge p and c. The tiles are 3.14's at O3."""
    loops = ("b", "p", "c")
    x, scale = Operand("x", "f32", loops), Operand("scale", "f32", ("c", "p"))
    sums, squares = (Operand(name, "f32", ("b",)) for name in ("sums", "squares"))
    nests = (
        Nest("mean", "generic", loops, (x,), sums),
        Nest("variance", "generic", loops, (x, sums), squares),
        Nest("normalise", "generic", loops, (x, sums, squares, scale), x._replace(name="y")),
    )
    trace = Trace()
    [dispatch] = form([Group(nests)], LoopSizes(b=2, p=16384, c=3), DEFAULT_POLICY.lowering, trace)
    _, config = select(dispatch, ix.TARGETS["mi300x"], DEFAULT_POLICY, trace)
    assert (config.pipeline, config.threads) == ("VectorDistribute", 1024)
    assert [tiling.thread for tiling in config.lowering_configs] == [(0, 4), (0, 4), (0, 0, 1)]
    narrowed = "In normalise, c has size 3, which narrows the thread tile from 4 to 1."
    assert narrowed in map(str, trace.steps)


def test_an_op_shows_all_its_kernels_or_that_it_has_none():
    padded = ix.predict("conv2d n=2 h=20 w=30 c=48 f=64 kh=3 kw=3 pad=1", "mi300x")
    assert [kernel.name for kernel in padded.dispatches] == ["pad", "conv"]
    assert padded.main.name == "conv"
    kernels_us = sum(kernel.latency_us for kernel in padded.dispatches)
    assert padded.latency_us == pytest.approx(kernels_us + padded.transfers_us)
    assert padded.transfers_us > 0
    reshape = ix.sweep("transpose shape=1..2x8 perm=1,0", "mi300x")
    assert reshape["kernels"] == [0, 1]
    assert "no kernel" in str(reshape)
    assert ix.plot(reshape).data


def test_a_regime_ends_where_only_dma_changes():
    table = ix.sweep("matmul m=200..300 n=8192 k=28672 layout=nt", "mi355x")
    first, second = (regime.rows[0] for regime in table.regimes)
    assert (first.tile, first.dma, second.dma, second.op.m) == (second.tile, True, False, 257)


def test_a_sweep_leaves_no_cycles_and_the_collector_as_it_was():
    ops = random_problems([], 500, 1, "mi355x")
    ix.sweep(ops, "mi355x")
    gc.collect()
    gc.disable()
    try:
        assert {row.status for row in ix.sweep(ops, "mi355x")} > {"ok"}
        assert not gc.isenabled() and gc.collect() == 0
    finally:
        gc.enable()
    with pytest.raises(ix.InputError):
        ix.parse_workload("nonsense")
    assert gc.isenabled()
