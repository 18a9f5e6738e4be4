"""Tensors that land in LDS although no config asks for it.

IREE gives a tensor to the threads by fusing the op that makes it into their loop. Where that fails,
bufferization puts the workgroup's whole tile of it in LDS.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from iree_explorer.ir.nest import Nest, Operand
from iree_explorer.model.work import Work, volume

_UNFUSED = frozenset({"gather", "scatter", "sort", "topk"})  # the ops that aren't vectorised


class Stranded(NamedTuple):
    name: str
    operand: Operand
    extents: Mapping[str, int]
    padded: bool = False  # its rows, against bank conflicts


def stranded(work: Work) -> Iterator[Stranded]:
    """For a kernel without MFMA that has each output in one thread."""
    root, nests = work.root, work.dispatch.group.nests
    if work.config.pipeline == "TileAndFuse" and work.steps > 1:
        yield from _accumulator(work)
    if (
        root.kind == "winograd"
        and root.inputs[0].irregular
        and any(map(work.overhangs, root.loops))
    ):
        tile = root.output._replace(axes=root.loops[-2:])
        yield Stranded("tile of the input", tile, work.tile)
    for nest in nests if len(nests) > 1 else ():
        if nest.kind in _UNFUSED:
            yield from _around(work, nest)


def assembled(work: Work) -> Iterator[Stranded]:
    """An input that the kernel builds by inserting slices can't be tiled, so all of it is held."""
    group = work.dispatch.group
    for name in sorted(group.assembled):
        operand, extents = group.used[name], work.dispatch.sizes.changed({})
        for position, within, *_ in operand.windows:
            extents[position] += extents[within] - 1
            extents[within] = 1
        yield Stranded(name, operand, extents, padded=True)


def _accumulator(work: Work) -> Iterator[Stranded]:
    """What a loop carries from step to step."""
    root, group = work.root, work.dispatch.group
    if root.kind == "softmax":
        covered = work.covered()
        if work.threads > 1 and volume(root.parallel, covered) == 1:
            yield Stranded("accumulator", root.output, covered)
    elif root.more_outputs and root.kind == "generic" and root.output not in group.stores:
        yield Stranded("accumulator", root.output, work.covered(), not work.has_cut_tile)
    elif root.accumulates and not group.updates_in_place and work.waves > 1:
        thread = work.config.lowering_configs[0].thread or ()
        own = {loop: count or 1 for loop, count in zip(root.loops, thread)}
        if any(map(work.overhangs, root.parallel[-1:])):
            yield Stranded("accumulator", root.output, own)


def _around(work: Work, nest: Nest) -> Iterator[Stranded]:
    """What passes between an op that isn't vectorised and the nests that are fused with it."""
    group = work.dispatch.group
    computed = [x for x in nest.inputs if x.name in group.makers]
    extents = work.dispatch.sizes.changed(work.covered())
    if work.config.pipeline == "Distribute":
        yield from (Stranded(x.name, x, extents) for x in computed)
    elif nest.kind == "gather":
        if nest.inputs[0] in computed and nest.output not in group.stores:
            yield Stranded(nest.output.name, nest.output, extents)
    elif nest.kind != "scatter" or nest is not group.root:
        for x in computed:
            if volume(tuple(set(x.axes).intersection(work.root.parallel)), extents) == 1:
                yield Stranded(x.name, x, extents, padded=True)
