"""Inputs for an op, and how far a device's result lies from NumPy's."""

import math
from collections.abc import Sequence
from typing import Any

import ml_dtypes
import numpy as np

from iree_explorer.ir.attention import Attention
from iree_explorer.ir.dtypes import MX_SCALE, is_integer
from iree_explorer.ir.op import Op
from iree_explorer.ir.shaped import AlongAxis
from iree_explorer.runtime.reference import REFERENCES, Array

NUMPY_TYPES: dict[str, Any] = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "i8": np.int8,
    "i32": np.int32,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "f8E5M2": ml_dtypes.float8_e5m2,
    "f8E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
    MX_SCALE: ml_dtypes.float8_e8m0fnu,
}

_LOOSEST = 0.5  # zeros must never pass
_PRODUCTS = ("matmul", "conv2d")


def random_inputs(op: Op) -> list[Array]:
    """Uniform in -1..1. A product's factors are scaled so that its sums fit the narrowest type."""
    rng = np.random.default_rng(0)
    arrays: list[Array] = []
    for index, (_, shape, dtype, _) in enumerate(op.arguments):
        values: Array
        if is_integer(dtype):
            values = rng.integers(-128, 128, shape, NUMPY_TYPES[dtype])
        elif dtype == MX_SCALE:
            values = 2.0 ** rng.integers(-2, 3, shape)
        else:
            terms = op.flops / 2 / math.prod(op.results[0].shape)
            values = rng.random(shape, np.float64 if dtype == "f64" else np.float32)
            values -= 0.5
            values *= 2 * (terms**-0.25 if op.name in _PRODUCTS and index < 2 else 1)
        arrays.append(np.asarray(values).astype(NUMPY_TYPES[dtype], copy=False))
    return arrays


def expected(op: Op, inputs: Sequence[Array]) -> list[Array]:
    """Integers are exact in f64, which has BLAS."""
    exact = any(tensor.dtype == "f64" or is_integer(tensor.dtype) for tensor in op.arguments)
    wide = [x.astype(np.float64 if exact else np.float32, copy=False) for x in inputs]
    return [np.asarray(x) for x in REFERENCES[op.name](op, *wide)]


def error(actual: Array, reference: Array) -> float:
    """The largest error, relative to the element's size plus the tensor's typical size.

    For integers it is the largest difference. A NaN makes it infinite.
    """
    if np.issubdtype(actual.dtype, np.integer):
        wrapped = reference.astype(np.int64).astype(actual.dtype)
        return float(np.abs(actual.astype(np.int64) - wrapped).max())
    # A handful of sums can all be near zero by chance, which says nothing of their terms' size.
    typical = np.abs(reference).mean() + (0.25 if reference.size < 16 else 1e-30)
    worst = (
        np.abs(actual.astype(reference.dtype) - reference) / (np.abs(reference) + typical)
    ).max()
    return math.inf if np.isnan(worst) else float(worst)


def tolerance(op: Op, dtype: str) -> float:
    """A unit in the result's last place, or the noise of long f32 sums if that is larger."""
    if is_integer(dtype):
        return 0.0
    allowed = _last_place(dtype)
    if isinstance(
        op, Attention
    ):  # the scaled queries and the weights are rounded to the input type
        allowed = 4 * _last_place(op.dtype)
    elif isinstance(op, AlongAxis):  # these sum in the tensor's own type, rounding at every term
        allowed *= 2 + math.sqrt(op.shape[op.along])
    all_f64 = op.arguments[0].dtype == "f64" and "gelu" not in str(op)
    return min(max(allowed, 1e-11 if all_f64 else 2e-4), _LOOSEST)


def _last_place(dtype: str) -> float:
    return float(ml_dtypes.finfo(NUMPY_TYPES[dtype]).eps)  # type: ignore[no-untyped-call]
