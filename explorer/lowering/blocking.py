"""Splitting a dynamic size that has a known divisor into an unknown number of whole blocks."""

from dataclasses import replace
from functools import lru_cache

from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.ir.dispatch import Dispatch, DynamicLoop, Group
from iree_explorer.ir.nest import LINALG
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.lowering.rewrites import renamed, swapped

BLOCKED = Rule(
    "lowering.blocked",
    "BlockDynamicDimensionsPass",
    "noted",
    "{loop} is a multiple of {multiple}, so it becomes an unknown number of blocks of that size.",
)


def blocked(dispatch: Dispatch, trace: Trace) -> Dispatch:
    """The dispatch with each dynamic loop in blocks of its `multiple`, where IREE does that."""
    for known in dispatch.dynamic:
        divisible = known.multiple > 1 and known.sizes_results
        if known.block or (divisible and _can_block(dispatch.group, known.loop)):
            trace(BLOCKED, loop=known.loop, multiple=known.multiple)
            dispatch = _in_blocks(dispatch, known)
    return dispatch


def _can_block(group: Group, loop: str) -> bool:
    """Blocking starts at a parallel loop of a contraction or an elementwise nest, and spreads."""
    starts = (
        x for x in group.nests if x.kind == "contraction" or (x.kind in LINALG and not x.reduced)
    )
    if group.updates_in_place or group.root.layout:
        return False
    if group.root.kind == "attention" and _is_gathered(group, loop):
        return True
    return any(loop in nest.parallel for nest in starts)


def _is_gathered(group: Group, loop: str) -> bool:
    return any(nest.kind == "gather" and loop in nest.loops for nest in group.nests)


def _in_blocks(dispatch: Dispatch, known: DynamicLoop) -> Dispatch:
    group, outer, inner = dispatch.group, known.loop, known.block
    if inner is None:
        name = outer.replace("*", " by ")
        outer, inner = f"{name} blocks", f"{name} in block"
        group = _split(group, known.loop, outer, inner)
    blocks = ceil_div(dispatch.size_of(known), known.multiple)
    split = known._replace(loop=outer, block=inner)
    return dispatch._replace(
        group=group,
        sizes=dispatch.sizes.changed({outer: blocks, inner: known.multiple}),
        unknown=swapped(dispatch.unknown, {known.loop: (outer,)}),
        dynamic=tuple(split if x == known else x for x in dispatch.dynamic),
    )


@lru_cache(maxsize=512)
def _split(group: Group, loop: str, outer: str, inner: str) -> Group:
    nests = tuple(renamed(nest, {loop: (outer, inner)}) for nest in group.nests)
    reshapes = group.reshapes or _is_gathered(group, loop) or _shares_a_load(group, loop)
    return replace(group, nests=nests, reshapes=reshapes)


def _shares_a_load(group: Group, loop: str) -> bool:
    """The reshape into blocks folds into a tensor's load only if just one nest reads it."""
    read = [x.name for nest in group.nests for x in nest.inputs if loop in x.axes]
    return any(read.count(x.name) > 1 for x in group.loads)
