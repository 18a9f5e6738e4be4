"""A sweep: one row for each problem."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from iree_explorer.heuristics.policy import Patch
from iree_explorer.inputs.sources import Problems
from iree_explorer.ir.errors import unknown
from iree_explorer.model.profile import GivenProfile
from iree_explorer.predict.predictor import Predictor
from iree_explorer.predict.rows import LABELS, SOURCES, Row, Schema, rows_of, workload_for
from iree_explorer.present.markup.blocks import Block, Note, Title
from iree_explorer.support.bulk import in_bulk
from iree_explorer.support.progress import progress
from iree_explorer.support.result import Displayable
from iree_explorer.support.words import counted
from iree_explorer.targets.known import Target

_SHOWN = 40


class Regime(NamedTuple):
    """Consecutive rows for which IREE makes one choice."""

    start: int
    rows: Sequence[Row]


@dataclass(frozen=True, repr=False)
class Table(Displayable):
    """`table["latency_us"]` is a column; iterating gives rows. A missing value is None."""

    rows: Sequence[Row]
    predictor: Predictor
    remarks: tuple[Note, ...] = ()  # on the input: its bad rows, and what was assumed

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    @property
    def target(self) -> Target:
        return self.predictor.target

    @property
    def flags(self) -> tuple[str, ...]:
        return self.predictor.flags

    @cached_property
    def schema(self) -> Schema:
        return Schema.of(self.rows, self.predictor)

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
        try:
            import pandas
        except ImportError:
            raise ImportError("to_pandas needs pandas: pip install pandas") from None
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
        if not self.rows or len({type(row.op) for row in self.rows}) > 1:
            return counted(len(self), "problem")
        spans = {x: f"{min(values)}..{max(values)}" for x in self.varied for values in [self[x]]}
        first = self.rows[0].op
        # The spans stand for these fields. Only rows that differ in others need their line made.
        others = [x for x in first.fields() if x not in spans and not (spans and x == "shape")]
        key = attrgetter(*others) if others else str
        kinds = {key(row.op): row.op for row in self.rows}
        lines = (op.line_with(spans) for op in kinds.values())
        line = first.line_with(spans)
        return line if all(x == line for x in lines) else counted(len(self), "problem")

    def blocks(self) -> Iterator[Block]:
        from iree_explorer.present.describe.tables import regime_grid, time_grid

        if self.schema.labelled:
            yield Title(self.title, str(self.predictor))
            yield from time_grid(self, _SHOWN)
        else:
            counts = f"{counted(len(self), 'problem')} in {counted(len(self.regimes), 'regime')}"
            yield Title(self.title, f"{self.predictor}, {counts}")
            yield from regime_grid(self, _SHOWN)
        yield from self.remarks


def sweep(
    problems: Problems,
    target: str,
    flags: Iterable[str] = (),
    patches: Iterable[Patch] = (),
    profile: GivenProfile = None,
) -> Table:
    """Predict many problems: ops, lines with ranges such as `m=1..512`, a workload or its file."""
    predictor = Predictor(target, flags, patches, profile)
    workload = workload_for(problems, predictor)
    with in_bulk():
        rows = list(rows_of(progress(workload, len(workload)), predictor))
    return Table(rows, predictor, tuple(workload.remarks()))
