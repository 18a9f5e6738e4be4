"""A contraction as the MMA heuristics see it, and a schedule of intrinsics for it."""

from functools import lru_cache
from math import prod
from typing import NamedTuple

from iree_explorer.ir.config import Sizes
from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.intrinsic import Intrinsic


class Gemm(NamedTuple):
    """The sizes of the M, N, K and batch loops, outermost first. An intrinsic tiles the innermost.

    Upstream: GPUMatmulShapeType.
    """

    m: Sizes
    n: Sizes
    k: Sizes
    batch: Sizes
    dtype: str
    lhs_transposed: bool = False  # K is not the contiguous axis of A
    rhs_transposed: bool = False  # N is not the contiguous axis of B
    kind: str = "gemm"  # or "scaled", "convolution" or "attention"; each has its own seeds
    splits: int = 1  # `k` is one of this many pieces of a split reduction
    in_place: bool = False  # the accumulator is read from memory, and so needs LDS too
    arch: str = ""
    compute_units: int | None = None  # None if the target is an architecture and not a chip


class Schedule(NamedTuple):
    """For each loop: MFMA tiles per wave, and waves per workgroup. Upstream: GPUMMASchedule."""

    intrinsic: Intrinsic
    m_tiles: Sizes
    n_tiles: Sizes
    k_tiles: Sizes
    m_waves: Sizes
    n_waves: Sizes

    @property
    def waves(self) -> int:
        return prod(self.m_waves + self.n_waves)

    @lru_cache(maxsize=4096)
    def extents(self) -> tuple[Sizes, Sizes, Sizes]:
        """The workgroup's elements along each M, N and K loop."""
        m = [waves * tiles for waves, tiles in zip(self.m_waves, self.m_tiles)]
        n = [waves * tiles for waves, tiles in zip(self.n_waves, self.n_tiles)]
        k = list(self.k_tiles)
        m[-1] *= self.intrinsic.m
        n[-1] *= self.intrinsic.n
        for place, size in enumerate(self.intrinsic.k_shape[::-1], 1):
            k[-place] *= size
        return tuple(m), tuple(n), tuple(k)

    @lru_cache(maxsize=4096)
    def tile(self) -> tuple[int, int, int]:
        """The workgroup's M, N and K in elements, all loops of a role together."""
        intrinsic, m_tiles, n_tiles, k_tiles, m_waves, n_waves = self
        return (
            intrinsic.m * prod(m_tiles) * prod(m_waves),
            intrinsic.n * prod(n_tiles) * prod(n_waves),
            intrinsic.k * prod(k_tiles),
        )

    def operand_bytes(self) -> int:
        """One step's tiles of A and B, and of their scales."""
        m, n, k = self.tile()
        block = self.intrinsic.block
        return (m + n) * (k * BITS[self.intrinsic.dtype] // 8 + (k // block if block > 1 else 0))
