"""The matrix instructions of each architecture, in the order that IREE lists them."""

from iree_explorer.ir.dtypes import FNUZ_F8, OCP_F8, accumulator
from iree_explorer.ir.intrinsic import Intrinsic


def _mfma(dtype: str, side: int, k: int) -> Intrinsic:
    result = accumulator(dtype)
    name = f"MFMA_{result.upper()}_{side}x{side}x{k}_{dtype.upper()}"
    return Intrinsic(name, side, side, k, dtype, result)


def _both_sides(dtype: str, k: int) -> tuple[Intrinsic, Intrinsic]:
    """The 16x16 instruction with this K, and the 32x32 one with half of it."""
    return _mfma(dtype, 16, k), _mfma(dtype, 32, k // 2)


def _sparse(dtype: str) -> Intrinsic:
    name = f"VDMFMA_F32_8x16x64x2_{dtype.upper()}"
    return Intrinsic(name, 8, 16, 64, dtype, "f32", virtual=True, sparse=True)


_SHARED = {
    "f16": (*_both_sides("f16", 16), _sparse("f16")),
    "bf16": (*_both_sides("bf16", 16), _sparse("bf16")),
    "f32": (_mfma("f32", 16, 4),),
    "f64": (_mfma("f64", 16, 4),),
    "i8": _both_sides("i8", 32),
}

CDNA3: dict[str, tuple[Intrinsic, ...]] = _SHARED | {f8: _both_sides(f8, 32) for f8 in FNUZ_F8}

CDNA4: dict[str, tuple[Intrinsic, ...]] = (
    _SHARED
    | {t: _both_sides(t, k) + _SHARED[t] for t, k in (("f16", 32), ("bf16", 32), ("i8", 64))}
    | {f8: _both_sides(f8, 128) + _both_sides(f8, 32) for f8 in OCP_F8}
)
