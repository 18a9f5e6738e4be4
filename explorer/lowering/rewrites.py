"""Rewrites of loop nests that depend on structure alone."""

from collections.abc import Container, Mapping
from dataclasses import replace

from iree_explorer.ir.nest import Loops, Nest, Operand
from iree_explorer.ir.trace import Rule

UNIT_LOOPS = Rule(
    "lowering.unit-loops",
    "FoldUnitExtentDimsPass",
    "noted",
    "Loops of size 1 are dropped: {loops}.",
)


def unit_loops(sizes: Mapping[str, int]) -> Loops:
    return tuple([loop for loop, size in sizes.items() if size == 1])


def without(nest: Nest, loops: Container[str]) -> Nest:
    """The nest less some loops. A contraction that loses its reduction is elementwise."""

    def kept(axes: Loops) -> Loops:
        return tuple(axis for axis in axes if axis not in loops)

    def trimmed(operand: Operand) -> Operand:
        return operand._replace(axes=kept(operand.axes))

    smaller = replace(
        nest,
        loops=kept(nest.loops),
        inputs=tuple(map(trimmed, nest.inputs)),
        output=trimmed(nest.output),
    )
    if smaller.reduced or not nest.reduced:
        return smaller
    start = (smaller.output._replace(name="init"),) if nest.accumulates else ()
    return replace(smaller, kind="generic", inputs=smaller.inputs + start, accumulates=False)


def fused(producer: Nest, consumer: Nest) -> Nest:
    """Two elementwise nests as one. Upstream: ElementwiseOpFusionPass."""
    inputs: dict[str, Operand] = {}
    for operand in consumer.inputs:
        inlined = producer.inputs if operand.name == producer.output.name else (operand,)
        inputs.update((x.name, x) for x in inlined)
    return replace(consumer, inputs=tuple(inputs.values()), cost=producer.cost + consumer.cost)
