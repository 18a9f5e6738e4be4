"""Inputs for an op, its result according to NumPy, and how close a device's result must be."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import ml_dtypes
import numpy as np
import numpy.typing as npt

from iree_explorer.ir.dtypes import is_integer
from iree_explorer.ir.matmul import Matmul
from iree_explorer.ir.op import Op

Array = npt.NDArray[Any]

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
}

# Inputs are scaled to give results of about this size, so errors are relative to at least it.
_TYPICAL = 0.25


def random_inputs(op: Op) -> list[Array]:
    rng = np.random.default_rng(0)
    arrays: list[Array] = []
    for name, shape, dtype in op.arguments:
        if is_integer(dtype):
            arrays.append(rng.integers(-128, 128, shape, NUMPY_TYPES[dtype]))
            continue
        values = rng.random(shape, np.float64 if dtype == "f64" else np.float32)
        values -= 0.5
        values *= 2 * (op.k**-0.25 if isinstance(op, Matmul) and name in ("a", "b") else 1)
        arrays.append(values.astype(NUMPY_TYPES[dtype], copy=False))
    return arrays


def expected(op: Op, inputs: Sequence[Array]) -> list[Array]:
    """Not yet rounded to the result's type. Integers are exact in f64, which has BLAS."""
    exact = any(tensor.dtype in ("f64", "i8") for tensor in op.arguments)
    wide = [x.astype(np.float64 if exact else np.float32, copy=False) for x in inputs]
    return _REFERENCES[type(op)](op, *wide)


def error(actual: Array, reference: Array) -> float:
    """The largest relative error; for integers, the largest difference. Infinite for a NaN."""
    if np.issubdtype(actual.dtype, np.integer):
        wrapped = reference.astype(np.int64).astype(actual.dtype)
        return float(np.abs(actual.astype(np.int64) - wrapped).max())
    worst = (
        np.abs(actual.astype(reference.dtype) - reference) / (np.abs(reference) + _TYPICAL)
    ).max()
    return math.inf if np.isnan(worst) else float(worst)


def tolerance(op: Op, dtype: str) -> float:
    """A unit in the result's last place, or the noise of long sums if that is larger."""
    if is_integer(dtype):
        return 0.0
    all_f64 = op.arguments[0].dtype == "f64" and "gelu" not in str(op)
    last_place = ml_dtypes.finfo(NUMPY_TYPES[dtype]).eps  # type: ignore[no-untyped-call]
    return max(float(last_place), 1e-11 if all_f64 else 2e-4)


def _gelu(x: Array) -> Array:
    """NumPy has no erf. Interpolated from the standard library's, to 1e-7."""
    points = np.linspace(-6, 6, 2**14 + 1)
    erf = np.interp(x / math.sqrt(2), points, [math.erf(point) for point in points])
    return np.asarray(x * (1 + erf) / 2)


def _matmul(op: Matmul, a: Array, b: Array, *addends: Array) -> list[Array]:
    product = (a.mT if op.layout[0] == "t" else a) @ (b.mT if op.layout[1] == "t" else b)
    for addend in addends:
        product += addend
    return [_gelu(product) if op.epilogue == "bias_gelu" else product]


_REFERENCES: dict[type[Op], Callable[..., list[Array]]] = {Matmul: _matmul}
