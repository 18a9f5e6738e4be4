"""A contraction as the matrix heuristics see it, and a schedule of instructions for it."""

from functools import lru_cache
from math import prod
from typing import NamedTuple

from iree_explorer.ir.config import Sizes
from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.intrinsic import Intrinsic


class Gemm(NamedTuple):
    """The sizes of each role's loops, outermost first. Instructions tile the innermost."""

    m: Sizes
    n: Sizes
    k: Sizes
    batch: Sizes
    dtype: str
    lhs_transposed: bool = False  # K is not the contiguous axis of A
    rhs_transposed: bool = False  # N is not the contiguous axis of B


class Schedule(NamedTuple):
    """For each loop: waves in a workgroup, and instructions in a wave."""

    intrinsic: Intrinsic
    m_tiles: Sizes
    n_tiles: Sizes
    k_tiles: Sizes
    m_waves: Sizes
    n_waves: Sizes

    @property
    def waves(self) -> int:
        return prod(self.m_waves) * prod(self.n_waves)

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
