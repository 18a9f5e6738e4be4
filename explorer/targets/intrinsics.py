"""The matrix instructions of each architecture, in the order in which IREE meets them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations

from iree_explorer.ir.dtypes import F4, FNUZ_F8, OCP_F8, accumulator
from iree_explorer.ir.intrinsic import Intrinsic

Intrinsics = dict[str, tuple[Intrinsic, ...]]  # by input type


def _mfma(dtype: str, side: int, k: int, batch: int = 1) -> Intrinsic:
    result = accumulator(dtype)
    shape = f"{side}x{side}x{k}" + (f"x{batch}B" if batch > 1 else "")
    name = f"MFMA_{result.upper()}_{shape}_{dtype.upper()}"
    return Intrinsic(name, side, side, k, dtype, result, batch=batch)


def _both_sides(dtype: str, k: int) -> tuple[Intrinsic, Intrinsic]:
    """The 16x16 instruction with this K, and the 32x32 one with half of it."""
    return _mfma(dtype, 16, k), _mfma(dtype, 32, k // 2)


def _blocks(dtype: str, k: int) -> tuple[Intrinsic, ...]:
    return tuple(_mfma(dtype, side, k, 64 // side) for side in (4, 16, 32))


def _virtual(dtype: str, side: int) -> Intrinsic:
    plain = _mfma(dtype, side, 512 // side)
    return replace(plain, name=f"V{plain.name}", virtual=True, interleaved=dtype in FNUZ_F8)


def _sparse(dtype: str) -> Intrinsic:
    name = f"VDMFMA_F32_8x16x64x2_{dtype.upper()}"
    return Intrinsic(name, 8, 16, 64, dtype, "f32", virtual=True, sparse=True)


def _scaled(dtype: str, side: int, k: int) -> Intrinsic:
    return Intrinsic(f"MFMA_SCALE_F32_{side}x{side}x{k}_B32", side, side, k, dtype, "f32", block=32)


def _f8(types: tuple[str, ...], side: int, k: int) -> Iterator[Intrinsic]:
    """For each type of A: B of the same type, then B of the other."""
    for dtype, other in permutations(reversed(types)):
        yield (plain := _mfma(dtype, side, k))
        if dtype == FNUZ_F8[0]:
            yield _virtual(dtype, side)
        yield replace(plain, name=f"{plain.name}_{other.upper()}", other_dtype=other)


def _third_generation(f8_types: tuple[str, ...]) -> tuple[Intrinsic, ...]:
    return (
        *(_mfma("bf16", 16, 16), _sparse("bf16"), _mfma("bf16", 32, 8)),
        *_f8(f8_types, 16, 32),
        *_f8(f8_types, 32, 16),
        *_both_sides("i8", 32),
        *(_mfma("f64", 16, 4), _mfma("f32", 16, 4)),
        *(_mfma("f16", 16, 16), _virtual("f16", 16), _sparse("f16")),
        *(_mfma("f16", 32, 8), _virtual("f16", 32)),
        *(*_blocks("f16", 4), *_blocks("bf16", 4), *_blocks("f32", 1)),
        *(_mfma("f64", 4, 4, 4), *_blocks("i8", 4)),
    )


def by_type(intrinsics: tuple[Intrinsic, ...]) -> Intrinsics:
    """Those that multiply two operands of one type."""
    alike = [x for x in intrinsics if not x.other_dtype]
    return {x.dtype: tuple(y for y in alike if y.dtype == x.dtype) for x in alike}


CDNA3 = _third_generation(FNUZ_F8)

CDNA4 = (
    *_both_sides("f16", 32),
    *_both_sides("bf16", 32),
    *_f8(OCP_F8, 16, 128),
    *_f8(OCP_F8, 32, 64),
    *_both_sides("i8", 64),
    *_third_generation(OCP_F8),
)

SCALED: Intrinsics = {t: (_scaled(t, 16, 128), _scaled(t, 32, 64)) for t in (F4, *OCP_F8)}
