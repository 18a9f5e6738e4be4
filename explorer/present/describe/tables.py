"""A table as people read it: by regime, or by each problem's share of the time."""

from collections.abc import Callable, Iterator, Sequence
from heapq import nlargest
from typing import Any

from iree_explorer.inputs.entries import Workload
from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.ir.program import Program
from iree_explorer.predict.advice import warning_ids
from iree_explorer.predict.cliffs import find_cliffs
from iree_explorer.predict.outcome import outcome_of
from iree_explorer.predict.rows import FAILS, Row, kind_of
from iree_explorer.predict.setup import Setup
from iree_explorer.predict.table import Table
from iree_explorer.present.markup.blocks import (
    Amount,
    Block,
    Bullets,
    Caption,
    Grid,
    Swatched,
    Title,
)
from iree_explorer.present.markup.palette import colour_of
from iree_explorer.support.words import counted, duration, significant
lazy from iree_explorer.studies.series import axes_of

_MOST_ROWS = 40
_MOST_CLIFFS = 8


def table_blocks(table: Table) -> Iterator[Block]:
    if is_call_sweep(table):
        yield Title(table.title, str(table.setup))
        yield from _call_sweep(table, table.axes[0])
    elif table.schema.labelled or (len(table) > 1 and not axes_of(table)):
        yield Title(table.title, str(table.setup))
        yield from time_grid(table, _MOST_ROWS)
    else:
        counts = f"{counted(len(table), 'problem')} in {counted(len(table.regimes), 'regime')}"
        yield Title(table.title, f"{table.setup}, {counts}")
        yield from regime_grid(table, _MOST_ROWS)
    yield from table.remarks


def is_call_sweep(table: Table) -> bool:
    """Whether its rows are whole calls of a program, along one size of the inputs."""
    whole = all(isinstance(row.op, Program) and not row.op.only for row in table)
    return whole and len(table.axes) == 1 and len(set(table[table.axes[0]])) == len(table)


def _call_sweep(table: Table, size: str) -> Iterator[Block]:
    rows = sorted(table, key=lambda row: row.op.sizes[size])
    stride, cells = ceil_div(len(rows), _MOST_ROWS), []
    for row in (*rows[:-1:stride], rows[-1]):
        times = [duration(row.latency_us), significant(row.tflops or 0)] if row.latency_us else []
        cells.append(
            [str(row.op.sizes[size]), *(times or ["", ""]), pipeline_cell(row), row.tile or ""]
        )
    yield Grid((size, "One call*", "TFLOP/s*", "Pipeline", "Tile"), cells)
    notes = f"* Estimated for {table.setup.estimated_for}. The pipeline and tile are those of the"
    more = f" Export the table to see all {len(rows):,} rows." * (stride > 1)
    yield Caption(f"{notes} kernel that does the most arithmetic.{more}")
    if cliffs := find_cliffs(rows, table.setup, _MOST_CLIFFS):
        yield Bullets([f"Cliff: {cliff.sentence(size)}" for cliff in cliffs])


def workload_blocks(workload: Workload) -> Iterator[Block]:
    yield Title(workload.name, counted(len(workload), "problem"))
    rows = [(str(op), tag, f"{repeats:,}") for op, tag, repeats in workload.entries[:_MOST_ROWS]]
    yield Grid(("Problem", "Tag", "Count"), rows)
    yield from workload.remarks()


def no_total(table: Table) -> str:
    """Why the rows' times don't add up to anything, if they are of a program that has no total."""
    reasons = (row.op.no_total for row in table if isinstance(row.op, Program))
    return next(filter(None, reasons), "")


def total_of(table: Table) -> str:
    """The estimated total in words, which says itself what it lacks."""
    if reason := no_total(table):
        return f"no total. {reason.removesuffix('.')}"
    missing = sum(row.latency_us is None for row in table)
    bad = sum(note.level == "error" for note in table.remarks)
    lacks = [f"{counted(missing, 'row')} with no estimate"] * bool(missing)
    lacks += ["the rows that could not be read"] * bool(bad)
    if missing == len(table):
        return "no total, since no row has an estimate"
    total = duration(table.total_us)
    return f"{total} without {' and '.join(lacks)}" if lacks else f"{total} in all"


def pipeline_cell(row: Row) -> str:
    kind = kind_of(row)
    return Swatched(
        f"{kind}: {row.status}" if kind == FAILS else row.pipeline or kind, colour_of(kind)
    )


