"""The axes of the page's sweep and map: their defaults, and reading what is typed for one."""

from bisect import bisect_left
from collections.abc import Iterator

import iree_explorer as ix
from iree_explorer.inputs import comma_notes
from iree_explorer.ir import Problem, power_of_two_above
from iree_explorer.studies import Axis, main_sizes, map_axis, sweep_axis, ties
from iree_explorer.support import counted

_MOST_LISTED = 12


def free_sizes(op: Problem) -> list[str]:
    """Those that can vary alone, which a depthwise convolution's channels can't."""
    return [name for name in main_sizes(op) if _varies(op, name)]


def _varies(op: Problem, name: str) -> bool:
    try:
        op.with_sizes({name: 2 * power_of_two_above(op.sizes[name] or 1)})
    except ix.InputError:
        return False
    return True


def sweepable(op: Problem) -> list[str]:
    """Each size, and each set of them that people sweep together."""
    return main_sizes(op) + ties(op) + ["c=f=groups"] * (op.sizes.get("groups", 1) > 1)


def around(op: Problem, name: str) -> str:
    """The default sweep over that size. A whole model is slow to predict, and gets fewer points."""
    if op.sizes.get(name) == 0:  # a padding
        return f"{name}=0..16"
    return (sweep_axis if isinstance(op, ix.Op) else map_axis)(op, name)


def default_sweep(op: Problem) -> tuple[str, ...]:
    """One kernel of a model has none: at other sizes, the model may not launch it."""
    return tuple(around(op, name) for name in _in_order(op)[:1])


def _in_order(op: Problem) -> list[str]:
    if isinstance(op, ix.Program) and op.only:
        return []
    return list(dict.fromkeys(free_sizes(op) + main_sizes(op)))


def default_map(op: Problem) -> tuple[str, ...]:
    names = _in_order(op)[:2]
    return tuple(map_axis(op, name) for name in names if len(names) == 2)


def name_of(axis: str) -> str:
    return axis.rpartition("=")[0]


def as_axis(name: str, typed: str) -> str:
    """A range may name its own sizes, as `n=1..64` does. They take the place of `name`."""
    text = "".join(typed.lower().split())
    return text if "=" in text else f"{name}={text}"


def reaches(axis: str, op: Problem) -> bool:
    sizes, values = Axis.parse(axis)
    return values[0] <= op.sizes[sizes[0]] <= values[-1]


def through(axis: str, op: Problem) -> str:
    """The axis with the problem's own size among its values, if it would step over that."""
    sizes, values = Axis.parse(axis)
    size, *others = {op.sizes[name] for name in sizes}
    if others or not reaches(axis, op) or values[bisect_left(values, size)] == size:
        return axis
    return f"{axis},{size}"


def reading(axis: str) -> Iterator[str]:
    """How a typed axis was read, in sentences."""
    sizes, values = Axis.parse(axis)
    few = len(values) <= _MOST_LISTED
    shown = ", ".join(map(str, values)) if few else f"from {values[0]} to {values[-1]}"
    whose = " and ".join(sizes) + " together" * (len(sizes) > 1)
    yield f"{counted(len(values), 'value')} of {whose}: {shown}."
    yield from comma_notes(axis)
