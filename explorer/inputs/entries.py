"""A workload: problems with their tags and repeat counts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from iree_explorer.ir.op import Op
from iree_explorer.present.markup.blocks import Block, Grid, Note, Title
from iree_explorer.support.result import Displayable
from iree_explorer.support.words import counted

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")  # an export puts ' before such a tag

_SHOWN = 20


class BadRow(NamedTuple):
    where: str
    cause: str

    def __str__(self) -> str:
        return f"{self.where}: {self.cause}"


class Entry(NamedTuple):
    """`str` of it is one line of a shape list."""

    op: Op
    tag: str = ""
    repeats: int = 1

    def __str__(self) -> str:
        import json

        repeats = f" count={self.repeats}" if self.repeats > 1 else ""
        tag = f" tag={json.dumps(self.tag, ensure_ascii=False)}" if self.tag else ""
        return f"{self.op}{repeats}{tag}"


@dataclass(frozen=True, repr=False)
class Workload(Displayable):
    """Iterating gives the entries. `sweep` takes it, and shows its bad rows and notes."""

    name: str
    entries: Sequence[Entry]
    bad_rows: Sequence[BadRow] = ()
    notes: Sequence[str] = ()  # what had to be assumed or left out
    target: str | None = None  # if the file names just one
    flags: str | None = None

    def __len__(self) -> int:
        return len(self.entries)

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.entries)

    def remarks(self, most: int = _SHOWN) -> Iterator[Note]:
        for row in self.bad_rows[:most]:
            yield Note("error", f"{self.name}, {row}")
        if (more := len(self.bad_rows) - most) > 0:
            yield Note("error", f"{self.name} has {counted(more, 'more bad row')}.")
        yield from (Note("info", note) for note in self.notes)

    def blocks(self) -> Iterator[Block]:
        yield Title(self.name, counted(len(self), "problem"))
        rows = [(str(op), tag, f"{repeats:,}") for op, tag, repeats in self.entries[:_SHOWN]]
        yield Grid(("Problem", "Tag", "Count"), rows)
        yield from self.remarks()
