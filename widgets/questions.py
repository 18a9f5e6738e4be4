"""What the page asks of the compiler, the devices and the searches."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import chain
from math import ceil
from typing import Self

import iree_explorer as ix
from iree_explorer.ir import Problem
from iree_explorer.studies import Plan
from iree_explorer.support import counted
from iree_explorer.widgets.jobs import Job, Question
from iree_explorer.widgets.predictions import Predictions
from iree_explorer.widgets.settings import Settings
lazy from iree_explorer.compare import Diff, Verification, Verifications, verify_each
lazy from iree_explorer.runtime import Device, Measurement, expected_seconds, find_device
lazy from iree_explorer.studies import Bundle
lazy from iree_explorer.toolchain import Limits
lazy from iree_explorer.tuning import Calibration, Tuning


@dataclass(frozen=True)
class _OfProblem[R](Question[R]):
    problem: Problem
    setup: ix.Setup

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """With the heuristics' pick."""
        return cls(settings.problem, settings.setup)

    @classmethod
    def of_tile(cls, settings: Settings) -> Self:
        """With the tile in the editor."""
        return cls(settings.problem, settings.setup.with_tile(settings.tile))

    @classmethod
    def as_chosen(cls, settings: Settings) -> Self:
        """With whichever of those Compile & run is set to build."""
        return (cls.of if settings.built_with == "IREE's pick" else cls.of_tile)(settings)

    @property
    def about(self) -> str:
        return f"{self.problem} on {self.setup}"


class Compile(_OfProblem["Verification"]):
    doing = "Compiling"

    def answer(self, job: Job[Verification]) -> Verification:
        return ix.verify(self.problem, self.setup, full=True, cancel=job.cancel)


@dataclass(frozen=True)
class Run(_OfProblem["Measurement"]):
    doing = "Running"

    device: str = ""

    @classmethod
    def on_device(cls, settings: Settings) -> Self:
        return replace(cls.as_chosen(settings), device=settings.run_on)

    def answer(self, job: Job[Measurement]) -> Measurement:
        job.remark = expected([self.problem], find_device(self.device or None))
        job.report(0, 0)
        return ix.run(self.problem, self.setup, device=self.device or None, cancel=job.cancel)


@dataclass(frozen=True)
class FindDevice(Question["Device"]):
    doing, automatic = "Looking for a GPU", True

    kind: str

    def answer(self, job: Job[Device]) -> Device:
        return find_device(self.kind or None)


def expected(problems: Iterable[Problem], device: Device) -> str:
    """How long running them should take, in words."""
    seconds = expected_seconds((x for x in problems if isinstance(x, ix.Op)), device)
    time = (
        counted(round(seconds / 60), "minute") if seconds > 90 else counted(ceil(seconds), "second")
    )
    return f"about {time} on {device}" if seconds else ""


class Search(_OfProblem["Tuning"]):
    doing = "Searching"

    def answer(self, job: Job[Tuning]) -> Tuning:
        return ix.tune(self.problem, self.setup, cancel=job.cancel, on_progress=job.show)


@dataclass(frozen=True)
class Compare(Question["Diff"]):
    """The page's study with its patches, against the same without them."""

    doing, automatic = "Comparing", True

    plan: Plan

    @classmethod
    def of(cls, settings: Settings) -> Self:
        setup, everywhere = settings.setup, settings.compared_on == "all targets"
        setups = tuple(map(setup.on, ix.TARGETS)) if everywhere else (setup,)
        return cls(settings.changed(dtypes=()).plan()._replace(setups=setups))

    def answer(self, job: Job[Diff]) -> Diff:
        [problems] = self.plan.groups().values()
        return ix.diff(problems, self.plan.setups, cancel=job.cancel)


@dataclass(frozen=True)
class _OfSample[R](Question[R]):
    """About those problems of the page's study that are most worth a compile or a run."""

    plan: Plan
    sample: str
    known: Predictions = field(compare=False)

    def cases(self, failing: bool = False) -> list[tuple[list[Problem], ix.Setup]]:
        most = self.plan.size * 10**6 if self.sample == "all" else int(self.sample)
        found = [(x.sample(most, failing), x.setup) for x in self.known.of(self.plan)]
        if not any(ops for ops, _ in found):
            raise ix.InputError("IREE is predicted to fail on every one, so none can be run.")
        return found

    @property
    def about(self) -> str:
        return f"{self.plan.name or self.plan.line} on {self.plan.setups[0]}"


@dataclass(frozen=True)
class CompileSample(_OfSample["Verifications"]):
    doing = "Compiling"

    keep: Callable[..., object] = field(compare=False)  # gets each check as it ends

    def answer(self, job: Job[Verifications]) -> Verifications:
        cases, limits, checks = self.cases(failing=True), Limits(cancel=job.cancel), []
        each = chain.from_iterable(verify_each(ops, setup, True, limits) for ops, setup in cases)
        for check in job.counting(each, sum(len(ops) for ops, _ in cases)):
            self.keep(check)
            checks.append(check)
        return Verifications.of(checks)


@dataclass(frozen=True)
class MeasureSample(_OfSample["ix.Timings"]):
    """`measured` has what this page has timed already, which isn't timed again."""

    doing = "Measuring"

    device: str
    measured: dict[tuple[Problem, ix.Setup, str], Measurement] = field(compare=False)
    keep: Callable[[Measurement], object] = field(compare=False)

    def answer(self, job: Job[ix.Timings]) -> ix.Timings:
        cases = [(op, setup, self.device) for ops, setup in self.cases() for op in ops]
        device, found = find_device(self.device or None), list[Measurement]()
        for case in cases:
            left = (x[0] for x in cases[len(found) :] if x not in self.measured)
            job.remark = expected(left, device)
            job.report(len(found), len(cases))
            if not (timing := self.measured.get(case)):
                self.keep(
                    timing := ix.run(*case[:2], device=self.device or None, cancel=job.cancel)
                )
            if timing.ok:
                self.measured[case] = timing
            found.append(timing)
        return ix.Timings(found)


@dataclass(frozen=True)
class BuildBundle(_OfSample["Bundle"]):
    doing = "Building"

    device: str

    def answer(self, job: Job[Bundle]) -> Bundle:
        ops = dict.fromkeys(op for ops, _ in self.cases() for op in ops)
        return ix.bundle(
            Plan(tuple(map(ix.Entry, ops)), self.plan.setups),
            device=self.device,
            cancel=job.cancel,
            progress=lambda cases: job.counting(cases, len(cases)),
        )


@dataclass(frozen=True)
class Calibrate(Question["Calibration"]):
    doing = "Calibrating"

    timings: tuple[Measurement, ...]

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.timings)

    @property
    def about(self) -> str:
        return f"an earlier set of {counted(len(self.timings), 'timing')}"

    def answer(self, job: Job[Calibration]) -> Calibration:
        return ix.calibrate(self.timings)
