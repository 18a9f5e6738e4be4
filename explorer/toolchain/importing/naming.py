"""One name for each loop and each tensor of a dispatch, across its nests."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from iree_explorer.ir.nest import LINALG, Nest, Operand, Window
from iree_explorer.toolchain.importing.reshapes import before_reshapes
from iree_explorer.toolchain.importing.values import LOADS, Extent, NotPorted, Read, maker

Place = tuple[int, str]  # a nest's index, and one of its numbered loops

_INPUT_NAMES = {
    "contraction": ("A", "B"),
    "scaled": ("A", "B", "A scales", "B scales"),
    "horizontal": ("A", "B"),
    "data_tiled": ("A", "B"),
    "convolution": ("image", "filter"),
    "attention": ("Q", "K", "V", "mask"),
}


def named(reads: Sequence[Read], root: Read) -> tuple[list[Nest], dict[str, Extent]]:
    """The nests, and where each loop has its size from."""
    loops = _loop_names(reads, root)
    tensors: dict[Any, str] = dict(zip(root.inputs, _INPUT_NAMES.get(root.nest.kind, ())))
    extents: dict[str, Extent] = {}
    nests = []
    for index, read in enumerate(reads):
        names = {loop: loops[index, loop] for loop in read.nest.loops}
        for loop, extent in read.extents.items():
            if extents.setdefault(names[loop], extent).size != extent.size:
                raise NotPorted("its ops disagree on the size of a loop")
        nests.append(_renamed(read, names, tensors))
    return nests, extents


def _renamed(read: Read, loops: dict[str, str], tensors: dict[Any, str]) -> Nest:
    """A value that has no name in `tensors` yet gets one there."""

    def renamed(operand: Operand, value: Any) -> Operand:
        if value not in tensors and maker(source := before_reshapes(value), *LOADS):
            value = source
        return operand._replace(
            name=tensors.setdefault(value, f"tensor {len(tensors)}"),
            axes=tuple(loops[x] for x in operand.axes),
            windows=tuple(Window(loops[a], loops[b], *rest) for a, b, *rest in operand.windows),
        )

    nest = read.nest
    inputs = tuple(map(renamed, nest.inputs, read.inputs))
    output, *more_outputs = map(renamed, (nest.output, *nest.more_outputs), read.outputs)
    return replace(
        nest,
        loops=tuple(loops.values()),
        inputs=inputs,
        output=output,
        more_outputs=tuple(more_outputs),
        sequential=tuple(loops[x] for x in nest.sequential),
        start=nest.start and renamed(nest.start, read.init),
        lookups=tuple(map(renamed, nest.lookups, read.lookups)),
    )


def _loop_names(reads: Sequence[Read], root: Read) -> dict[Place, str]:
    here, own = reads.index(root), _root_names(root.nest)
    names: dict[Place, str] = {}
    classes = sorted(_tied_loops(reads), key=lambda tied: all(i != here for i, _ in tied))
    for number, tied in enumerate(classes):
        # A loop that is tied to none of the root's may still run beside one of its reductions.
        taken = {name for (i, _), name in names.items() if any(i == j for j, _ in tied)}
        size = next(reads[index].extents[loop].size for index, loop in tied)
        beside = [own[x] for x in root.nest.reduced if root.extents[x].size == size]
        options = [own[loop] for index, loop in tied if index == here]
        options += [name for name in beside if name not in taken]
        names |= dict.fromkeys(tied, options[0] if options else f"e{number}")
    return names


def _tied_loops(reads: Sequence[Read]) -> list[set[Place]]:
    """Loops are one where they index the same axis of a result. Upstream: IterationDimTracker."""
    classes = {(i, x): {(i, x)} for i, read in enumerate(reads) for x in read.nest.loops}
    made: dict[Any, list[Place]] = {}
    for index, read in enumerate(reads):
        started = [(read.nest.start, read.init)] if read.nest.start else []
        for operand, value in [*zip(read.nest.inputs, read.inputs), *started]:
            if value in made and not operand.regular:
                if read.nest.kind in LINALG and any(map(_may_reduce_across_lanes, reads)):
                    raise NotPorted("a reduction's kernel indexes a fused result irregularly")
                continue
            for place, loop in zip(made.get(value, ()), operand.axes):
                joined = classes[place] | classes[index, loop]
                if len({i for i, _ in joined}) == len(joined):
                    classes |= dict.fromkeys(joined, joined)
                elif any(map(_may_reduce_across_lanes, reads)):
                    raise NotPorted("a reduction's kernel ties two loops of one op together")
        for operand, value in zip(read.nest.operands[len(read.inputs) :], read.outputs):
            if operand.regular:
                made[value] = [(index, loop) for loop in operand.axes]
    return list({id(tied): tied for tied in classes.values()}.values())


def _may_reduce_across_lanes(read: Read) -> bool:
    return bool(read.nest.reduced) and read.nest.kind not in ("convolution", "attention")


def _root_names(nest: Nest) -> dict[str, str]:
    roles: dict[str, Sequence[str]] = {}
    if nest.kind == "attention":
        roles = dict(zip(("batch", "q_len", "v_dim", "head_dim", "kv_len"), nest.attention_roles))
    elif nest.kind in _INPUT_NAMES:
        roles = nest.roles._asdict()
        windows = nest.inputs[0].windows
        roles |= {"out": [x.position for x in windows], "window": [x.within for x in windows]}
    names = {loop: loop for loop in nest.loops}
    for role, loops in roles.items():
        names |= {x: role + str(i) * (len(loops) > 1) for i, x in enumerate(loops)}
    return names
