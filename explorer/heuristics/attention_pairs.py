"""Which instructions attention's two products get.

IREE sorts all pairs with C++'s std::sort under an order that has ties which aren't transitive:
gfx950's 16x16x32 instruction and its virtual twin are equally good. Which pair comes out first
then depends on how libstdc++ sorts, so the same steps are taken here.
"""

from functools import cache
from typing import NamedTuple

from iree_explorer.heuristics.cxx_sort import sort
from iree_explorer.heuristics.intrinsic_choice import Shape, compare
from iree_explorer.ir.intrinsic import Intrinsic

_ALIGNED = Shape(1024, 1024, 1024)  # among instructions that fit, sizes don't matter


class Pair(NamedTuple):
    qk: Intrinsic
    pv: Intrinsic

    @property
    def chains(self) -> bool:
        """Whether the scores go from one product into the next without passing through LDS."""
        return self.pv.takes_accumulator_layout


@cache
def best_pair(for_qk: tuple[Intrinsic, ...], for_pv: tuple[Intrinsic, ...]) -> Pair | None:
    """Both must lay out their results alike. Upstream: deduceAttentionSchedule."""
    pairs = [Pair(qk, pv) for qk in for_qk for pv in for_pv if qk.m == pv.m]
    return sort(pairs, _precedes)[0] if pairs else None


def _precedes(a: Pair, b: Pair) -> bool:
    if a.chains != b.chains:
        return a.chains
    first, second = (a.qk, b.qk) if a.qk is not b.qk else (a.pv, b.pv)
    return compare(first, second, _ALIGNED, very_large=False)[0] > 0
