"""LDS and failures of the kinds of kernel that only MLIR can say, against full compiles."""

import pytest

import iree_explorer as ix

ONE_DISPATCH = (
    "--iree-preprocessing-pass-pipeline="
    "builtin.module(util.func(iree-preprocessing-make-single-dispatch))"
)


def zeros(name, tensor, dtype):
    return f"""
    %{name}_0 = arith.constant 0.0 : {dtype}
    %{name}_e = tensor.empty() : {tensor}
    %{name} = linalg.fill ins(%{name}_0 : {dtype}) outs(%{name}_e : {tensor}) -> {tensor}"""


def narrow_sums(size):
    t = f"tensor<{size}x{size}xf16>"
    return f"""func.func @main(%a: {t}, %b: {t}) -> {t} {{ {zeros("c", t, "f16")}
    %r = linalg.matmul ins(%a, %b : {t}, {t}) outs(%c : {t}) -> {t}
    return %r : {t} }}"""


def grouped_with_bias(filters, side):
    """As PyTorch exports it, with `filters` in each of two groups."""
    shapes = [1, 64, side + 2, side + 2], [2 * filters, 32, 3, 3], [2 * filters]
    x, w, b, out = (f"!torch.vtensor<{x},f32>" for x in (*shapes, [1, 2 * filters, side, side]))
    pair = "(!torch.int, !torch.int) -> !torch.list<int>"
    lists = ", ".join(["!torch.list<int>"] * 3)
    return f"""func.func @main(%x: {x}, %w: {w}, %b: {b}) -> {out} {{
    %0 = torch.constant.int 0
    %1 = torch.constant.int 1
    %2 = torch.constant.int 2
    %no = torch.constant.bool false
    %zeros = torch.prim.ListConstruct %0, %0 : {pair}
    %ones = torch.prim.ListConstruct %1, %1 : {pair}
    %r = torch.aten.convolution %x, %w, %b, %ones, %zeros, %ones, %no, %zeros, %2
        : {x}, {w}, {b}, {lists}, !torch.bool, !torch.list<int>, !torch.int -> {out}
    return %r : {out} }}"""


def spread_rows(rows):
    """A product of a tensor whose every other row is zeros."""
    x, wide = f"tensor<{rows}x128xf16>", f"tensor<{2 * rows}x128xf16>"
    w, out = "tensor<128x64xf16>", f"tensor<{2 * rows}x64xf32>"
    return f"""func.func @main(%x: {x}, %w: {w}) -> {out} {{
    {zeros("z", wide, "f16")} {zeros("c", out, "f32")}
    %s = tensor.insert_slice %x into %z[0, 0] [{rows}, 128] [2, 1] : {x} into {wide}
    %r = linalg.matmul ins(%s, %w : {wide}, {w}) outs(%c : {out}) -> {out}
    return %r : {out} }}"""


def adaptive_pool():
    x, out = "!torch.vtensor<[1,128,19,19],f32>", "!torch.vtensor<[1,128,4,4],f32>"
    return f"""func.func @main(%x: {x}) -> {out} {{
    %n = torch.constant.int 4
    %s = torch.prim.ListConstruct %n, %n : (!torch.int, !torch.int) -> !torch.list<int>
    %r = torch.aten.adaptive_avg_pool2d %x, %s : {x}, !torch.list<int> -> {out}
    return %r : {out} }}"""


def winograd(tiles):
    side = 6 * tiles + 2
    x, out = f"tensor<1x{side}x{side}x32xf16>", f"tensor<8x8x1x{tiles}x{tiles}x32xf16>"
    return f"""func.func @main(%x: {x}) -> {out} {{
    %e = tensor.empty() : {out}
    %r = iree_linalg_ext.winograd.input_transform output_tile_size(6) kernel_size(3)
        image_dimensions([1, 2]) ins(%x : {x}) outs(%e : {out}) -> {out}
    return %r : {out} }}"""


def scatter_at_computed_indices(rows):
    x, picks, pool = f"tensor<{rows}x8xf32>", f"tensor<{rows}xi64>", "tensor<512x8xf32>"
    return f"""func.func @main(%x: {x}, %i: {picks}, %pool: {pool}) -> {pool} {{
    %j = arith.addi %i, %i : {picks}
    %r = iree_linalg_ext.scatter dimension_map = [0] unique_indices(false)
        ins(%x, %j : {x}, {picks}) outs(%pool : {pool}) {{
        ^body(%new: f32, %old: f32):
        iree_linalg_ext.yield %new : f32 }} -> {pool}
    return %r : {pool} }}"""


def compiled(mlir, target, flags=()):
    """What is predicted and what is built, for a program or a line."""
    problem = ix.from_mlir(mlir, target, flags) if "func.func" in mlir else mlir
    return ix.predict(problem, target, flags), ix.compile(problem, target, flags)


O3 = ("--iree-opt-level=O3",)
TILED = ("--iree-dispatch-creation-data-tiling",)
BUILDS = {
    "a start that a padded product copies": (grouped_with_bias(32, 20), "mi300x"),
    "a start that needs no padding": (grouped_with_bias(32, 32), "mi300x"),
    "an input built from slices": (spread_rows(16), "mi355x", (ONE_DISPATCH,)),
    "a reduction with two results": (adaptive_pool(), "mi300x"),
    "Winograd tiles that overhang": (winograd(5), "mi300x"),
    "Winograd tiles that fit": (winograd(4), "mi300x"),
    "computed indices": (scatter_at_computed_indices(64), "mi300x", O3),
    "packed scales": ("scaled_matmul m=1024 n=1024 k=1024", "mi355x", TILED),
    "the MX ukernel's two buffers": (
        "scaled_matmul m=4096 n=4096 k=4096",
        "mi355x",
        (*TILED, "--iree-rocm-enable-tensor-ukernels"),
    ),
    "the i8 ukernel's shared operand": (
        "matmul m=2048 n=2048 k=2048 dtype=i8 layout=nt",
        "mi300x",
        (*TILED, "--iree-rocm-enable-ukernels=all"),
    ),
    "a split convolution with unread rows": (
        "conv2d n=16 h=20 w=36 c=109 f=5 kh=5 kw=5 stride=2 layout=nhwc_hwcf",
        "mi300x",
        ("--iree-dispatch-creation-enable-split-reduction",),
    ),
}
FAILS = {
    "too many computed indices": ("error", scatter_at_computed_indices(9000), "mi300x", O3),
    "sums in f16": ("error", narrow_sums(64), "mi300x"),
    "a start with padded rows": ("crash", grouped_with_bias(24, 20), "mi300x"),
    "a start that a tile overhangs": ("error", grouped_with_bias(80, 14), "mi300x"),
    "too large an input built from slices": ("error", spread_rows(512), "mi300x", (ONE_DISPATCH,)),
}


@pytest.mark.parametrize("name", BUILDS)
def test_lds_matches_the_compiled_kernels(name):
    ours, theirs = compiled(*BUILDS[name])
    assert ours.failure is None
    assert {x.lds_bytes for x in ours.dispatches} == {x.lds_bytes for x in theirs.kernels}


@pytest.mark.parametrize("name", FAILS)
def test_a_failure_is_foreseen_and_real(name):
    kind, *case = FAILS[name]
    ours, theirs = compiled(*case)
    assert ours.failure.kind == theirs.status == kind
