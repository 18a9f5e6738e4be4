from random import Random

import pytest
from click.testing import CliRunner

import iree_explorer as ix
from iree_explorer.cli import main
from iree_explorer.compare.refinement import Refinement
from iree_explorer.model.assembly import main_loop
from iree_explorer.model.latency import latency
from iree_explorer.model.profile import PUBLIC

CUBE = "matmul m=4096 n=4096 k=4096 layout=nt"
SPILLING = "m=256 n=512 k=32 mfma=16x16x16 subgroups=2x4"


def kernel(problem, target="mi300x", **options):
    return ix.predict(problem, target, **options).main


def test_nothing_beats_the_roofline():
    for op in ix.sweep("matmul m=1..16384:x4 n=64..16384:x4 k=16..16384:x4", "mi355x"):
        if op.status == "ok":
            found = kernel(op.op, "mi355x")
            assert op.tflops < found.peak_tflops
            assert found.memory_bytes / found.latency_us / 1e6 < 8


def test_peaks_are_the_published_ones():
    assert kernel(CUBE).peak_tflops == pytest.approx(1307.4, rel=1e-3)
    assert kernel(CUBE, "mi355x").peak_tflops == pytest.approx(2500, rel=1e-2)


def test_one_workgroup_too_many_costs_a_round():
    tile = "m=64 n=128 k=128 mfma=16x16x16 subgroups=2x2"
    full, over = (kernel(f"matmul m={64 * x} n=128 k=4096", tile=tile) for x in (304, 305))
    assert over.latency_us > 1.4 * full.latency_us


def test_neighbouring_tiles_share_what_they_fetch():
    moved = kernel(CUBE).estimate.load.traffic
    assert moved.unique == 4096**2 * (2 + 2 + 4)
    assert moved.unique < moved.missed < moved.loaded * kernel(CUBE).work.workgroups / 3


def test_unaligned_rows_touch_more_cache_lines():
    tile = "m=128 n=128 k=64 mfma=16x16x16 subgroups=2x2"
    even, odd = (kernel(f"matmul m=512 n=512 k={k} layout=nt", tile=tile) for k in (1024, 1023))
    assert odd.estimate.load.traffic.lines > 1.9 * even.estimate.load.traffic.lines
    assert odd.estimate.load.traffic.loads > 7 * even.estimate.load.traffic.loads


def test_spills_are_foreseen_and_cost_time():
    found = kernel(CUBE, tile=SPILLING)
    assert found.estimate.likely_spills
    assert found.latency_us > 3 * kernel(CUBE).latency_us


def test_only_kernels_with_public_timings_have_a_band():
    assert kernel(CUBE).band.low < 1 < kernel(CUBE).band.high
    assert "80% of" in str(ix.predict(CUBE, "mi300x"))
    for problem, target in [("softmax shape=64x4096", "mi300x"), (CUBE, "mi308x")]:
        assert kernel(problem, target).band is None
        assert "unvalidated" in str(ix.predict(problem, target))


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
    assert (loop.mix.memory, loop.mix.parking, loop.mix.vector, loop.loaded) == (1, 1, 0, 16)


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


@pytest.fixture
def slower_gpu(tmp_path):
    """Timings that the model itself gives with two other constants, and 2% of noise."""
    timing, rng = PUBLIC.timing._replace(launch_us=6, gfx942_matrix_share=0.3), Random(0)
    lines = ["problem,target,time_us"]
    for row in ix.sweep("matmul m=64..8192:x4 n=256..4096:x4 k=128..8192:x4", "mi300x"):
        us = latency(kernel(row.op).estimate.load, timing)[1] * rng.gauss(1, 0.02)
        lines.append(f"{row.op},mi300x,{us:.3f}")
    (tmp_path / "times.csv").write_text("\n".join(lines))
    return tmp_path / "times.csv"


def test_calibration_finds_the_constants_and_saves_them(slower_gpu, tmp_path):
    result = ix.calibrate(ix.read_timings(slower_gpu))
    assert result.after.median < 0.04 < 0.2 < result.before.median
    assert result.profile.timing.launch_us == pytest.approx(6, rel=0.1)
    path = tmp_path / "profile.json"
    assert CliRunner().invoke(main, ["calibrate", str(slower_gpu), "-o", str(path)]).exit_code == 0
    assert ix.Profile.open(path)[1:] == result.profile[1:]


def test_another_devices_times_never_calibrate(slower_gpu):
    text = slower_gpu.read_text().replace("target", "device,target").replace("mi300x", "CPU,mi300x")
    with pytest.raises(ix.InputError, match="not the target's GPU"):
        ix.calibrate(ix.parse_timings(text))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format_version": 1', '"format_version": 2', "Update"),
        ('"overlap"', '"other"', "not a profile"),
        ('"overlap": ', '"overlap": -', "overlap must be from"),
    ],
)
def test_a_bad_profile_is_refused(tmp_path, old, new, cause):
    (tmp_path / "p.json").write_text(PUBLIC.to_text().replace(old, new))
    with pytest.raises(ix.InputError, match=cause):
        ix.Profile.open(tmp_path / "p.json")
