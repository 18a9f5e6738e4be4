"""A study's predictions, with what compiles and runs have shown of its problems."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

from iree_explorer.inputs.flags import without_side_effects
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.program import Problem
from iree_explorer.predict.setup import Setup
from iree_explorer.predict.table import Table
from iree_explorer.studies.plan import Plan
from iree_explorer.studies.series import Series, axes_of
from iree_explorer.support.result import Result
from iree_explorer.support.words import counted
from iree_explorer.targets.hardware import Gpu
lazy from iree_explorer.compare.building import change_of
lazy from iree_explorer.compare.refinement import Refinement
lazy from iree_explorer.runtime.measurement import Measurement


class Observation(NamedTuple):
    """What a compile or a run showed of one problem."""

    op: Problem
    target: str
    flags: tuple[str, ...]
    source: str  # "compiled" or "measured"
    latency_us: float | None = None  # compiled: the estimate, refined with the real kernel
    spread_us: tuple[float, float] | None = None
    waves_per_simd: int | None = None
    device: str = ""
    on_target: bool = True  # else its time says nothing of the target, and is drawn apart
    gpu: Gpu | None = None  # that it was measured on
    change: str = ""  # as `change_of` gives it, if a patch changed its kernels


def measured(timings: Iterable[Measurement]) -> list[Observation]:
    """A time with a tile of the user's own is not of the kernel that was predicted."""
    return [
        Observation(x.op, x.target, x.flags, "measured", x.median_us, x.quartiles_us)._replace(
            device=str(x.device), on_target=x.on_target, gpu=x.ran_on, change=x.change
        )
        for x in timings
        if x.ok and not x.tile
    ]


def compiled(refinements: Iterable[Refinement]) -> Iterator[Observation]:
    """From what `ix.refine` gives."""
    for refinement in refinements:
        ported = refinement.verification.prediction
        for kernel in refinement:
            if kernel.predicted is ported.main:
                problem, waves = (ported.op, ported.target.name, ported.flags), kernel.occupancy[0]
                seen = Observation(*problem, "compiled", refinement.latency_us, None, waves)
                yield seen._replace(change=_change(ported.op, ported.setup))


def _change(problem: Problem, setup: Setup) -> str:
    return change_of(problem, setup) if setup.patches or setup.tile else ""


@dataclass(frozen=True, repr=False)
class Results(Result):
    series: Sequence[Series]
    plan: Plan
    name: str = ""
    observed: Sequence[Observation] = ()  # of any problems; `seen` has those that belong

    @classmethod
    def of(cls, plan: Plan, name: str = "") -> Self:
        return cls(list(plan.series()), plan, name)

    @classmethod
    def of_table(cls, table: Table) -> Self:
        if not len(table):
            raise InputError("The sweep is empty: there is nothing to show.")
        series = Series(table.target.name, table, axes_of(table))
        return cls([series], Plan.of_series(series))

    def with_observed(
        self, timings: Iterable[Measurement] = (), refinements: Iterable[Refinement] = ()
    ) -> Self:
        return replace(self, observed=[*self.observed, *compiled(refinements), *measured(timings)])

    @property
    def axes(self) -> tuple[str, ...]:
        return self.series[0].axes

    @property
    def tables(self) -> list[Table]:
        return [series.table for series in self.series]

    @property
    def title(self) -> str:
        return self.name or self.plan.name or self.problems

    @cached_property
    def problems(self) -> str:
        first, *others = dict.fromkeys(table.title for table in self.tables)
        return f"{first} and {counted(len(others), 'other')}" if others else first

    def seen(self, series: Series) -> list[Observation]:
        """Those of its problems, target and flags, and of the very kernels that it predicts."""
        if not self.observed:
            return []
        setup, ops = series.setup, {row.op for row in series.table}
        return [
            x._replace(on_target=x.gpu is setup.gpu) if x.source == "measured" else x
            for x in self.observed
            if (x.target, {*without_side_effects(x.flags)})
            == (setup.target.name, {*setup.quiet_flags})
            and x.op in ops
            and x.change == _change(x.op, setup)
        ]
