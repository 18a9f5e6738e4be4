"""One name for each loop and each tensor of a dispatch, across its nests."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from iree_explorer.ir.nest import Nest, Operand, Window
from iree_explorer.toolchain.importing.ops import NotPorted, Read

Place = tuple[int, str]  # a nest's index, and one of its numbered loops

_INPUT_NAMES = {
    "contraction": ("A", "B"),
    "scaled": ("A", "B", "A scales", "B scales"),
    "convolution": ("image", "filter"),
    "attention": ("Q", "K", "V", "mask"),
}


def named(reads: Sequence[Read], root: Read) -> tuple[list[Nest], dict[str, int | None]]:
    """The nests, and the size of each loop."""
    loops = _loop_names(reads, root)
    tensors: dict[Any, str] = dict(zip(root.inputs, _INPUT_NAMES.get(root.nest.kind, ())))
    sizes: dict[str, int | None] = {}
    nests = []
    for index, read in enumerate(reads):
        names = {loop: loops[index, loop] for loop in read.nest.loops}
        for loop, size in read.sizes.items():
            if sizes.setdefault(names[loop], size) != size:
                raise NotPorted("its ops disagree on the size of a loop")
        operands = [
            _renamed(x, tensors.setdefault(value, f"tensor {len(tensors)}"), names)
            for x, value in zip(read.nest.operands, read.inputs + read.outputs)
        ]
        count = len(read.inputs)
        nests.append(
            replace(
                read.nest,
                loops=tuple(names.values()),
                inputs=tuple(operands[:count]),
                output=operands[count],
                more_outputs=tuple(operands[count + 1 :]),
                scanned=names.get(read.nest.scanned or ""),
            )
        )
    return nests, sizes


def _renamed(operand: Operand, name: str, loops: dict[str, str]) -> Operand:
    windows = tuple(Window(loops[a], loops[b], *rest) for a, b, *rest in operand.windows)
    return operand._replace(name=name, axes=tuple(loops[x] for x in operand.axes), windows=windows)


def _loop_names(reads: Sequence[Read], root: Read) -> dict[Place, str]:
    here, own = reads.index(root), _root_names(root.nest)
    names: dict[Place, str] = {}
    classes = sorted(_tied_loops(reads), key=lambda tied: all(i != here for i, _ in tied))
    for number, tied in enumerate(classes):
        if len({index for index, _ in tied}) < len(tied):
            raise NotPorted("its ops tie two loops of one op together")
        # A loop that is tied to none of the root's may still run beside one of its reductions.
        taken = {name for (i, _), name in names.items() if any(i == j for j, _ in tied)}
        size = next(reads[index].sizes[loop] for index, loop in tied)
        beside = [own[x] for x in root.nest.reduced if root.sizes[x] == size]
        options = [own[loop] for index, loop in tied if index == here]
        options += [name for name in beside if name not in taken]
        names |= dict.fromkeys(tied, options[0] if options else f"e{number}")
    return names


def _tied_loops(reads: Sequence[Read]) -> list[set[Place]]:
    """Loops are one where they index the same axis of a result. Upstream: IterationDimTracker."""
    classes = {(i, x): {(i, x)} for i, read in enumerate(reads) for x in read.nest.loops}
    made: dict[Any, list[Place]] = {}
    for index, read in enumerate(reads):
        for operand, value in zip(read.nest.operands, read.inputs):
            if value in made and not operand.regular:
                if any(each.nest.reduced and each.nest.kind != "convolution" for each in reads):
                    raise NotPorted("a reduction's kernel indexes a fused result irregularly")
                continue
            for place, loop in zip(made.get(value, ()), operand.axes):
                joined = classes[place] | classes[index, loop]
                classes |= dict.fromkeys(joined, joined)
        for operand, value in zip(read.nest.operands[len(read.inputs) :], read.outputs):
            made[value] = [(index, loop) for loop in operand.axes]
    return list({id(tied): tied for tied in classes.values()}.values())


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
