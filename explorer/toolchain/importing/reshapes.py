"""Reshapes inside a kernel, which hide that one op reads the result of another."""

from collections.abc import Iterator, Sequence
from typing import Any

from iree_explorer.lowering.rewrites import renamed
from iree_explorer.toolchain.importing.values import Extent, Read, maker

RESHAPES = EXPAND, COLLAPSE = "tensor.expand_shape", "tensor.collapse_shape"


def before_reshapes(value: Any) -> Any:
    while op := maker(value, *RESHAPES):
        value = op.operands[0]
    return value


def with_expanded_gathers(reads: Sequence[Read], root: Read) -> Iterator[Read]:
    """A gather whose result is only expanded takes the finer loops, as if it made that itself."""
    for read in reads:
        users = [use.owner for use in read.outputs[0].uses]
        expanded = read.nest.kind == "gather" and [x.name for x in users] == [EXPAND]
        yield _expanded(read, users[0]) if expanded and read is not root else read


def _expanded(read: Read, expand: Any) -> Read:
    [result] = expand.results
    groups = [[x.value for x in group] for group in expand.attributes["reassociation"]]
    finer = {x: tuple(f"d{axis}" for axis in axes) for x, axes in zip(read.nest.loops, groups)}
    extents = {f"d{axis}": Extent(result, axis) for axes in groups for axis in axes}
    return read._replace(nest=renamed(read.nest, finer), extents=extents, outputs=[result])


def reshaped_results(reads: Sequence[Read]) -> Iterator[Any]:
    """Each result that reaches another op through a reshape, and the value that this op reads."""
    made = {value for read in reads for value in read.outputs}
    for value in (x for read in reads for x in read.inputs if x not in made):
        if (source := before_reshapes(value)) in made:
            yield from (source, value)
