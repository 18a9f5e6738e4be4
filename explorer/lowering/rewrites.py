"""Rewrites of loop nests that depend on structure alone."""

from collections.abc import Container, Mapping
from dataclasses import replace
from itertools import chain

from iree_explorer.ir.dtypes import is_integer
from iree_explorer.ir.nest import Loops, Nest, Operand
from iree_explorer.ir.trace import Rule, Trace

UNIT_LOOPS = Rule(
    "lowering.unit-loops",
    "FoldUnitExtentDimsPass",
    "noted",
    "Loops of size 1 are dropped: {loops}.",
)


def unit_loops(sizes: Mapping[str, int], trace: Trace, keep: Container[str | None] = ()) -> Loops:
    loops = tuple([loop for loop, size in sizes.items() if size == 1 and loop not in keep])
    if loops:
        trace(UNIT_LOOPS, loops=loops)
    return loops


def swapped(axes: Loops, names: Mapping[str, Loops]) -> Loops:
    return tuple([new for axis in axes for new in names.get(axis, (axis,))])


def renamed(nest: Nest, names: Mapping[str, Loops]) -> Nest:
    """The nest with some loops replaced, each by any number of others."""
    if names.keys().isdisjoint(chain(nest.loops, *[x.axes for x in nest.operands])):
        return nest

    def reindexed(operand: Operand) -> Operand:
        return Operand(operand.name, operand.dtype, swapped(operand.axes, names), *operand[3:])

    return replace(
        nest,
        loops=swapped(nest.loops, names),
        inputs=tuple(map(reindexed, nest.inputs)),
        output=reindexed(nest.output),
        more_outputs=tuple(map(reindexed, nest.more_outputs)),
        sequential=swapped(nest.sequential, names),
        lookups=tuple(map(reindexed, nest.lookups)),
        start=nest.start and reindexed(nest.start),
    )


def without(nest: Nest, loops: Loops) -> Nest:
    """The nest less some loops. One that loses its reduction is elementwise."""
    if not loops:
        return nest
    smaller = renamed(nest, dict.fromkeys(loops, ()))
    if smaller.reduced or not nest.reduced:
        return smaller
    start = (smaller.output._replace(name="init"),) if nest.accumulates else ()
    # A product is still added to its start, unless that is an integer's zero.
    adds = nest.kind in ("contraction", "convolution") and (
        start or not is_integer(nest.output.dtype)
    )
    inputs, cost = smaller.inputs + start, nest.cost + bool(adds)
    return replace(smaller, kind="generic", inputs=inputs, accumulates=False, cost=cost)


def fused(producer: Nest, consumer: Nest) -> Nest:
    """Two elementwise nests as one. Upstream: ElementwiseOpFusionPass."""
    inputs: dict[str, Operand] = {}
    for operand in consumer.inputs:
        inlined = producer.inputs if operand.name == producer.output.name else (operand,)
        inputs.update((x.name, x) for x in inlined)
    return replace(consumer, inputs=tuple(inputs.values()), cost=producer.cost + consumer.cost)


def reordered(nest: Nest) -> Nest:
    """Reductions go innermost; an elementwise nest follows its inputs, if they agree.

    Upstream: TransposeGenericOpsPass and ElementwiseOpInterchangePattern.
    """
    loops = nest.loops
    if nest.reduced:
        loops = nest.parallel + nest.reduced
    elif len({x.axes for x in nest.inputs}) == 1 and all(map(nest.spans, nest.inputs)):
        loops = nest.inputs[0].axes
    return nest if loops == nest.loops else replace(nest, loops=loops)
