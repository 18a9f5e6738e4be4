from copy import replace
from itertools import pairwise

import pytest

import iree_explorer as ix
from iree_explorer.compare.refinement import Refinement
from iree_explorer.model.assembly import main_loop
from iree_explorer.model.estimate import estimates
from iree_explorer.model.latency import latency
from iree_explorer.model.profile import PUBLIC
from iree_explorer.model.step import step_of
from iree_explorer.model.work import work_of
from iree_explorer.predict.roofline import place_of

CUBE = "matmul m=4096 n=4096 k=4096 layout=nt"
SPILLING = "m=256 n=512 k=32 mfma=16x16x16 subgroups=2x4"


def kernel(problem, target="mi300x", **options):
    return ix.predict(problem, target, **options).main


UNTIMED = [
    "reduce shape={0}x4096 axes=1",
    "reduce shape={0}x4096 axes=0",
    "softmax shape={0}x2048",
    "layernorm shape={0}x1280",
    "rmsnorm shape={0}x4096",
    "elementwise shape={0}x4096 dtype=f32",
    "attention batch=4 heads=32 q_len=1 kv_len={0} head_dim=128",
    "matmul m=1 n={0} k=8192 layout=nt",
]
TIMED = [
    "matmul m={0} n=1024 k=4096",
    "matmul m={0} n={0} k={0} dtype=i8 layout=nt",
    "conv2d n=4 h=66 w=66 c=64 f={0} kh=3 kw=3",
    "attention batch=1 heads=8 q_len={0} kv_len={0} head_dim=64",
]


@pytest.mark.parametrize("target", ["mi300x", "mi308x", "mi355x"])
@pytest.mark.parametrize("family", UNTIMED + TIMED)
def test_nothing_beats_the_roofline(family, target):
    for size in (16, 100, 512, 3000, 16384):
        prediction = ix.predict(family.format(size), target)
        if place := place_of(prediction):
            assert place.efficiency < 1


@pytest.mark.parametrize("family", UNTIMED)
def test_the_estimate_jumps_only_with_the_config(family):
    """Or with a round of workgroups, which at these sizes is a small part of the time."""
    found = [kernel(family.format(size)) for size in range(8192, 24576, 256)]
    alike = [(a, b) for a, b in pairwise(found) if a.config == b.config]
    assert alike
    for smaller, larger in alike:
        assert 0.95 < larger.latency_us / smaller.latency_us < 1.2


@pytest.mark.parametrize("target", ["mi300x", "mi325x", "mi355x"])
@pytest.mark.parametrize(
    "problem",
    [
        "elementwise shape=16384x16384 dtype=f32",
        "reduce shape=65536x8192 axes=1",
        "rmsnorm shape=65536x4096 dtype=f32",
        "matmul m=1 n=65536 k=8192 layout=nt",
    ],
)
def test_a_large_coalesced_kernel_streams(problem, target):
    found = kernel(problem, target)
    assert (
        0.7
        < found.memory_bytes / found.latency_us / 1e6 / found.estimate.load.gpu.streaming_tbps
        < 1
    )


def test_peaks_are_the_published_ones():
    assert kernel(CUBE).peak_tflops == pytest.approx(1307.4, rel=1e-3)
    assert kernel(CUBE, "mi355x").peak_tflops == pytest.approx(2500, rel=1e-2)


@pytest.mark.parametrize(
    ("problem", "target", "tflops"),
    [
        ("matmul m=8192 n=8192 k=8192 dtype=f64", "mi355x", 78.6),
        ("matmul m=8192 n=8192 k=8192 dtype=f64", "mi300x", 163.4),
        ("elementwise shape=4096x4096 dtype=f32", "mi355x", 157.3),
        ("elementwise shape=4096x4096 dtype=f32", "mi300x", 163.4),
    ],
)
def test_roofs_are_the_published_ones(problem, target, tflops):
    assert place_of(ix.predict(problem, target)).roof.tflops == pytest.approx(tflops, rel=1e-3)


