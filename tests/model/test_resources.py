from statistics import mean, median

import kernel_corpus
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from strategies import cases

import iree_explorer as ix
from iree_explorer.model.occupancy import next_step, occupancy
from iree_explorer.model.registers import registers_by_use
from iree_explorer.targets.hardware import gpu_for

MI300X = gpu_for(ix.TARGETS["mi300x"])


@pytest.mark.parametrize(
    ("waves", "vgprs", "lds", "expected"),
    [
        (4, 64, 0, (8, "none", 8)),
        (4, 65, 0, (7, "registers", 7)),
        (4, 130, 50_688, (1, "LDS", 1)),
        (2, 40, 12_672, (3, "LDS", 5)),
        (11, 6, 104, (6, "workgroup size", 2)),
        (16, 72, 0, (7, "registers", 1)),
    ],
)
def test_occupancy(waves, vgprs, lds, expected):
    assert occupancy(MI300X, waves, vgprs, lds, 10**6)[:3] == expected


def test_a_small_grid_fills_little():
    assert occupancy(MI300X, 4, 32, 0, 152).filled_waves_per_simd == 0.5


@given(cases())
def test_estimates_respect_the_hardware(case):
    prediction = ix.predict(*case)
    assume(not prediction.failure)
    gpu = gpu_for(prediction.target)
    for kernel in prediction.dispatches:
        assert 1 <= kernel.waves_per_simd <= 8
        assert 0 < kernel.vgprs <= 512
        assert kernel.lds_bytes <= gpu.lds_bytes
        terms = kernel.estimate.terms
        assert max(terms) <= kernel.latency_us <= sum(terms) * (1 + 1e-9)


@pytest.mark.parametrize(
    ("problem", "target"),
    [
        ("matmul m=512 n=8192 k=28672 layout=nt", "mi300x"),  # padded rows
        ("matmul m=100 n=8192 k=512 layout=nt", "mi355x"),  # DMA, double-buffered
        ("matmul m=64 n=1024 k=1001 layout=nt", "mi355x"),  # DMA that falls back
        ("matmul m=8192 n=512 k=112 epilogue=accumulate", "gfx942"),  # the accumulator too
        ("matmul m=210 n=1 k=4096", "mi300x"),  # sums across waves
        ("attention batch=1 heads=8 q_len=64 kv_len=64 head_dim=64 dtype=f32", "mi300x"),
        ("attention batch=1 heads=8 q_len=1 kv_len=4096 head_dim=128", "mi355x"),
        ("conv2d n=2 h=20 w=30 c=48 f=64 kh=3 kw=3", "mi300x"),
        ("softmax shape=16x2048 dtype=f32", "mi300x"),
        ("softmax shape=1x30 dtype=f32", "mi350x"),  # an accumulator left in LDS
        ("matmul m=1008 n=6 k=2048", "gfx950"),  # DMA that pads has one buffer
        ("matmul m=4 n=254 k=96 dtype=f32 layout=nt epilogue=residual", "gfx942"),  # no MFMA
        ("matmul m=2 n=128 k=160 dtype=f32 layout=nt", "gfx942"),  # B stays with its threads
        ("matmul m=8 n=19 k=128 layout=nt epilogue=accumulate", "mi308x"),  # a padded accumulator
        ("attention batch=1 heads=2 q_len=752 kv_len=64 head_dim=80", "mi300x"),  # waves' states
    ],
)
def test_lds_and_grid_match_the_compiled_kernel(problem, target):
    check = ix.verify(problem, target, full=True)
    [ours], [theirs] = check.prediction.dispatches, check.compilation.kernels
    assert (ours.lds_bytes, ours.grid) == (theirs.lds_bytes, theirs.grid)


@given(st.sampled_from([1, 2, 3, 4, 7, 8, 16]), st.integers(1, 128), st.integers(0, 65536))
def test_the_next_step_is_the_least_that_gains_a_wave(waves, quarter, lds):
    vgprs = quarter * (4 if waves <= 4 else 1)

    def with_(registers, lds_bytes):
        return occupancy(MI300X, waves, registers, lds_bytes, 1).waves_per_simd

    now, step = with_(vgprs, lds), next_step(MI300X, waves, vgprs, lds)
    if step is None:
        assert now == with_(1, 0)
        return
    registers, lds = vgprs - step.registers, lds - step.lds_bytes
    assert with_(registers, lds) == step.waves_per_simd > now
    assert not step.registers or with_(registers + 1, lds) == now
    assert not step.lds_bytes or with_(registers, lds + 1) == now


def test_occupancy_curves_pass_through_the_kernel():
    kernel = ix.predict("matmul m=4096 n=4096 k=4096", "mi300x").main
    for curve in kernel.occupancy_curves:
        place = next(i for i, value in enumerate(curve.values) if value >= curve.kernel)
        assert curve.occupancies[place] == kernel.estimate.occupancy


def test_kernels_that_the_fit_did_not_see_are_estimated_as_well_as_the_docs_say():
    """The corpus leans to kernels whose registers limit them, so it is harder than a fair draw."""
    lds, waves, errors = [], [], []
    for (problem, target, tile), reals in kernel_corpus.read().items():
        if kernel_corpus.is_held_out(problem):
            kernels = ix.predict(problem, target, tile=tile or None).dispatches
            for kernel, real in zip(kernels, reals, strict=True):
                lds.append(kernel.lds_bytes == real.lds_bytes)
                waves.append(kernel.waves_per_simd == real.waves_per_simd)
                errors.append(abs(kernel.vgprs / max(real.vgprs, 1) - 1))
    assert mean(lds) > 0.99
    assert mean(waves) > 0.91
    assert median(errors) <= 0.1


@given(cases())
def test_the_uses_of_registers_add_up_to_the_count(case):
    for kernel in ix.predict(*case).dispatches:
        uses = registers_by_use(kernel.work, kernel.estimate.load.gpu, kernel.vgprs)
        assert min(uses.values()) >= 0
        if kernel.estimate.likely_spills:
            assert sum(uses.values()) > kernel.vgprs
        else:
            assert sum(uses.values()) == pytest.approx(kernel.vgprs, abs=1)


@pytest.mark.parametrize(
    ("problem", "target", "asked", "waves"),
    [
        ("layernorm shape=100x100 axes=1", "mi300x", 8, 8),  # it spills to get there
        ("attention batch=2 heads=10 q_len=4096 kv_len=4096 head_dim=64", "mi355x", 6, 6),
        ("matmul m=4096 n=4096 k=4096", "mi300x", 8, 3),  # LDS allows no more, so it is ignored
        ("elementwise shape=1024x1024 fn=add", "mi300x", 2, 8),  # it is only a least number
    ],
)
def test_waves_per_eu_limits_registers_as_in_the_compiler(problem, target, asked, waves):
    check = ix.verify(problem, target, f"--iree-rocm-waves-per-eu={asked}", full=True)
    ours, theirs = check.prediction.dispatches[-1], check.compilation.kernels[-1]
    assert ours.waves_per_simd == theirs.waves_per_simd == waves
    assert ours.estimate.likely_spills == bool(theirs.spills)


def test_a_reduction_over_a_lone_column_is_contiguous_and_does_not_hang():
    assert ix.predict("softmax shape=3632x1 axis=0", "mi300a").failure is None
    assert ix.predict("softmax shape=3632x2 axis=0", "mi300a").failure.kind == "hang"
