"""One problem at other sizes."""

from iree_explorer.ir.arithmetic import power_of_two_above
from iree_explorer.ir.fields import MAX_SIZE


def range_around(size: int) -> str:
    """A range of a few hundred values that reaches `size`: all of them, if it is small."""
    if size <= 512:
        return "1..512"
    end = power_of_two_above(size)
    return f"{end // 128}..{min(2 * end, MAX_SIZE)}:{end // 128}"
