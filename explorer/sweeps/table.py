"""A sweep: one row for each problem."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from iree_explorer.display import Displayable
from iree_explorer.display.blocks import Block, Grid, Note, Title, counted, duration
from iree_explorer.display.progress import progress
from iree_explorer.heuristics.policy import Patch
from iree_explorer.ir.errors import unknown
from iree_explorer.ir.program import Program
from iree_explorer.sweeps.predictor import Predictor
from iree_explorer.sweeps.rows import LABELS, SOURCES, Row, Schema, row_of, rows_of, workload_for
from iree_explorer.targets.hardware import gpu_for
from iree_explorer.targets.known import Target
from iree_explorer.workloads.sources import Problems

__all__ = ["SOURCES", "Regime", "Row", "Table", "row_of", "sweep"]

_SHOWN = 40


class Regime(NamedTuple):
    """Consecutive rows for which IREE makes one choice."""

    start: int
    rows: Sequence[Row]

    @property
    def label(self) -> str:
        row = self.rows[0]
        if row.status != "ok":
            return row.status if row.status == "not ported" else f"IREE fails: {row.status}"
        return f"{row.pipeline} {row.tile}" if row.kernels else "no kernel"


@dataclass(frozen=True, repr=False)
class Table(Displayable):
    """`table["latency_us"]` is a column; iterating gives rows. A missing value is None."""

    rows: Sequence[Row]
    target: Target
    flags: tuple[str, ...]
    patches: tuple[Patch, ...] = ()
    remarks: tuple[Note, ...] = ()  # on the input: its bad rows, and what was assumed

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    @cached_property
    def schema(self) -> Schema:
        return Schema.of(self.rows, self.target, self.flags)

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
        named = column in ("problem", "target", "flags", *LABELS)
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
        spans = {name: f"{min(self[name])}..{max(self[name])}" for name in self.varied}
        lines = (row.op.line_with(spans) for row in self.rows)
        first = next(lines, None)
        return first if first and all(x == first for x in lines) else counted(len(self), "problem")

    def regime_grid(self, most: int) -> Iterator[Block]:
        where = self.axes[0] if len(self.axes) == 1 else "From"
        header = (
            where,
            "Pipeline",
            "Tile",
            "MFMA",
            "Threads",
            "LDS, B*",
            "Waves*",
            "Latency*",
        )
        yield Grid(header, [self._regime_cells(regime) for regime in self.regimes[:most]])
        if (more := len(self.regimes) - most) > 0:
            yield Note("info", f"{counted(more, 'more regime')}: export the table to see all rows.")
        if any((row.kernels or 0) > 1 for row in self.rows):
            yield Note(
                "info", "Latency is for all kernels of a problem; the rest, for its main one."
            )
        gpu = gpu_for(self.target).name
        yield Note("info", f"* Estimated for {gpu}; waves are for a SIMD. The rest is ported.")

    def _regime_cells(self, regime: Regime) -> list[str]:
        rows, first = regime.rows, regime.rows[0]
        where = first.problem
        if len(self.axes) == 1:
            ends = (row.op.sizes[self.axes[0]] for row in (first, rows[-1]))
            where = "..".join(dict.fromkeys(map(str, ends)))
        if first.status != "ok" or not first.kernels:
            return [where, regime.label, *[""] * 6]

        def span(column: str, show: Any = "{:,}".format) -> str:
            values = [getattr(row, column) or 0 for row in rows]
            return "–".join(dict.fromkeys([show(min(values)), show(max(values))]))

        shape = next((part for part in (first.intrinsic or "").split("_") if "x" in part), None)
        choice = (first.pipeline, first.tile, shape, first.threads)
        estimates = (span("lds_bytes"), span("waves_per_simd"), span("latency_us", duration))
        return [where, *(str(value or "none") for value in choice), *estimates]

    def time_grid(self, most: int) -> Iterator[Block]:
        """The rows that take longest, repeats counted, after those that have no estimate."""
        total = self.total_us
        rows = nlargest(most, self.rows, lambda row: (row.latency_us is None, row.total_us))
        header = ("Share*", "Count", "Latency*", "Pipeline", "Tile", "Tag", "Problem")
        if all(isinstance(row.op, Program) for row in rows):  # the tags say it all
            yield Grid((*header[:-2], "Kernel"), [_time_cells(row, total)[:-1] for row in rows])
        else:
            yield Grid(header, [_time_cells(row, total) for row in rows])
        if (more := len(self) - most) > 0:
            yield Note("info", f"{counted(more, 'more row')}: export the table to see them all.")
        lacking = sum(row.latency_us is None for row in self.rows)
        without = f", without {counted(lacking, 'row')} with no estimate" if lacking else ""
        gpu = gpu_for(self.target).name
        yield Note("info", f"* Estimated for {gpu}: {duration(total)} in all{without}.")

    def blocks(self) -> Iterator[Block]:
        settings = [self.target.name, *self.flags]
        if self.schema.labelled:
            yield Title(self.title, ", ".join(settings))
            yield from self.time_grid(_SHOWN)
        else:
            counts = f"{counted(len(self), 'problem')} in {counted(len(self.regimes), 'regime')}"
            yield Title(self.title, ", ".join([*settings, counts]))
            yield from self.regime_grid(_SHOWN)
        yield from self.remarks


def _time_cells(row: Row, total: float) -> list[str]:
    share, latency = "", row.status
    if row.latency_us is not None:
        share, latency = f"{row.total_us / (total or 1):.1%}", duration(row.latency_us)
    choice = (row.pipeline or "", row.tile or "")
    return [share, f"{row.repeats:,}", latency, *choice, row.tag, row.problem]


def sweep(
    problems: Problems,
    target: str,
    flags: Iterable[str] = (),
    patches: Iterable[Patch] = (),
) -> Table:
    """Predict many problems: ops, lines with ranges such as `m=1..512`, a workload or its file."""
    predictor = Predictor(target, flags, patches)
    workload = workload_for(problems, predictor)
    rows = list(rows_of(progress(workload, len(workload)), predictor))
    remarks = tuple(workload.remarks())
    return Table(rows, predictor.target, predictor.flags, predictor.patches, remarks)