def span(rows: Sequence[Row], size: str) -> str:
    return "..".join(dict.fromkeys(str(row.op.sizes[size]) for row in (rows[0], rows[-1])))


def _spread(rows: Sequence[Row], column: str, show: Callable[[Any], str] = "{:,}".format) -> str:
    values = [getattr(row, column) or 0 for row in rows]
    low, high = show(min(values)), show(max(values))
    if low == high:
        return Amount(low, max(values))
    return Amount(f"{low.removesuffix(high[-3:]) if ' ' in high else low}–{high}", max(values))


def regime_grid(
    table: Table, most: int, picks: bool = False, size: str | None = None
) -> Iterator[Block]:
    """With `picks`, a click on a regime gives the index of its first row. `size` is the one
    that varies, if that is known."""
    size = size or (table.axes[0] if len(table.axes) == 1 else None)
    regimes, cells = table.regimes[:most], []
    for _, rows in regimes:
        first = rows[0]
        line = [span(rows, size) if size else first.problem, pipeline_cell(first)]
        if first.latency_us:
            shape = next((x for x in (first.intrinsic or "").split("_") if "x" in x), "none")
            line += [
                first.tile or "none",
                shape + ", DMA" * bool(first.dma),
                _spread(rows[:1], "threads"),
            ]
            line += [_spread(rows, "lds_bytes"), _spread(rows, "waves_per_simd")]
            line += [_spread(rows, "latency_us", duration)]
        cells.append(line + [""] * (8 - len(line)))
    header = ("Pipeline", "Tile", "MFMA", "Threads", "LDS, B*", "Waves*", "Latency*")
    yield Grid((size or "From", *header), cells, [str(x.start) for x in regimes if picks])
    notes = [
        f"* Estimated for {table.setup.estimated_for}; waves are per SIMD.",
        "The other columns are IREE's own choices.",
    ]
    if any((row.kernels or 0) > 1 for row in table):
        notes.append("Latency covers all of a problem's kernels; other columns, its main one.")
    if (more := len(table.regimes) - most) > 0:
        notes.append(f"{counted(more, 'more regime')}: export the table to see all rows.")
    yield Caption(" ".join(notes))


def time_grid(table: Table, most: int, picks: bool = False) -> Iterator[Block]:
    """The rows that take longest, repeats counted, after those that have no estimate. With
    `picks`, a click on a row gives its index."""
    total, setup = 0 if no_total(table) else table.total_us, table.setup
    shown = nlargest(most, enumerate(table), lambda x: (x[1].latency_us is None, x[1].total_us))
    header = ("Share*", "Count", "Latency*", "TFLOP/s*", "Pipeline", "Tile", "Warnings")
    # A tag leads, and the long problem line then comes last. An imported kernel's tag says it all.
    tagged = any(row.tag for _, row in shown)
    trailing = tagged and not all(isinstance(row.op, Program) for _, row in shown)
    names = ("Tag" if tagged else "Problem", *header, *["Problem"] * trailing)
    cells = [
        [row.tag if tagged else row.problem, *_time_cells(row, total, setup), row.problem]
        for _, row in shown
    ]
    cells = [line[: len(names)] for line in cells]
    yield Grid(names, cells, [str(index) for index, _ in shown if picks])
    notes = [f"* Estimated for {table.setup.estimated_for}: {total_of(table)}."]
    if (more := len(table) - most) > 0:
        notes.append(f"{counted(more, 'more row')}: export the table to see them all.")
    yield Caption(" ".join(notes))


def _time_cells(row: Row, total: float, setup: Setup) -> list[str]:
    count = Amount(f"{row.repeats:,}", row.repeats)
    if not row.latency_us:
        return [
            "",
            count,
            "",
            "",
            pipeline_cell(row),
            row.tile or "",
            "failure" * (kind_of(row) == FAILS),
        ]
    share = row.total_us / (total or 1)
    return [
        Amount(f"{share:.1%}", share, share) if total else "",
        count,
        Amount(duration(row.latency_us), row.latency_us),
        Amount(significant(row.tflops), row.tflops) if row.tflops else "",
        pipeline_cell(row),
        row.tile or "",
        ", ".join(warning_ids(outcome_of(row.op, setup, True))),
    ]
