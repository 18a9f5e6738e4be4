"""Merging adjacent loops."""

import sys
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from iree_explorer.ir.nest import Loops, Nest
from iree_explorer.lowering.rewrites import renamed, swapped

Pairs = frozenset[tuple[str, str]]


class _Outline(NamedTuple):
    """All that merging asks of a nest. Nests that differ only in their types share one."""

    axes: tuple[Loops, ...]  # of each operand
    reduced: Loops
    inputs: tuple[str, ...]
    output: str

    def can_merge(self, a: str, b: str) -> bool:
        adjacent = all((a, b) in pairwise(x) or not (a in x or b in x) for x in self.axes)
        return adjacent and (a in self.reduced) == (b in self.reduced)

    def feeds(self, other: _Outline, loops: set[str]) -> bool:
        return self.output in other.inputs and not loops.isdisjoint(self.axes[len(self.inputs)])


def merge_loops(nests: tuple[Nest, ...], only: Pairs | None = None) -> tuple[Nest, ...]:
    """Loops that lie side by side in every operand, or are absent together, become one.

    Nests must agree on that only where one's result, indexed by either loop, feeds another.
    Upstream: CollapseDimensionsPass.
    """
    outlines = [
        _Outline(
            tuple([x.axes for x in nest.operands]),
            nest.reduced,
            tuple([x.name for x in nest.inputs]),
            nest.output.name,
        )
        for nest in nests
    ]
    return tuple(map(renamed, nests, _merges(tuple(outlines), only)))


@cache
def _merges(given: tuple[_Outline, ...], only: Pairs | None) -> list[dict[str, Loops]]:
    """For each nest, what becomes of the loops that merge."""
    outlines = list(given)
    names: list[dict[str, Loops]] = [{} for _ in given]
    while found := _next_merge(outlines, only):
        a, b, tied = found
        step = {a: (sys.intern(f"{a}*{b}"),), b: ()}
        for index in tied:
            axes, reduced, inputs, output = outlines[index]
            axes = tuple(swapped(x, step) for x in axes)
            outlines[index] = _Outline(axes, swapped(reduced, step), inputs, output)
            names[index] = step | {old: swapped(new, step) for old, new in names[index].items()}
    return names


def _next_merge(outlines: list[_Outline], only: Pairs | None) -> tuple[str, str, list[int]] | None:
    """Two loops, and the nests that are joined to theirs by results that either indexes."""
    for start, outline in enumerate(outlines):
        for a, b in (pair for axes in outline.axes for pair in pairwise(axes)):
            if only is not None and (a.split("*")[-1], b.split("*")[0]) not in only:
                continue
            tied = [start]
            for own in (outlines[index] for index in tied):
                joined = (own.feeds(x, {a, b}) or x.feeds(own, {a, b}) for x in outlines)
                tied += [index for index, joins in enumerate(joined) if joins and index not in tied]
            if all(outlines[index].can_merge(a, b) for index in tied):
                return a, b, tied
    return None
