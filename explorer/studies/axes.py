"""One problem at other sizes and types."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from math import prod
from typing import NamedTuple, cast

from iree_explorer.inputs.lines import check_count, size_range
from iree_explorer.ir.arithmetic import power_of_two_above
from iree_explorer.ir.errors import InputError, shorten, unknown
from iree_explorer.ir.fields import MAX_SIZE, Size
from iree_explorer.ir.op import Op
from iree_explorer.ir.program import Problem, Program

type Point = tuple[int, ...]  # a value for each axis


class Axis(NamedTuple):
    """Sizes that move together over some values: `m=1..512`, or `m=n=k=128..8192:128`."""

    sizes: tuple[str, ...]
    values: Sequence[int]

    @classmethod
    def parse(cls, text: str) -> Axis:
        *sizes, values = "".join(text.lower().split()).split("=")
        if not (sizes and all(sizes) and values):
            raise InputError(f"An axis is written m=1..512 or m=n=k=64..512, not {shorten(text)}.")
        listed = size_range(sizes[0], values, Size(least=0))
        return cls(tuple(sizes), listed if isinstance(listed, range) else sorted(set(listed)))

    @property
    def name(self) -> str:
        return "=".join(self.sizes)

    def every(self, stride: int) -> Axis:
        """Both ends stay."""
        return Axis(self.sizes, [*self.values[:-1:stride], self.values[-1]])

    def __str__(self) -> str:
        values = self.values
        first, last, step = values[0], values[-1], values[min(1, len(values) - 1)] - values[0]
        if len(values) > 2 and list(values) == list(range(first, last + 1, step)):
            return f"{self.name}={first}..{last}{f':{step}' * (step > 1)}"
        return f"{self.name}={','.join(map(str, values))}"


def parse_axes(texts: Sequence[str]) -> list[Axis]:
    if len(texts) > 2:
        raise InputError(f"A study has up to two axes, not {len(texts)}.")
    return [Axis.parse(text) for text in texts]


def swept[P: Problem](op: P, axes: Sequence[Axis]) -> Iterator[P]:
    """The op at each point that its other fields allow. It is an error if they allow none."""
    names = [size for axis in axes for size in axis.sizes]
    for name in names:
        if isinstance(op, Op) and name not in op.sizes:
            raise unknown(f"size of {op.name}", name, op.sizes)
        if names.count(name) > 1:
            raise InputError(f"{name} is on the axes twice.")
    check_count(prod(len(axis.values) for axis in axes))
    points = product(*(axis.values for axis in axes))
    found = False
    for _, other in placed(op, axes, points):
        found = True
        yield other
    if not found:
        op.with_sizes({size: axis.values[0] for axis in axes for size in axis.sizes})  # says why


def placed[P: Problem](
    op: P, axes: Sequence[Axis], points: Iterable[Point]
) -> Iterator[tuple[Point, P]]:
    for point in points:
        sizes = {size: value for axis, value in zip(axes, point) for size in axis.sizes}
        try:
            other = cast(P, op.with_sizes(sizes))
        except InputError:
            continue
        yield point, other


def typed(op: Op, dtypes: Sequence[str]) -> list[Op]:
    return [op.changed(dtype=dtype) for dtype in dtypes] or [op]


def sweep_axis(op: Problem, name: str) -> str:
    """A few hundred values that reach the op's own."""
    return f"{name}={range_around(op.sizes[name.partition('=')[0]])}"


def map_axis(op: Problem, name: str) -> str:
    """Powers of two, and the sizes halfway between them, to past the op's own."""
    end = min(max(4 * op.sizes[name], 4096), 2**30)
    return f"{name}=1..{end}:x2,3..{end}:x2"


def main_sizes(op: Problem) -> list[str]:
    """The op's sizes, those that people sweep first coming first."""
    if isinstance(op, Program):
        return list(op.sizes)
    return list(dict.fromkeys([op.main_size, *op.roundable, *op.sizes]))


def ties(op: Problem) -> list[str]:
    """Sizes that people sweep together."""
    known = ("m=n=k", "m=n", "n=k", "q_len=kv_len", "h=w", "c=f", "kh=kw", "d0=d1")
    return [tie for tie in known if set(tie.split("=")) <= op.sizes.keys()]


def range_around(size: int) -> str:
    """A range of a few hundred values that reaches `size`: all of them, if it is small."""
    if size <= 512:
        return "1..512"
    end = power_of_two_above(size)
    return f"{end // 128}..{min(2 * end, MAX_SIZE)}:{end // 128}"
