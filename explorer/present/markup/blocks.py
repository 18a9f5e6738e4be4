"""The few shapes that a result is shown in. All strings are plain text."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from iree_explorer.ir.trace import Step
from iree_explorer.support.result import Note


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


class Headlines(NamedTuple):
    """The few figures to read first, each as a value and what it is."""

    figures: Sequence[tuple[str, str]]


class Heading(NamedTuple):
    text: str


class Caption(NamedTuple):
    text: str


class Bullets(NamedTuple):
    items: Sequence[str]


class Steps(NamedTuple):
    heading: str
    steps: Sequence[Step]


class Code(NamedTuple):
    heading: str
    text: str


class Amount(str):
    """Text that stands for a number: a grid sorts by `value`, and draws `share` as a bar."""

    value: float
    share: float | None

    def __new__(cls, text: str, value: float, share: float | None = None) -> Self:
        self = super().__new__(cls, text)
        self.value, self.share = value, share
        return self


class Swatched(str):
    """Text that a browser shows after a dot of colour."""

    colour: str

    def __new__(cls, text: str, colour: str) -> Self:
        self = super().__new__(cls, text)
        self.colour = colour
        return self


class Grid(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    picks: Sequence[str] = ()  # for each row, what a click on it tells the panel


class Side(NamedTuple):
    """How a kernel cuts one side of a tensor."""

    name: str
    size: int
    tile: int
    tiles: int
    waves: int  # in a tile
    piece: int  # what one instruction or one thread covers


class Picture(NamedTuple):
    """A tensor cut into tiles, and a tile cut into waves and pieces."""

    rows: Side
    columns: Side
    tensor: str
    piece: str
    colour: str


type Block = (Title | Heading | Caption | Note | Bullets | Steps | Code) | (
    Headlines | Facts | Bars | Grid | Picture
)
