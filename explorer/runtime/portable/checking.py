"""Inputs for an op, and how far a device's result lies from NumPy's."""

import math
from collections.abc import Sequence
from typing import Any

import ml_dtypes
import numpy as np

from .job import Problem
from .reference import REFERENCES, Array

_MX_SCALE = "f8E8M0FNU"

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
    _MX_SCALE: ml_dtypes.float8_e8m0fnu,
}

_LOOSEST = 0.5  # zeros must never pass
_FACTORS = {"matmul": 2, "conv2d": 2, "swiglu": 3}  # how many of the first arguments are multiplied


def random_inputs(op: Problem) -> list[Array]:
    """Uniform in -1..1. A product's factors are scaled so that its sums fit the narrowest type."""
    rng = np.random.default_rng(0)
    arrays: list[Array] = []
    for index, (name, shape, dtype, _) in enumerate(op.arguments):
        values: Array
        if name == "page_table":  # each page of the pool, once
            values = rng.permutation(math.prod(shape)).reshape(shape)
        elif _is_integer(dtype):
            values = rng.integers(-128, 128, shape, NUMPY_TYPES[dtype])
        elif dtype == _MX_SCALE:
            values = 2.0 ** rng.integers(-2, 3, shape)
        else:
            terms = op.flops / 2 / math.prod(op.results[0].shape)
            values = rng.random(shape, np.float64 if dtype == "f64" else np.float32)
            values -= 0.5
            values *= 2 * (terms**-0.25 if index < _FACTORS.get(op.name, 0) else 1)
        arrays.append(np.asarray(values).astype(NUMPY_TYPES[dtype], copy=False))
    return arrays


def expected(op: Problem, inputs: Sequence[Array]) -> list[Array]:
    """Integers are exact in f64, which has BLAS."""
    exact = any(tensor.dtype == "f64" or _is_integer(tensor.dtype) for tensor in op.arguments)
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


def tolerance(op: Problem, dtype: str) -> float:
    """A unit in the result's last place, or the noise of long f32 sums if that is larger."""
    if _is_integer(dtype):
        return 0.0
    allowed = _last_place(dtype)
    if op.name == "attention":  # the scaled queries and the weights are rounded to the input type
        allowed = 4 * _last_place(op.dtype)
    elif op.name in ("softmax", "scan"):  # they sum in the tensor's own type, rounding each term
        allowed *= 2 + math.sqrt(op.shape[op.along])
    all_f64 = all(x.dtype == "f64" for x in op.arguments[:2]) and "gelu" not in op.line
    return min(max(allowed, 1e-11 if all_f64 else 2e-4), _LOOSEST)


def _last_place(dtype: str) -> float:
    return float(ml_dtypes.finfo(NUMPY_TYPES[dtype]).eps)  # type: ignore[no-untyped-call]


def _is_integer(dtype: str) -> bool:
    return bool(np.issubdtype(NUMPY_TYPES[dtype], np.integer))
