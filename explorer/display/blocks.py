"""The few shapes that a result is shown in. All strings are plain text."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from iree_explorer.ir.trace import Step


class Title(NamedTuple):
    text: str
    detail: str = ""


class Facts(NamedTuple):
    """Labelled values that share a source: ported, estimated, compiled or measured."""

    heading: str
    source: str
    rows: Sequence[tuple[str, str]]


class Bars(NamedTuple):
    """Labelled amounts, each with its value in words."""

    heading: str
    rows: Sequence[tuple[str, float, str]]


class Note(NamedTuple):
    level: Literal["good", "info", "warning", "error"]
    text: str


class Steps(NamedTuple):
    heading: str
    steps: Sequence[Step]


class Code(NamedTuple):
    heading: str
    text: str


class Grid(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


Block = Title | Facts | Bars | Note | Steps | Code | Grid


def duration(microseconds: float) -> str:
    """Three significant digits in the unit that suits."""
    for unit, scale in (("s", 1e6), ("ms", 1e3), ("µs", 1.0)):  # noqa: B007
        if microseconds >= scale:
            break
    return f"{significant(microseconds / scale)} {unit}"


def significant(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