def test_bank_conflicts_cost_time():
    found = kernel("matmul m=4096 n=4096 k=4096 layout=nt", "gfx950")
    work, load = found.work, found.estimate.load
    [tiling] = work.config.lowering_configs
    assert all(copy.swizzle for copy in tiling.promotion_types)
    plain = tuple(copy._replace(swizzle=None) for copy in tiling.promotion_types)
    config = work.config._replace(lowering_configs=(tiling._replace(promotion_types=plain),))
    step = step_of(work_of(work.dispatch, config), found.estimate.lds_buffers, load.gpu)
    assert step.lds_read_clocks >= 2 * load.step.lds_read_clocks
    load.step = step
    assert latency(load, PUBLIC.timing)[1] > found.latency_us


def test_cold_data_and_less_power_cost_time():
    small = kernel("matmul m=64 n=1024 k=1024")
    [cold] = estimates([replace(small.work, cold=True)], small.estimate.load.gpu)
    assert cold.terms.hbm > small.estimate.terms.hbm == 0
    assert cold.latency_us > small.latency_us
    assert kernel(CUBE, "gfx942", gpu="mi325x").latency_us < kernel(CUBE, "gfx942").latency_us


def test_one_workgroup_too_many_costs_a_round():
    tile = "m=64 n=128 k=128 mfma=16x16x16 subgroups=2x2"
    full, over = (kernel(f"matmul m={64 * x} n=128 k=4096", tile=tile) for x in (304, 305))
    assert over.latency_us > 1.4 * full.latency_us


def test_neighbouring_tiles_share_what_they_fetch():
    moved = kernel(CUBE).estimate.load.traffic
    assert moved.unique == 4096**2 * (2 + 2 + 4)
    assert moved.unique < moved.fetched < moved.loaded * kernel(CUBE).work.workgroups / 3


def test_unaligned_rows_touch_more_cache_lines():
    tile = "m=128 n=128 k=64 mfma=16x16x16 subgroups=2x2"
    even, odd = (kernel(f"matmul m=512 n=512 k={k} layout=nt", tile=tile) for k in (1024, 1023))
    lines = [
        x.estimate.load.traffic.lines + x.estimate.load.traffic.lines_again for x in (even, odd)
    ]
    assert lines[1] > 1.9 * lines[0]


def test_spills_are_foreseen_and_cost_time():
    found = kernel(CUBE, tile=SPILLING)
    assert found.estimate.likely_spills
    assert found.latency_us > 3 * kernel(CUBE).latency_us


def test_only_kernels_with_public_timings_have_a_band():
    assert kernel(CUBE).band.low < 1 < kernel(CUBE).band.high
    assert "80% likely" in str(ix.predict(CUBE, "mi300x"))
    for problem, target in [("softmax shape=64x4096", "mi300x"), (CUBE, "mi308x")]:
        assert kernel(problem, target).band is None
        assert "80% likely" not in str(ix.predict(problem, target))


def test_the_main_loop_is_a_cycle_and_not_a_side_block():
    loop = main_loop("""
        s_cbranch_execz .LBB0_3
    .LBB0_1:
        v_mov_b32 v0, 0
    .LBB0_2:
        buffer_load_dwordx4 v[0:3], v4 ; a comment
        v_accvgpr_write_b32 a0, v0
        s_cbranch_scc1 .LBB0_2
        s_endpgm
    .LBB0_3:
        v_add_u32 v1, v1, v1
        s_branch .LBB0_1
    """)
    assert (loop.mix.memory, loop.mix.agpr_copies, loop.mix.vector, loop.loaded) == (1, 1, 0, 16)


def test_a_refinement_reads_the_real_loop():
    result = ix.refine("matmul m=512 n=8192 k=28672 layout=nt", "mi300x")
    [found] = result
    assert found.loop.mix.matrix == 64 * 128 * 128 // 16**3 // 4
    assert found.loop.loaded == (64 + 128) * 128 * 2 // 256
    assert found.load.traffic.loads == found.predicted.estimate.load.traffic.loads
    assert "v_mfma_f32_16x16x16_f16" in str(result)


def test_a_refinement_counts_real_spills():
    [proof] = ix.tuning_spec({CUBE: SPILLING}, "mi300x").prove()
    [found] = Refinement(proof)
    assert found.compiled.spills
    assert found.terms.spills > found.terms.issue
