"""A sweep's rows, made one at a time, and the columns that they fill."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from iree_explorer.inputs.entries import Entry, Workload
from iree_explorer.inputs.sources import Problems, as_workload
from iree_explorer.ir.op import Op
from iree_explorer.ir.program import Program
from iree_explorer.predict.prediction import Prediction
from iree_explorer.predict.predictor import Predictor


class Row(NamedTuple):
    """Describes the main kernel; `latency_us` and `tflops` are for all kernels together."""

    op: Op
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


LABELS = ("tag", "repeats")
_FIRST_ESTIMATED = Row._fields.index("lds_bytes")
SOURCES = dict.fromkeys(Row._fields[3:_FIRST_ESTIMATED], "ported") | dict.fromkeys(
    Row._fields[_FIRST_ESTIMATED:], "estimated"
)


@lru_cache(maxsize=4096)
def _tile_text(*extents: int) -> str:
    return sys.intern("x".join(map(str, extents)))


def row_of(prediction: Prediction, tag: str = "", repeats: int = 1) -> Row:
    op, failure, kernels = prediction.op, prediction.failure, prediction.dispatches
    cells: list[Any] = [op, tag, repeats]
    cells += (failure.kind, sys.intern(str(failure))) if failure else ("ok", None)
    if isinstance(op, Program) and (reasons := [x.reason for x in op.kernels if x.reason]):
        return Row(op, tag, repeats, "not ported", f"Not ported: {reasons[0]}.")
    if not kernels:
        return Row(*cells) if failure else Row(*cells)._replace(kernels=0, latency_us=0.0)
    main = prediction.main
    work, estimate = main.work, main.estimate
    config, intrinsic = work.config, work.config.intrinsic
    tile = _tile_text(*work.tile.values())
    cells += len(kernels), main.strategy, config.pipeline, intrinsic and intrinsic.name, tile
    cells += (
        config.threads,
        bool(intrinsic) and config.lowering_configs[0].uses_dma,
        work.workgroups,
    )
    if latency := prediction.latency_us:
        cells += estimate.lds_bytes, estimate.vgprs, *estimate.occupancy
        cells += estimate.terms.bound, latency, op.flops / latency / 1e6
    return Row(*cells)


def workload_for(problems: Problems, predictor: Predictor) -> Workload:
    """Imported MLIR becomes its kernels, unless it is an op among others in a list."""
    workload = as_workload(problems)
    by_kernel = isinstance(problems, Workload | Op | str | os.PathLike)
    if not (by_kernel and any(isinstance(entry.op, Program) for entry in workload)):
        return workload
    from iree_explorer.predict.programs import with_kernels

    return with_kernels(workload, predictor)


def rows_of(entries: Iterable[Entry], predictor: Predictor) -> Iterator[Row]:
    for op, tag, repeats in entries:
        yield row_of(predictor(op, record=False), tag, repeats)


class Schema(NamedTuple):
    """A sweep's columns. They follow from its problems, before any is predicted."""

    predictor: Predictor
    varied: tuple[str, ...]  # the sizes that all problems have, and that vary
    labelled: bool  # some problem has a tag or a repeat count

    @classmethod
    def of(cls, items: Sequence[Entry | Row], predictor: Predictor) -> Schema:
        labelled = any(item.tag or item.repeats != 1 for item in items)
        return cls(predictor, _varied(item.op.sizes for item in items), labelled)

    @property
    def settings(self) -> dict[str, str]:
        """The columns that are the same in every row."""
        target, flags, patches = self.predictor.target, self.predictor.flags, self.predictor.patches
        patched = {"patches": " ".join(patch.name for patch in patches)} if patches else {}
        return {"target": target.name, "flags": " ".join(flags), **patched}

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


def _varied(all_sizes: Iterator[dict[str, int]]) -> tuple[str, ...]:
    first = next(all_sizes, {})
    steady = list(first)
    for sizes in all_sizes:
        if sizes.keys() != first.keys():
            return ()
        steady = [name for name in steady if sizes[name] == first[name]]
    return tuple(name for name in first if name not in steady)
