"""A workload: problems with their tags and repeat counts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
lazy import json

from iree_explorer.ir.program import Problem, Program
from iree_explorer.support.result import Note, Result
from iree_explorer.support.words import counted

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")  # an export puts ' before such a tag

SETTINGS = ("target", "gpu", "flags", "patches")  # what a file may say beside its problems

_SHOWN = 20


class BadRow(NamedTuple):
    where: str
    cause: str

    def __str__(self) -> str:
        return f"{self.where}: {self.cause}"


class Entry(NamedTuple):
    """`str` of it is one line of a shape list."""

    op: Problem
    tag: str = ""
    repeats: int = 1

    def __str__(self) -> str:
        repeats = f" count={self.repeats}" if self.repeats > 1 else ""
        tag = f" tag={json.dumps(self.tag, ensure_ascii=False)}" if self.tag else ""
        return f"{self.op}{repeats}{tag}"


@dataclass(frozen=True, repr=False)
class Workload(Result):
    """Iterating gives the entries. `sweep` takes it, and shows its bad rows and notes."""

    name: str
    entries: Sequence[Entry]
    bad_rows: Sequence[BadRow] = ()
    notes: Sequence[str] = ()  # what had to be assumed or left out
    settings: Mapping[str, frozenset[str]] = frozendict()  # the values in each of SETTINGS' columns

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

    @cached_property
    def programs(self) -> list[Program]:
        return [entry.op for entry in self.entries if isinstance(entry.op, Program)]
