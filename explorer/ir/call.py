"""One call of an imported function: which kernels it launches, how often, and at what sizes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.ir.dispatch import Dispatch
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.host import Command, Interpreter, TooLong, Undecided, Value
from iree_explorer.ir.imported import Imported, ImportedKernel

type Sizes = tuple[int, ...] | None  # of a kernel's unknown loops, if all can be worked out


class Transfer(NamedTuple):
    """Fills or copies of one size. The runtime does these itself, so IREE forms no kernel."""

    kind: str
    bytes: int | None
    times: int


class Call(NamedTuple):
    kernels: tuple[ImportedKernel, ...]  # by first launch; one for each set of sizes that it gets
    transfers: tuple[Transfer, ...] = ()
    weight_bytes: int = 0
    undecided: type[Undecided] | None = None  # if set, each place that launches is counted once

    @property
    def sized(self) -> bool:
        return all(x.sized for x in self.kernels) and all(
            x.bytes is not None for x in self.transfers
        )


@lru_cache(maxsize=64)
def call_of(
    imported: Imported, functions: tuple[tuple[str, tuple[Value, ...]], ...], assumed: int | None
) -> Call:
    """Each function is called once with its arguments. With none, each kernel is launched once.

    A loop whose size doesn't follow from the arguments has the size `assumed`, if that is given.
    """
    commands, weights, undecided = Counter[Command](), 0, None
    for name, arguments in functions:
        try:
            host = _run(imported, name, arguments)
        except Undecided as cause:
            host, undecided = _run(imported, name, arguments, once=True), type(cause)
        commands += host.commands
        weights = max(weights, sum(imported.routines[x].weight_bytes for x in host.called))
    if not functions:
        commands.update(Command("launch", x.name, ()) for x in imported.kernels)
    transfers = (
        Transfer(kind, _count(values[0], None), times)
        for (kind, _, values), times in commands.items()
        if kind != "launch" and values[0] != 0
    )
    return Call(_kernels(imported, commands, assumed), tuple(transfers), weights, undecided)


def _run(
    imported: Imported, name: str, arguments: Sequence[Value], once: bool = False
) -> Interpreter:
    host = Interpreter(imported.routines, once)
    try:
        host.call(name, arguments)
    except InputError as error:
        raise InputError(f"{name} can't take these inputs: {error}.") from None
    except TooLong:
        if not once:
            raise
    return host


def _kernels(
    imported: Imported, commands: Counter[Command], assumed: int | None
) -> tuple[ImportedKernel, ...]:
    by_name = {kernel.name: kernel for kernel in imported.kernels}
    launches = Counter[tuple[str, Sizes]]()
    for (_, name, values), times in commands.items():
        if name in by_name:
            launches[name, _sizes(by_name[name], values, assumed)] += times
    return tuple(at_sizes(by_name[name], sizes, n) for (name, sizes), n in launches.items())


def _sizes(kernel: ImportedKernel, passed: Sequence[Value], assumed: int | None) -> Sizes:
    dispatch = kernel.dispatch
    if not (dispatch and kernel.sizing):
        return ()
    blocks = {x.loop: dispatch.sizes[x.block] for x in dispatch.dynamic if x.block}
    found = [
        _count(value, assumed and ceil_div(assumed, blocks.get(loop, 1)))
        for loop, value in zip(dispatch.unknown, Interpreter().run(kernel.sizing, passed))
    ]
    return None if None in found else tuple(size or 1 for size in found)


def _count(value: Value, otherwise: int | None) -> int | None:
    return value if isinstance(value, int) and value >= 0 else otherwise


def at_sizes(kernel: ImportedKernel, sizes: Iterable[int] | None, launches: int) -> ImportedKernel:
    dispatch = kernel.dispatch
    if dispatch and sizes:
        changed = dispatch.sizes.changed(dict(zip(dispatch.unknown, sizes)))
        dispatch = dispatch._replace(sizes=changed)
    sized = sizes is not None or not (dispatch and dispatch.unknown)
    return kernel._replace(dispatch=dispatch, launches=launches, sized=sized)


def flops_of(dispatch: Dispatch) -> int:
    """Of its main op."""
    root = dispatch.group.root

    def size(loops: Iterable[str]) -> int:
        return prod([dispatch.sizes[loop] for loop in loops])

    if root.kind == "attention":
        batch, m, n, k1, k2 = map(size, root.attention_roles)
        return 2 * batch * m * k2 * (k1 + n)
    if root.kind == "horizontal":
        return 2 * size(root.loops) * (1 + len(root.more_outputs)) * dispatch.splits
    multiplies = root.kind in ("contraction", "scaled", "data_tiled", "convolution")
    return (1 + multiplies) * size(root.loops) * dispatch.splits
