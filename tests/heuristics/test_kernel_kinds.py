"""The kernels of real models: each config is the compiler's, and is on the right kernel."""

import pickle
from random import Random

import pytest
import random_kernels

import iree_explorer as ix
from iree_explorer.heuristics.specialization import variants

UKERNELS = "--iree-rocm-enable-tensor-ukernels"
SPECIALIZE = "--iree-rocm-specialize-dispatches"
DATA_TILING = "--iree-dispatch-creation-data-tiling"
HORIZONTAL = "--iree-dispatch-creation-enable-fuse-horizontal-contractions"
BITCODE = "--iree-rocm-enable-ukernels=all"
NO_FOLDING = "--iree-opt-const-eval=false"
DYNAMIC = "matmul m={} n=4096 k=4096 layout=nt dynamic=m"


def attributes(kernel):
    return kernel.translation_info, set(kernel.lowering_configs)


def matching_kernels(text, target, flags):
    """The port's kernels, once each has been compared with the compiler's of the same name."""
    program = ix.from_mlir(text, target, flags, dynamic=512)
    assert b"lowering_config" not in pickle.dumps(program)
    compiled = {x.name: x for x in ix.compile(text, target, flags, config_only=True).kernels}
    ported = {}
    for part in (x for x in program.parts() if x.only in compiled):
        [ported[part.only]] = ix.predict(part, target, flags).dispatches
    assert {name: attributes(x) for name, x in ported.items()} == {
        name: attributes(x) for name, x in compiled.items()
    }
    return list(ported.values())


def random_module(seed, kinds, count):
    rng = Random(seed)
    return "".join(
        random_kernels.random_kernel(rng, f"{kind.__name__}{i}", kind)
        for kind in kinds
        for i in range(count)
    )


def test_random_kernels_of_every_kind():
    kernels = matching_kernels(
        random_module(1, random_kernels.KINDS, 3), "mi300x", [BITCODE, NO_FOLDING]
    )
    reached = {kernel.strategy for kernel in kernels}
    assert reached >= {"scatter", "sort", "fft", "winograd", "argmax-ukernel", "default"}


@pytest.mark.parametrize(
    ("target", "flags", "strategy"),
    [("mi355x", [UKERNELS], "tensor-ukernel"), ("gfx942", [HORIZONTAL], "distributed-mma")],
)
def test_random_products(target, flags, strategy):
    kernels = matching_kernels(random_module(2, [random_kernels.products], 12), target, flags)
    assert strategy in {kernel.strategy for kernel in kernels}


@pytest.mark.parametrize(
    ("line", "target", "flags", "strategy"),
    [
        ("matmul m=300 n=1000 k=512 epilogue=bias", "mi355x", [], "data-tiled"),
        ("matmul m=512 n=512 k=512 dtype=i8", "gfx942", [BITCODE], "data-tiled"),
        ("matmul m=4096 n=4096 k=8192 dtype=f8E4M3FNUZ", "gfx942", [UKERNELS], "tensor-ukernel"),
        ("scaled_matmul m=2048 n=16384 k=8192", "gfx950", [UKERNELS], "tensor-ukernel"),
    ],
)
def test_data_tiling(line, target, flags, strategy):
    *packing, product = sorted(
        matching_kernels(ix.to_mlir(line), target, [DATA_TILING, *flags]),
        key=lambda kernel: kernel.strategy != "generic",
    )
    assert product.strategy == strategy
    assert {kernel.work.root.kind for kernel in packing} == {"relayout"}


def test_a_ukernel_takes_only_the_kernels_that_it_fits():
    lines = "matmul m=1024 n=1024 k=256 layout=nt", "matmul m=768 n=1024 k=256 layout=nt"
    text = "".join(ix.to_mlir(x).replace("@main", f"@f{i}") for i, x in enumerate(lines))
    kernels = matching_kernels(text, "mi300x", [UKERNELS])
    assert [x.work.config.ukernel for x in kernels] == ["pingpong_large_f16", None]
    assert "M known to be a multiple of 256 and at least 1024" in str(
        ix.predict(lines[1], "mi300x", [UKERNELS])
    )


@pytest.mark.parametrize(("m", "variant"), [(2048, 0), (2176, 1), (1792, 1), (896, 2), (4100, 2)])
def test_a_size_launches_the_first_variant_whose_range_holds_it(m, variant):
    flags = [SPECIALIZE, UKERNELS]
    text = ix.to_mlir(DYNAMIC.format(m))
    inputs = [f"{m}x4096xf16", "4096x4096xf16"]
    program = ix.from_mlir(text, "mi300x", flags, inputs=inputs)
    assert b"pingpong" not in pickle.dumps(program)
    wanted = ("pingpong_large_f16_expanded", "pingpong_medium_f16_expanded", None)[variant]
    for problem in (DYNAMIC.format(m), program):
        assert ix.predict(problem, "mi300x", flags).main.work.config.ukernel == wanted
        assert ix.verify(problem, "mi300x", flags).ok


@pytest.mark.parametrize(
    ("line", "conditions"),
    [
        ("m=4096 n=1024 k=512 layout=nt dynamic=m", ["M a multiple of 128 from 1024"]),
        ("m=4096 n=4096 k=96 layout=nt dynamic=m", []),
        ("m=4096 n=4096 k=512 layout=nn dynamic=m", []),
        ("m=4096 n=4096 k=512 layout=nt dynamic=m/2048", []),
    ],
)
def test_only_ranges_that_may_or_may_not_hold_make_variants(line, conditions):
    prediction = ix.predict(f"matmul {line}", "mi300x")
    found = variants(prediction.main.work.dispatch, prediction.target)
    assert [variant.condition for variant in found] == conditions


def test_a_config_of_the_default_spec_is_read_and_estimated():
    flags = ["--iree-codegen-enable-default-tuning-specs"]
    text = ix.to_mlir("matmul m=2048 n=1280 k=5120 layout=nt")
    prediction = ix.predict(ix.from_mlir(text, "gfx942", flags), "gfx942", flags)
    [compiled] = ix.compile(text, "gfx942", flags).kernels
    assert prediction.main.strategy == "given"
    assert attributes(prediction.main) == attributes(compiled)
    assert prediction.main.lds_bytes == compiled.lds_bytes
    assert prediction.latency_us > 0
