"""A problem against the most that its GPU could do."""

from functools import cache
from typing import NamedTuple

from iree_explorer.ir.op import Op
from iree_explorer.sweeps.rows import Row
from iree_explorer.targets.hardware import VECTOR_POINTS_PER_CLOCK, gpu_for, matrix_points_per_clock
from iree_explorer.targets.known import SIMDS, Target

_PRODUCTS = ("matmul", "scaled_matmul", "conv2d", "attention")


class Roof(NamedTuple):
    name: str
    tflops: float
    tbps: float

    def at(self, intensity: float) -> float:
        return min(self.tflops, intensity * self.tbps)


def intensity(op: Op) -> float:
    """Useful operations for each byte of its arguments and results."""
    return op.flops / max(1, sum([tensor.bytes for tensor in (*op.arguments, *op.results)]))


def roof_for(op: Op, target: Target) -> Roof:
    """The matrix instructions' if the op could use them, whether or not IREE does."""
    return _roof(target, op.name, getattr(op, "dtype", ""))


@cache
def _roof(target: Target, name: str, dtype: str) -> Roof:
    gpu, arch = gpu_for(target), target.arch
    intrinsics = (arch.scaled_intrinsics if name == "scaled_matmul" else arch.intrinsics).get(dtype)
    unit, points = "vector", VECTOR_POINTS_PER_CLOCK
    if intrinsics and name in _PRODUCTS:
        unit, points = f"{dtype} MFMA", max(map(matrix_points_per_clock, intrinsics))
    tflops = 2 * points * SIMDS * gpu.compute_units * gpu.clock_ghz / 1e3
    return Roof(f"{gpu.name} {unit}", tflops, gpu.hbm_tbps)


def efficiency(row: Row, target: Target) -> float:
    return (row.tflops or 0) / roof_for(row.op, target).at(intensity(row.op))
