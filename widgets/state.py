"""What the page shows. Views read it and ask for changes; none keeps a setting of its own."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from math import isqrt
from threading import RLock
from typing import Any

import iree_explorer as ix
from iree_explorer.compare import Diff, RefinedKernel, Refinement, Verification
from iree_explorer.ir import Problem
from iree_explorer.runtime import Measurement, Timings, key_of
from iree_explorer.studies import Plan, Results, Series, Study, compiled, measured
from iree_explorer.toolchain import Compilation
from iree_explorer.tuning import Tuning
from iree_explorer.widgets.settings import Settings, Subject

type ProblemKey = tuple[Problem, ix.Setup]

QUICK_CELLS = 2500  # a larger map is predicted in the background
_KEPT_PLANS = 4


class State:
    def __init__(self, settings: Settings) -> None:
        self.lock = RLock()  # background work reports from other threads
        self.on_change: Callable[[], None] = lambda: None  # of the settings
        self.on_result: Callable[[], None] = lambda: None  # of a compile or a run
        self.compiled: dict[ProblemKey, Refinement] = {}
        self.timings = Timings([])
        self.measured_here: set[ProblemKey] = set()
        self.diff: Diff | None = None
        self.tuning: Tuning | None = None
        self._series: dict[Plan, list[Series]] = {}
        self.settings = settings
        self.take(settings)

    def take(self, settings: Settings) -> None:
        """Nothing changes if the problem can't be predicted under them."""
        with self.lock:
            self.prediction = ix.predict(settings.problem, settings.setup)
            before, self.settings = self.settings, settings
            if settings.setup.profile != before.setup.profile:
                for refinement in self.compiled.values():
                    self._refine(refinement.verification.compilation)
            self.on_change()

    def change(self, **values: Any) -> None:
        with self.lock:
            self.take(self.settings.changed(**values))

    def open(self, study: Study) -> None:
        self.take(Settings.of(study, self.settings.setup.profile))

    def add_compiled(self, verification: Verification) -> Verification:
        made = verification.compilation
        if made.status != "cancelled":
            with self.lock:
                self._refine(made)
                self.on_result()
        return verification

    def _refine(self, made: Compilation) -> None:
        key = made.op, ix.Setup.of(made.target, made.flags)
        prediction = ix.predict(*key, profile=self.settings.setup.profile)
        self.compiled[key] = Refinement(Verification(prediction, made))

    def add_timings(self, timings: Iterable[Measurement], here: bool = False) -> None:
        """A later time of one problem on one device takes the earlier one's place."""
        with self.lock:
            added = [x for x in timings if x.status != "cancelled"]
            latest = {(key_of(x), x.tile): x for x in (*self.timings, *added)}
            self.timings = Timings(list(latest.values()))
            self.measured_here |= {
                (x.op, ix.Setup.of(x.target, x.flags)) for x in added if here and x.ok
            }
            self.on_result()

    @property
    def problem_key(self) -> ProblemKey:
        setup = self.settings.setup
        return self.settings.problem, ix.Setup.of(setup.target.name, setup.flags)

    @property
    def kernel(self) -> ix.Kernel | None:
        kernels, index = self.prediction.dispatches, self.settings.kernel
        if index is not None and index < len(kernels):
            return kernels[index]
        return self.prediction.main if kernels else None

    @property
    def refined_kernel(self) -> RefinedKernel | None:
        """What the compiler made of `kernel`, once it has been asked. It knows no patches."""
        built = () if self.settings.setup.patches else self.compiled.get(self.problem_key, ())
        pairs = zip(self.prediction.dispatches, built)
        return next((theirs for ours, theirs in pairs if ours is self.kernel), None)

    def results(self, subject: Subject | None = None, rough: bool = False) -> Results:
        """`rough` thins a large map, so that it is quick."""
        with self.lock:
            plan, workload = self.settings.plan(subject), self.settings.workload
            observed = [*compiled(self.compiled.values()), *measured(self.timings)]
            name = self.settings.title or (workload.name if workload and not plan.axes else "")
        if rough and len(plan.axes) == 2 and plan.size > QUICK_CELLS:
            with suppress(ix.InputError):  # the points that are left may all be invalid
                thin = plan.coarsened(1 + isqrt(plan.size // QUICK_CELLS))
                return Results(self._series_of(thin), thin, name or plan.line, observed)
        return Results(self._series_of(plan), plan, name, observed)

    def _series_of(self, plan: Plan) -> list[Series]:
        return self.keep(plan, self.predicted(plan) or list(plan.series()))

    def predicted(self, plan: Plan) -> list[Series] | None:
        return self._series.get(plan)

    def keep(self, plan: Plan, series: list[Series]) -> list[Series]:
        with self.lock:
            others = [pair for pair in self._series.items() if pair[0] != plan]
            self._series = dict([*others[-_KEPT_PLANS:], (plan, series)])
        return series
