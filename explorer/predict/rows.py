"""A sweep's rows, made one at a time, and the columns that they fill."""

import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from iree_explorer.inputs.entries import Entry
from iree_explorer.ir.config import Sizes
from iree_explorer.ir.program import Problem
from iree_explorer.predict.outcome import Outcome, outcomes_of
from iree_explorer.predict.setup import Setup
from iree_explorer.support.bulk import batches


class Row(NamedTuple):
    """Describes the main kernel; `latency_us` and `tflops` are for all kernels together."""

    op: Problem
    tag: str
    repeats: int  # how often the workload runs it; no other column is multiplied by this
    status: str  # "ok", "not ported", or how IREE is predicted to fail: "error", "crash", "hang"
    failure: str | None
    kernels: int | None = None
    strategy: str | None = None
    pipeline: str | None = None
    intrinsic: str | None = None
    tile: str | None = None
    threads: int | None = None
    dma: bool | None = None  # the config asks for it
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
    def total_us(self) -> float:
        return (self.latency_us or 0) * self.repeats

    @property
    def choice(self) -> tuple[object, ...]:
        return (
            self.status,
            self.kernels,
            self.pipeline,
            self.intrinsic,
            self.tile,
            self.threads,
            self.dma,
        )


def kind_of_kernel(pipeline: str | None, mfma: object) -> str:
    return f"{pipeline}, MFMA" if mfma else pipeline or "no kernel"


def kind_of(row: Row) -> str:
    """The class by which plots and tables colour a row."""
    if row.status == "ok":
        return kind_of_kernel(row.pipeline, row.intrinsic)
    return row.status if row.status == "not ported" else FAILS


FAILS = "IREE fails"
LABELS = ("tag", "repeats")
_FIRST_ESTIMATED = Row._fields.index("lds_bytes")
SOURCES = dict.fromkeys(Row._fields[3:_FIRST_ESTIMATED], "ported") | dict.fromkeys(
    Row._fields[_FIRST_ESTIMATED:], "estimated"
)


@lru_cache(maxsize=4096)
def _tile_text(extents: Sizes) -> str:
    return sys.intern("x".join(map(str, extents)))


def row_of(prediction: Outcome, tag: str = "", repeats: int = 1) -> Row:
    op, failure, kernels = prediction.op, prediction.failure, prediction.dispatches
    if prediction.not_ported:
        reason = prediction.not_ported[0].reason
        return Row(op, tag, repeats, "not ported", f"Not ported: {reason}.")
    status, cause = (failure.kind, sys.intern(str(failure))) if failure else ("ok", None)
    if not kernels:
        row = Row(op, tag, repeats, status, cause)
        return row if failure else row._replace(kernels=0, latency_us=prediction.latency_us)
    main, latency = prediction.main, prediction.latency_us
    work, estimate = main.work, main.estimate
    config, intrinsic = work.config, work.config.intrinsic
    cells: list[Any] = [op, tag, repeats, status, cause, len(kernels), main.strategy]
    cells += config.pipeline, intrinsic and intrinsic.name, _tile_text(work.extents), work.threads
    cells += bool(intrinsic) and config.lowering_configs[0].uses_dma, work.workgroups
    if latency:
        cells += estimate.lds_bytes, estimate.vgprs, *estimate.occupancy
        cells += estimate.terms.bound, latency, op.flops / latency / 1e6
        return Row._make(cells)
    if not failure:  # its sizes are not known, so nothing that follows from them is
        cells[-1:] = None, estimate.lds_bytes, estimate.vgprs, *estimate.occupancy[:3]
    return Row(*cells)


def rows_of(entries: Iterable[Entry], setup: Setup) -> Iterator[Row]:
    for batch in batches(entries):
        outcomes = outcomes_of([entry.op for entry in batch], setup)
        yield from [row_of(x, tag, repeats) for x, (_, tag, repeats) in zip(outcomes, batch)]


class Schema(NamedTuple):
    """A sweep's columns. They follow from its problems, before any is predicted."""

    setup: Setup
    varied: tuple[str, ...]  # the sizes that all problems have, and that vary
    labelled: bool  # some problem has a tag or a repeat count

    @classmethod
    def of(cls, items: Sequence[Entry | Row], setup: Setup) -> Schema:
        labelled = any(item.tag or item.repeats != 1 for item in items)
        return cls(setup, _varied(item.op.sizes for item in items), labelled)

    @property
    def settings(self) -> dict[str, str]:
        """The columns that are the same in every row."""
        setup = self.setup
        found = {
            "target": setup.target.name,
            "gpu": setup.gpu_name,
            "flags": shlex.join(setup.flags),
        }
        found["patches"] = shlex.join(patch.name for patch in setup.patches) or None
        return {name: value for name, value in found.items() if value is not None}

    @property
    def columns(self) -> tuple[str, ...]:
        return ("problem", *LABELS * self.labelled, *self.settings, *self.varied, *SOURCES)

    def reader(self, column: str) -> Callable[[Row], Any]:
        """Any other name than a column's is taken for a size's."""
        if (value := self.settings.get(column)) is not None:
            return lambda _: value
        if column in ("problem", *LABELS, *SOURCES):
            return attrgetter(column)
        return lambda row: row.op.sizes.get(column)


def _varied(all_sizes: Iterator[Mapping[str, int]]) -> tuple[str, ...]:
    first = next(all_sizes, {})
    steady = list(first)
    for sizes in all_sizes:
        if sizes.keys() != first.keys():
            return ()
        steady = [name for name in steady if sizes[name] == first[name]]
    return tuple(name for name in first if name not in steady)
