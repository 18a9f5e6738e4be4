"""A sweep: one row for each problem."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from iree_explorer.display import Displayable
from iree_explorer.display.blocks import Block, Grid, Note, Title, counted, duration
from iree_explorer.heuristics.policy import Patch
from iree_explorer.ir.errors import unknown
from iree_explorer.ir.op import Op
from iree_explorer.sweeps.prediction import Prediction
from iree_explorer.sweeps.predictor import Predictor
from iree_explorer.targets.hardware import gpu_for
from iree_explorer.targets.known import Target
from iree_explorer.workloads.lines import as_op, check_count, expand

_SHOWN_REGIMES = 40


class Row(NamedTuple):
    """Describes the main kernel; `latency_us` and `tflops` are for all kernels together."""

    op: Op
    status: str  # "ok", or how IREE is predicted to fail: "error", "crash" or "hang"
    failure: str | None
    kernels: int | None = None
    pipeline: str | None = None
    intrinsic: str | None = None
    tile: str | None = None
    threads: int | None = None
    workgroups: int | None = None
    lds_bytes: int | None = None
    vgprs: int | None = None
    waves_per_simd: int | None = None
    limiter: str | None = None
    resident_workgroups: int | None = None
    filled_waves_per_simd: float | None = None
    bound: str | None = None
    latency_us: float | None = None
    tflops: float | None = None

    @property
    def problem(self) -> str:
        return str(self.op)

    @property
    def choice(self) -> tuple[object, ...]:
        return self.status, self.kernels, self.pipeline, self.intrinsic, self.tile, self.threads


_FIRST_ESTIMATED = Row._fields.index("lds_bytes")
SOURCES = dict.fromkeys(Row._fields[1:_FIRST_ESTIMATED], "ported") | dict.fromkeys(
    Row._fields[_FIRST_ESTIMATED:], "estimated"
)


class Regime(NamedTuple):
    """Consecutive rows for which IREE makes one choice."""

    start: int
    rows: Sequence[Row]

    @property
    def label(self) -> str:
        row = self.rows[0]
        if row.status != "ok":
            return f"IREE fails: {row.status}"
        return f"{row.pipeline} {row.tile}" if row.kernels else "no kernel"


def row_of(prediction: Prediction) -> Row:
    op, failure, kernels = prediction.op, prediction.failure, prediction.dispatches
    cells: list[Any] = [op, failure.kind, str(failure)] if failure else [op, "ok", None]
    if not kernels:
        return Row(*cells) if failure else Row(*cells)._replace(kernels=0, latency_us=0.0)
    _, work, estimate, _ = prediction.main
    config, intrinsic = work.config, work.config.intrinsic
    tile = "x".join(map(str, work.tile.values()))
    cells += len(kernels), config.pipeline, intrinsic and intrinsic.name, tile
    cells += config.threads, work.workgroups
    if latency := prediction.latency_us:
        cells += estimate.lds_bytes, estimate.vgprs, *estimate.occupancy
        cells += estimate.terms.bound, latency, op.flops / latency / 1e6
    return Row(*cells)


@dataclass(frozen=True, repr=False)
class Table(Displayable):
    """`table["latency_us"]` is a column; iterating gives rows. A missing value is None."""

    rows: Sequence[Row]
    target: Target
    flags: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    @cached_property
    def varied(self) -> tuple[str, ...]:
        """The sizes that all rows have, and that vary."""
        sizes = (row.op.sizes for row in self.rows)
        first = next(sizes, {})
        found: set[str] = set()
        for other in sizes:
            if other.keys() != first.keys():
                return ()
            found.update(name for name in first if other[name] != first[name])
        return tuple(name for name in first if name in found)

    @cached_property
    def axes(self) -> tuple[str, ...]:
        """Those that vary on their own: one that always equals an earlier one doesn't."""
        columns: dict[tuple[int, ...], str] = {}
        for name in self.varied:
            columns.setdefault(tuple(self[name]), name)
        return tuple(columns.values())

    @property
    def columns(self) -> tuple[str, ...]:
        return ("problem", "target", "flags", *self.varied, *SOURCES)

    def __getitem__(self, column: str) -> list[Any]:
        if column in SOURCES or column == "problem":
            return list(map(attrgetter(column), self.rows))
        if column in ("target", "flags"):
            return [self.target.name if column == "target" else " ".join(self.flags)] * len(self)
        if any(column in row.op.sizes for row in self.rows):
            return [row.op.sizes.get(column) for row in self.rows]
        raise KeyError(str(unknown("column", column, self.columns)))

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

    def blocks(self) -> Iterator[Block]:
        counts = f"{counted(len(self), 'problem')} in {counted(len(self.regimes), 'regime')}"
        yield Title(self.title, ", ".join([self.target.name, *self.flags, counts]))
        yield from self.regime_grid(_SHOWN_REGIMES)


def sweep(
    problems: str | Iterable[Op | str],
    target: str,
    flags: Iterable[str] = (),
    patches: Iterable[Patch] = (),
) -> Table:
    """Predict many problems: ops, problem lines, or one line with ranges such as `m=1..512`."""
    predictor = Predictor(target, flags, patches)
    rows: list[Row] = []
    for problem in [problems] if isinstance(problems, str | Op) else problems:
        for op in expand(problem) if isinstance(problem, str) else (as_op(problem),):
            rows.append(row_of(predictor(op, record=False)))
        check_count(len(rows))
    return Table(rows, predictor.target, predictor.flags)
