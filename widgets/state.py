"""The page's settings, and what has been worked out from them. Views keep no state of their own."""

from collections.abc import Callable, Iterable
from copy import replace
from threading import RLock
from typing import Any

import iree_explorer as ix
from iree_explorer.ir import Problem
from iree_explorer.model import PUBLIC
from iree_explorer.studies import Plan, Results, Series
from iree_explorer.support import Note
from iree_explorer.widgets.forming import Form
from iree_explorer.widgets.jobs import Job, Jobs
from iree_explorer.widgets.predictions import Predictions
from iree_explorer.widgets.saved import opened, with_sources
from iree_explorer.widgets.settings import Settings, dtype_of
lazy from iree_explorer.compare import RefinedKernel, Refinement, Verification
lazy from iree_explorer.runtime import Measurement


class State:
    def __init__(self, settings: Settings) -> None:
        self.lock = RLock()  # jobs report from other threads
        self.on_change: Callable[[], None] = lambda: None
        self.jobs, self.known = Jobs(self.lock), Predictions()
        self.forming: Job[Settings] | None = None  # of settings that the page is yet to take
        self.notices: list[Note] = []  # on how these settings came about; the next change ends them
        self._compiled: dict[tuple[Problem, ix.Setup], Refinement] = {}
        self.settings, self.prediction = settings, ix.predict(settings.problem, settings.setup)

    def change(self, *notices: Note, wait: bool = False, **values: Any) -> None:
        """A new workload opens on its costliest problem. See `take` for the rest."""
        with self.lock:
            pick = bool(values.get("workload")) and "problem" not in values
            self.take(self.settings.changed(**values), *notices, wait=wait, pick=pick)

    def take(self, new: Settings, *notices: Note, wait: bool = False, pick: bool = False) -> None:
        """Nothing changes if the problem can't be predicted under the new settings.

        If they need the compiler, the page keeps the old ones until it is done. Unless `wait`,
        that happens in the background.
        """
        with self.lock:
            form = Form(self.settings, new, pick, self.known)
            if self.forming and (form.is_slow or _basis(new) != _basis(self.settings)):
                self.jobs.cancel(self.forming)
                self.forming = None
            if wait or not form.is_slow:
                self._set(form.formed(), notices)
                return

            def finish(formed: Settings) -> None:
                """What was changed meanwhile, such as the view, stays changed."""
                since = {k: x for k, x in vars(self.settings).items() if x is not vars(form.old)[k]}
                kept = {
                    name: since[name] for name in ("view", "subject", "timings") if name in since
                }
                self._set(replace(formed, **kept), notices)

            self.forming = self.jobs.start(lambda _: form, self.settings, finish)
            self.on_change()

    def _set(self, new: Settings, notices: Iterable[Note]) -> None:
        if new.problem is not self.settings.problem or new.setup != self.settings.setup:
            self.prediction = ix.predict(new.problem, new.setup)
        self.settings, self.notices = new, list(notices)
        if self.forming and self.forming.status != "running":
            self.forming = None
        self.jobs.follow(new)
        self.on_change()

    def open(self, study: ix.Study, *notices: Note, wait: bool = False, own: bool = False) -> None:
        """The page's own timings are kept beside the study's, and its profile if that has none.

        `own` says that this page saved the study, so that its models are the page's own files.
        """
        with self.lock:
            old = self.settings
            new, lacking = opened(study, old.setup.patches)
            new = new.changed(timings=dict.fromkeys((*old.timings, *new.timings)))
            new = with_sources(new, old.workload) if own else new
            if not (study.profile or study.page):
                new = new.changed(profile=old.setup.profile)
            if lacking:
                text = (
                    f"The study is shown without {', '.join(lacking)}: a study names its patches,"
                )
                notices += (Note("warning", f"{text} but holds no code. Add them under What if."),)
            self.take(new, *notices, wait=wait)

    def add_timings(self, timings: Iterable[Measurement], *notices: Note) -> None:
        """Repeated timings of one problem are all kept."""
        with self.lock:
            added = (x for x in timings if x.status != "cancelled")
            self.change(*notices, timings=dict.fromkeys((*self.settings.timings, *added)))

    def add_compiled(self, verification: Verification) -> None:
        found = verification.prediction
        if verification.compilation.status != "cancelled":
            with self.lock:
                self._compiled[found.op, _as_compiled(found.setup)] = Refinement(verification)
                self.jobs.on_result()

    def compiled(self, problem: Problem, setup: ix.Setup) -> Refinement | None:
        """What the compiler made of the problem, beside the estimates under that setup."""
        key = problem, _as_compiled(setup)
        found = self._compiled.get(key)
        if found and found.verification.prediction.setup != setup:
            again = replace(
                found.verification, prediction=ix.predict(problem, setup, tile=setup.tile)
            )
            found = self._compiled[key] = Refinement(again)
        return found

    @property
    def kernel(self) -> ix.Kernel | None:
        kernels, index = self.prediction.dispatches, self.settings.kernel
        if index is not None and index < len(kernels):
            return kernels[index]
        return self.prediction.main if kernels else None

    @property
    def refined_kernel(self) -> RefinedKernel | None:
        """What the compiler made of `kernel`, once it has been asked."""
        built = self.compiled(self.settings.problem, self.settings.setup) or ()
        pairs = zip(self.prediction.dispatches, built)
        return next((theirs for ours, theirs in pairs if ours is self.kernel), None)

    def results(self, plan: Plan) -> Results:
        """With what was compiled and measured under its setups."""
        with self.lock:
            setups = {_as_compiled(setup): setup for setup in plan.setups}
            found = [self.compiled(op, setups[x]) for op, x in list(self._compiled) if x in setups]
            title, timings = self.settings.title, self.settings.timings
        return Results(self.known.of(plan), plan, title).with_observed(timings, filter(None, found))

    def own_series(self, results: Results) -> Series:
        """Of those that are compared, the one for the page's own target and type."""
        plan = results.plan
        group = plan.dtypes.index(dtype_of(self.settings.problem)) if plan.dtypes else 0
        return results.series[group * len(plan.setups) + plan.setups.index(self.settings.setup)]


def _basis(settings: Settings) -> tuple[object, ...]:
    return settings.problem, settings.setup, id(settings.workload)


def _as_compiled(setup: ix.Setup) -> ix.Setup:
    """The compiler knows nothing of the profile."""
    return replace(setup, profile=PUBLIC)
