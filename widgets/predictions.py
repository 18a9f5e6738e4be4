"""The predictions of the page's sweeps, maps and workloads: at once, or in the background."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import batched, count
from math import isqrt
from threading import Lock
from typing import NamedTuple

import iree_explorer as ix
from iree_explorer.predict import form_ahead, needs_compiler
from iree_explorer.present.describe import describe
from iree_explorer.present.markup import Block
from iree_explorer.present.plots import Figure, draw_map
from iree_explorer.studies import Plan, Point, Results, Series, finer_maps
from iree_explorer.widgets.jobs import Job, Question

_QUICK = 2500  # rows; more are predicted in the background
_KEPT_PLANS = 5
_FORMED_AT_ONCE = 128
_REPORT_EVERY = 500


class Predictions:
    """The series of the last few plans."""

    def __init__(self) -> None:
        self._series: dict[Plan, list[Series]] = {}
        self._lock = Lock()

    def of(self, plan: Plan, make: Callable[[], Iterable[Series]] | None = None) -> list[Series]:
        series = self._series.get(plan) or list((make or plan.series)())
        with self._lock:
            others = [pair for pair in self._series.items() if pair[0] != plan]
            self._series = dict([*others[1 - _KEPT_PLANS :], (plan, series)])
        return series

    def has(self, plan: Plan) -> bool:
        return plan in self._series


def _needs_compiler(plan: Plan) -> bool:
    ops = (entry.op for entry in plan.entries if isinstance(entry.op, ix.Op))
    return any(needs_compiler(op, plan.setups[0]) for op in ops)


def is_quick(plan: Plan) -> bool:
    sweeps_model = plan.axes and isinstance(plan.entries[0].op, ix.Program)
    return plan.size <= _QUICK and not (sweeps_model or _needs_compiler(plan))


def thinned(plan: Plan) -> Plan:
    """A large map with fewer cells, for what needs only a fair sample of them."""
    if len(plan.axes) == 2 and plan.size > _QUICK:
        with suppress(ix.InputError):  # the points that are left may all be invalid
            thin = plan.coarsened(1 + isqrt(plan.size // _QUICK))
            return thin if thin.ops() else plan
    return plan


@dataclass(frozen=True)
class Predict(Question[list[Series]]):
    doing, automatic = "Predicting", True

    plan: Plan
    known: Predictions = field(compare=False)

    def answer(self, job: Job[list[Series]]) -> list[Series]:
        if _needs_compiler(self.plan):
            job.remark = "Under these flags the compiler forms the dispatches."
            for setup in self.plan.setups:
                ops = self.plan.ops()
                for batch in batched(job.counting(ops, len(ops)), _FORMED_AT_ONCE, strict=False):
                    form_ahead(batch, setup, job.cancel)
            job.report(0, 0)
        return self.known.of(self.plan)


class DrawnMap(NamedTuple):
    figure: Figure
    findings: list[Block]  # none until the map is whole


def drawn_map(results: Results, colouring: str) -> DrawnMap:
    return DrawnMap(draw_map(results, colouring), list(describe(results)))


@dataclass(frozen=True)
class DrawMap(Question[DrawnMap]):
    """A large map, which is shown as it fills in."""

    doing, automatic = "Mapping", True

    plan: Plan
    colouring: str
    title: str
    known: Predictions = field(compare=False)

    def answer(self, job: Job[DrawnMap]) -> DrawnMap:
        plan, done, size = self.plan, count(), self.plan.size

        def track(points: Iterable[Point]) -> Iterator[Point]:
            for point, number in zip(points, done):
                if number % _REPORT_EVERY == 0:
                    job.report(number, size)
                yield point

        def fill() -> Iterator[Series]:
            for series, whole in finer_maps(plan, track):
                if whole:
                    yield series
                else:
                    rough = Results([series], plan, self.title or plan.line)
                    job.show(DrawnMap(draw_map(rough, self.colouring), []))

        results = Results(self.known.of(plan, fill), plan, self.title)
        return drawn_map(results, self.colouring)
