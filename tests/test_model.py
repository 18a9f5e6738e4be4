import pytest
from hypothesis import assume, given
from strategies import cases

import iree_explorer as ix
from iree_explorer.model.occupancy import occupancy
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
    ],
)
def test_lds_and_grid_match_the_compiled_kernel(problem, target):
    check = ix.verify(problem, target, full=True)
    [ours], [theirs] = check.prediction.dispatches, check.compilation.kernels
    assert (ours.lds_bytes, ours.grid) == (theirs.lds_bytes, theirs.grid)
