"""A sweep: one row for each problem."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple, Self, Unpack

lazy import pandas

from iree_explorer.inputs.commands import GivenFlags
from iree_explorer.inputs.entries import Workload
from iree_explorer.inputs.sources import Problems
from iree_explorer.ir.errors import unknown
from iree_explorer.ir.op import Op
from iree_explorer.ir.program import Program
from iree_explorer.predict.dispatches import as_rows
from iree_explorer.predict.rows import LABELS, SOURCES, Row, Schema, rows_of
from iree_explorer.predict.setup import GivenTarget, Settings, Setup, settled
from iree_explorer.support.bulk import in_bulk
from iree_explorer.support.progress import progress
from iree_explorer.support.result import Note, Result
from iree_explorer.support.words import counted
from iree_explorer.targets.known import Target


class Regime(NamedTuple):
    """Consecutive rows for which IREE makes one choice."""

    start: int
    rows: Sequence[Row]


@dataclass(frozen=True, repr=False)
class Table(Result):
    """`table["latency_us"]` is a column; iterating gives rows. A missing value is None."""

    rows: Sequence[Row]
    setup: Setup
    remarks: tuple[Note, ...] = ()  # on the input: its bad rows, and what was assumed

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    @property
    def target(self) -> Target:
        return self.setup.target

    @property
    def flags(self) -> tuple[str, ...]:
        return self.setup.flags

    @cached_property
    def schema(self) -> Schema:
        return Schema.of(self.rows, self.setup)

    @property
    def varied(self) -> tuple[str, ...]:
        return self.schema.varied

    @cached_property
    def axes(self) -> tuple[str, ...]:
        """Those that vary on their own: one that always equals an earlier one doesn't."""
        columns: dict[tuple[int, ...], str] = {}
        for name in self.varied:
            columns.setdefault(tuple(self[name]), name)
        return tuple(columns.values())

    @property
    def columns(self) -> tuple[str, ...]:
        return self.schema.columns

    def __getitem__(self, column: str) -> list[Any]:
        if column in SOURCES:
            return list(map(attrgetter(column), self.rows))
        named = column in ("problem", *self.schema.settings, *LABELS)
        if not (named or any(column in row.op.sizes for row in self.rows)):
            raise KeyError(str(unknown("column", column, self.columns)))
        return list(map(self.schema.reader(column), self.rows))

    def to_pandas(self) -> Any:
        """It needs pandas, which is not installed with the explorer."""
        return pandas.DataFrame({name: self[name] for name in self.columns}).convert_dtypes()

    @property
    def total_us(self) -> float:
        """Estimated, with repeats. Rows that have no latency add nothing."""
        return sum(row.total_us for row in self.rows)

    @cached_property
    def regimes(self) -> list[Regime]:
        found: list[Regime] = []
        for _, rows in groupby(self.rows, attrgetter("choice")):
            start = found[-1].start + len(found[-1].rows) if found else 0
            found.append(Regime(start, list(rows)))
        return found

    @cached_property
    def title(self) -> str:
        """The problems' line with the span of each size that varies, if they have one line."""
        if len(self) == 1:
            return self.rows[0].problem
        spans = {x: f"{min(values)}..{max(values)}" for x in self.varied for values in [self[x]]}
        if calls := [row.op for row in self.rows if isinstance(row.op, Program)]:
            [line, *more] = {replace(x, only=None, launch=1).line_with(spans) for x in calls}
            return counted(len(self), "problem") if more or len(calls) < len(self) else line
        ops = [row.op for row in self.rows if isinstance(row.op, Op)]
        if len(set(map(type, ops))) != 1:
            return counted(len(self), "problem")
        first = ops[0]
        # The spans stand for these fields. Only rows that differ in others need their line made.
        others = [x for x in first.fields() if x not in spans and not (spans and x == "shape")]
        key = attrgetter(*others) if others else str
        kinds = {key(op): op for op in ops}
        lines = (op.line_with(spans) for op in kinds.values())
        line = first.line_with(spans)
        return line if all(x == line for x in lines) else counted(len(self), "problem")

    @classmethod
    def of(cls, workload: Workload, setup: Setup) -> Self:
        """A row for each line, and for each kernel of a program or each size of its inputs."""
        workload = as_rows(workload, setup)
        with in_bulk():
            rows = list(rows_of(progress(workload, len(workload)), setup))
        return cls(rows, setup, tuple(workload.remarks()))


def sweep(
    problems: Problems,
    target: GivenTarget = None,
    flags: GivenFlags | None = None,
    **settings: Unpack[Settings],
) -> Table:
    """Predict many problems: ops, lines with ranges such as `m=1..512`, a workload or its file."""
    return Table.of(*settled(problems, target, flags, settings))
