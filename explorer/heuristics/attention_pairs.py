"""Which instructions attention's two products get.

IREE sorts all pairs with C++'s std::sort under an order that has ties which aren't transitive:
gfx950's 16x16x32 instruction and its virtual twin are equally good. Which pair comes out first
then depends on how libstdc++ sorts, so the same steps are taken here.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from iree_explorer.heuristics.gemm import Gemm
from iree_explorer.heuristics.intrinsic_choice import compare
from iree_explorer.ir.intrinsic import Intrinsic

_INSERTION_SORTED = 16
_ALIGNED = Gemm(
    (1024,), (1024,), (1024,), (), ""
)  # among instructions that fit, sizes don't matter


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
    return _sorted(pairs, _precedes)[0] if pairs else None


def _precedes(a: Pair, b: Pair) -> bool:
    if a.chains != b.chains:
        return a.chains
    first, second = (a.qk, b.qk) if a.qk is not b.qk else (a.pv, b.pv)
    return compare(first, second, _ALIGNED, very_large=False)[0] > 0


def _sorted(items: list[Pair], less: Callable[[Pair, Pair], bool]) -> list[Pair]:
    """Quicksort down to short runs, then one insertion sort over everything."""
    result: list[Pair] = []
    for item in _roughly_sorted(items, less):
        place = 0 if result and less(item, result[0]) else len(result)
        while place and less(item, result[place - 1]):
            place -= 1
        result.insert(place, item)
    return result


def _roughly_sorted(items: list[Pair], less: Callable[[Pair, Pair], bool]) -> list[Pair]:
    if len(items) <= _INSERTION_SORTED:
        return items
    a, b, c = 1, len(items) // 2, len(items) - 1
    low, high = (a, b) if less(items[a], items[b]) else (b, a)
    median = high if less(items[high], items[c]) else c if less(items[low], items[c]) else low
    items[0], items[median] = items[median], items[0]
    left, right = 1, len(items) - 1
    while True:
        while less(items[left], items[0]):
            left += 1
        while less(items[0], items[right]):
            right -= 1
        if left >= right:
            return _roughly_sorted(items[:left], less) + _roughly_sorted(items[left:], less)
        items[left], items[right] = items[right], items[left]
        left, right = left + 1, right - 1
