"""What the page shows. Views read it and ask for changes; none keeps a setting of its own."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import prod
from threading import RLock
from typing import Any, Literal

import iree_explorer as ix
from iree_explorer.heuristics.policy import Patch
from iree_explorer.heuristics.tile import as_tile
from iree_explorer.measuring.timings import Timings, key_of
from iree_explorer.sweeps.axes import Axis, main_sizes, map_axis, parse_axes, sweep_axis, swept
from iree_explorer.sweeps.results import Observation, Results, measured
from iree_explorer.sweeps.series import Plan
from iree_explorer.sweeps.study import Study
from iree_explorer.toolchain.dumps import CompiledKernel
from iree_explorer.toolchain.measurement import Measurement
from iree_explorer.verification import Verification
from iree_explorer.whatif.diff import Diff
from iree_explorer.whatif.tuning import Tuning

MOST_POINTS = 10_000

ProblemKey = tuple[ix.Op, str, tuple[str, ...]]  # with its target and flags
Subject = Literal["sweep", "map", "workload"]


@dataclass(frozen=True)
class Settings:
    problem: ix.Op
    target: str = "mi300x"
    flags: tuple[str, ...] = ()
    patches: tuple[Patch, ...] = ()
    kernel: int | None = None  # of the problem's kernels; None is the main one
    tile: ix.Tile | None = None  # in the editor; None is IREE's pick
    subject: Subject = "sweep"  # which of the next three the page's study is about
    sweep: tuple[str, ...] = ()  # axes, as a Study has them
    map: tuple[str, ...] = ()
    workload: ix.Workload | None = None
    targets: tuple[str, ...] = ()  # to compare with
    dtypes: tuple[str, ...] = ()
    title: str = ""

    def compared(self, subject: Subject) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """All the targets and types, the page's own first."""
        if subject == "map":
            return (self.target,), ()
        own = getattr(self.problem, "dtype", "")
        dtypes = (own, *self.dtypes) if self.dtypes and subject == "sweep" else ()
        return tuple(dict.fromkeys((self.target, *self.targets))), tuple(dict.fromkeys(dtypes))

    @property
    def subjects(self) -> list[str]:
        present = {"sweep": self.sweep, "map": self.map, "workload": self.workload}
        return [name for name, value in present.items() if value or name == self.subject]

    def axes(self, subject: Subject) -> tuple[str, ...]:
        return {"sweep": self.sweep, "map": self.map}.get(subject, ())


