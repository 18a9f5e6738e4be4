"""What the page shows. Views read it and ask for changes; none keeps a setting of its own."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from threading import RLock
from typing import Any

import iree_explorer as ix
from iree_explorer.measuring.timings import Timings, key_of
from iree_explorer.refinement import RefinedKernel, Refinement
from iree_explorer.sweeps.results import Results, compiled, measured
from iree_explorer.toolchain.measurement import Measurement
from iree_explorer.verification import Verification
from iree_explorer.whatif.diff import Diff
from iree_explorer.whatif.tuning import Tuning
from iree_explorer.widgets.settings import Settings, Subject

ProblemKey = tuple[ix.Op, str, tuple[str, ...]]  # with its target and flags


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
        self._series = lru_cache(maxsize=6)(lambda plan: list(plan.series()))
        self.take(settings)

    def take(self, settings: Settings) -> None:
        """Nothing changes if the problem can't be predicted under them."""
        with self.lock:
            given = settings.target, settings.flags, settings.patches
            self.prediction, self.settings = ix.predict(settings.problem, *given), settings
            self.on_change()

    def change(self, **values: Any) -> None:
        with self.lock:
            self.take(self.settings.changed(**values))

    def add_compiled(self, verification: Verification) -> Verification:
        made = verification.compilation
        if made.status != "cancelled":
            with self.lock:
                self.compiled[made.op, made.target, made.flags] = Refinement(verification)
                self.on_result()
        return verification

    def add_timings(self, timings: Iterable[Measurement], here: bool = False) -> None:
        """A later time of one problem on one device takes the earlier one's place."""
        with self.lock:
            added = [x for x in timings if x.status != "cancelled"]
            latest = {(key_of(x), x.tile): x for x in (*self.timings, *added)}
            self.timings = Timings(list(latest.values()))
            self.measured_here |= {key_of(x)[:3] for x in added if here and x.ok}
            self.on_result()

    @property
    def problem_key(self) -> ProblemKey:
        return self.settings.problem, self.settings.target, self.settings.flags

    @property
    def kernel(self) -> ix.Kernel | None:
        kernels, index = self.prediction.dispatches, self.settings.kernel
        if index is not None and index < len(kernels):
            return kernels[index]
        return self.prediction.main if kernels else None

    @property
    def refined_kernel(self) -> RefinedKernel | None:
        """What the compiler made of `kernel`, once it has been asked. It knows no patches."""
        built = () if self.settings.patches else self.compiled.get(self.problem_key, ())
        pairs = zip(self.prediction.dispatches, built)
        return next((theirs for ours, theirs in pairs if ours is self.kernel), None)

    def results(self, subject: Subject | None = None) -> Results:
        with self.lock:
            plan, workload = self.settings.plan(subject), self.settings.workload
            observed = [*compiled(self.compiled.values()), *measured(self.timings)]
            name = self.settings.title or (workload.name if workload and not plan.axes else "")
            return Results(self._series(plan), plan, name, observed)
