"""The tiles worth trying for a problem."""

from collections.abc import Iterator, Mapping
from itertools import product
from math import prod
from typing import NamedTuple

from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.ir.dispatch import Dispatch
from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.intrinsic import Intrinsic
from iree_explorer.ir.nest import Nest
from iree_explorer.model.registers import register_budget
from iree_explorer.targets.known import LANES, MAX_THREADS, Target
from iree_explorer.tiles.override import instructions
from iree_explorer.tiles.tile import Tile, sides_of

WAVES = (1, 2, 4, 8, 16)
_POWERS = (1, 2, 4, 8, 16)
_K = 2
_ODD = (3, 5, 6, 7, 9, 10, 12)  # instructions a wave, tried only where they divide the side


class Space(NamedTuple):
    dispatch: Dispatch
    nest: Nest  # for a convolution, its implicit GEMM
    target: Target

    @property
    def instructions(self) -> Mapping[str, Intrinsic]:
        return instructions(self.nest, self.target)

    def counts(self, side: int, unit: int, waves: int = 1) -> list[int]:
        """Instructions a wave along M, N or K: up to the first count that covers the side."""
        *outer, inner = self.dispatch.known_sizes(sides_of(self.nest, self.dispatch.unknown)[side])
        whole = prod(outer) * ceil_div(inner, unit)
        powers = [count for count in _POWERS if count * waves < 2 * whole]
        if side == _K and whole % 8 == 0:
            return powers
        return sorted(powers + [count for count in _ODD if whole % (count * waves) == 0])

    def _suits(self, instruction: Intrinsic) -> bool:
        """Sparse and block instructions pay only where the usual ones would be mostly padding."""
        m, n, _ = (prod(self.dispatch.known_sizes(side)) for side in sides_of(self.nest))
        if instruction.sparse:
            return m <= instruction.m
        return instruction.batch == 1 or min(m, n) <= instruction.m

    def tiles(self) -> Iterator[Tile]:
        """It leaves out those whose operands alone overflow LDS, or accumulators the registers."""
        arch, attention = self.target.arch, self.nest.kind == "attention"
        dma_stages = (2, 3) if arch.has_dma and not attention else ()
        for (name, x), m_waves, n_waves in product(self.instructions.items(), WAVES, WAVES):
            if m_waves * n_waves * LANES > MAX_THREADS or not self._suits(x):
                continue
            counts = self.counts(0, x.m, m_waves), self.counts(1, x.n, n_waves), self.counts(2, x.k)
            for rows, columns, steps in product(*counts):
                m, n, k = rows * m_waves * x.m, columns * n_waves * x.n, steps * x.k
                held = rows * columns * x.m * x.n * x.batch * BITS[x.accumulator] // (32 * LANES)
                operands = (n if attention else m + n) * k * BITS[x.dtype] // 8
                if held < register_budget(m_waves * n_waves) and operands <= arch.lds_bytes:
                    tile = Tile(m=m, n=n, k=k, mfma=name, subgroups=(m_waves, n_waves))
                    yield tile
                    yield from map(tile.with_dma, dma_stages)