class State:
    def __init__(self) -> None:
        self.lock = RLock()  # background work reports from other threads
        self.on_change: Callable[[], None] = lambda: None  # of the settings
        self.on_result: Callable[[], None] = lambda: None  # of a compile or a run
        self.compiled: dict[ProblemKey, Verification] = {}
        self.timings = Timings([])
        self.diff: Diff | None = None
        self.tuning: Tuning | None = None
        self.measured_here: set[ProblemKey] = set()
        self._series = lru_cache(maxsize=6)(lambda plan: list(plan.series()))
        self.settings = Settings(ix.Matmul(m=1, n=1, k=1))
        self.prediction: ix.Prediction

    def change(self, **values: Any) -> None:
        """Nothing changes if any value is refused."""
        with self.lock:
            old = self.settings
            new = replace(old, **values)
            prediction = ix.predict(new.problem, new.target, new.flags, new.patches)
            op = prediction.op
            new = replace(new, problem=op, target=prediction.target.name, flags=prediction.flags)
            new = replace(
                new, patches=(new.patches,) if isinstance(new.patches, str) else tuple(new.patches)
            )
            new = replace(new, tile=as_tile(new.tile) if new.tile else None)
            following = _following(old, op)
            if (op, new.target) != (old.problem, old.target):
                following |= {"kernel": None, "tile": None}
            new = replace(new, **{k: v for k, v in following.items() if k not in values})
            for axes in (new.sweep, new.map):
                _check(axes)
            if new.workload and len(new.workload) > MOST_POINTS:
                raise ix.InputError(
                    f"The page takes up to {MOST_POINTS:,} problems, not {len(new.workload):,}."
                    " Use iree-explorer sweep or ix.sweep."
                )
            self.settings, self.prediction = new, prediction
            self.on_change()

    def add_compiled(self, verification: Verification) -> Verification:
        made = verification.compilation
        if made.status != "cancelled":
            with self.lock:
                self.compiled[made.op, made.target, made.flags] = verification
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
    def compiled_kernel(self) -> CompiledKernel | None:
        """What the compiler made of `kernel`, once it has been asked."""
        check, kernels = self.compiled.get(self.problem_key), self.prediction.dispatches
        built = check.compilation.kernels if check and check.compilation.ok else ()
        pairs = zip(kernels, built if len(built) == len(kernels) else ())
        return next((theirs for ours, theirs in pairs if ours is self.kernel), None)

    def plan(self, subject: Subject | None = None) -> Plan:
        """It is the same wherever the problem is on the axes."""
        settings = self.settings
        subject = subject or settings.subject
        axes, (targets, dtypes) = settings.axes(subject), settings.compared(subject)
        entries: Sequence[ix.Entry] = [ix.Entry(settings.problem)]
        if axes:
            entries = [ix.Entry(next(swept(settings.problem, parse_axes(axes))))]
        elif subject == "workload" and settings.workload:
            entries = settings.workload.entries
        return Plan(tuple(entries), targets, settings.flags, settings.patches, axes, dtypes)

    def results(self, subject: Subject | None = None) -> Results:
        with self.lock:
            plan, workload = self.plan(subject), self.settings.workload
            observed = [*compiled(self.compiled.values()), *measured(self.timings)]
            name = self.settings.title or (workload.name if workload and not plan.axes else "")
            return Results(self._series(plan), plan, name, observed)

    @property
    def study(self) -> Study:
        settings = self.settings
        subject, problem = settings.subject, str(settings.problem)
        targets, dtypes = settings.compared(subject)
        return Study(
            settings.workload.entries if settings.workload else [problem],  # type: ignore[arg-type]
            targets,
            settings.flags,
            [patch.name for patch in self.prediction.predictor.patches],
            settings.axes(subject),
            dtypes,
            problem if settings.workload else "",
            settings.title,
        )

    def open(self, study: Study) -> None:
        entries = study.changed(focus="").entries()
        axes, focus = study.axes, ix.parse(study.focus) if study.focus else entries[0].op
        if len(study.problems) == 1 < len(entries) and not axes:
            plan = Plan.of_series(next(Plan(tuple(entries), study.targets).series()))
            entries, axes = list(plan.entries), plan.axes
        listed = len(entries) > 1 or entries[0] != ix.Entry(focus)
        subject = ("workload" if listed else "sweep", "sweep", "map")[len(axes)]
        if study.dtypes and getattr(focus, "dtype", None) not in study.dtypes:
            focus = focus.changed(dtype=study.dtypes[0])
        self.change(
            problem=focus,
            target=study.targets[0],
            flags=study.flags,
            patches=study.patches,
            subject=subject,
            workload=ix.Workload("The study", entries) if listed else None,
            targets=study.targets[1:],
            dtypes=study.dtypes,
            title=study.title,
            **({subject: tuple(axes)} if axes else {}),
        )


def compiled(verifications: Iterable[Verification]) -> Iterator[Observation]:
    for check in verifications:
        made, ported = check.compilation, check.prediction
        if made.ok and ported.dispatches and len(made.kernels) == len(ported.dispatches):
            main = made.kernels[[x is ported.main for x in ported.dispatches].index(True)]
            yield Observation(
                made.op, made.target, made.flags, "compiled", waves_per_simd=main.waves_per_simd
            )


def _check(axes: Sequence[str]) -> None:
    if (count := prod(len(Axis.parse(axis).values) for axis in axes)) > MOST_POINTS:
        raise ix.InputError(
            f"The page draws up to {MOST_POINTS:,} sizes, not {count:,}."
            " Add a step, as in 128..8192:128, or use ix.sweep."
        )


def _following(old: Settings, op: ix.Op) -> dict[str, Any]:
    """Axes follow the problem to another op, or to a size that they don't reach."""
    names = main_sizes(op)
    if not old.sweep or (op.name, list(op.sizes)) != (old.problem.name, list(old.problem.sizes)):
        return {
            "sweep": tuple(sweep_axis(op, name) for name in names[:1]),
            "map": tuple(map_axis(op, name) for name in names[:2] if len(names) > 1),
            "dtypes": (),
        }
    axis = Axis.parse(old.sweep[0])
    size = op.sizes[axis.sizes[0]]
    if size == old.problem.sizes[axis.sizes[0]] or axis.values[0] <= size <= axis.values[-1]:
        return {}
    return {"sweep": (sweep_axis(op, axis.name),)}
