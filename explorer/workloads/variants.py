"""One problem at other sizes."""

from collections.abc import Iterable

from iree_explorer.ir.arithmetic import power_of_two_above
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.fields import MAX_SIZE
from iree_explorer.ir.op import Op


def range_around(size: int) -> str:
    """A range of a few hundred values that reaches `size`: all of them, if it is small."""
    if size <= 512:
        return "1..512"
    end = power_of_two_above(size)
    return f"{end // 128}..{min(2 * end, MAX_SIZE)}:{end // 128}"


def resized_each(op: Op, size: str, values: Iterable[int]) -> tuple[Op, ...]:
    """The op at each value that its other fields allow. It is an error if they allow none."""
    ops, errors = [], []
    for value in values:
        try:
            ops.append(op.resized(size, value))
        except InputError as error:
            errors.append(error)
    if not ops:
        raise errors[0]
    return tuple(ops)
