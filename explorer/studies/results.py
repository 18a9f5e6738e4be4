"""A study's predictions, with what compiles and runs have shown of its problems."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from iree_explorer.ir.errors import InputError
from iree_explorer.ir.op import Op
from iree_explorer.model.profile import GivenProfile
from iree_explorer.predict.table import Table
from iree_explorer.present.markup.blocks import Block
from iree_explorer.runtime.measurement import Measurement
from iree_explorer.studies.series import Plan, Series, axes_of
from iree_explorer.studies.study import Study
from iree_explorer.support.result import Displayable
from iree_explorer.support.words import counted


class Observation(NamedTuple):
    """What a compile or a run showed of one problem."""

    op: Op
    target: str
    flags: tuple[str, ...]
    source: str  # "compiled" or "measured"
    latency_us: float | None = None  # compiled: the estimate, refined with the real kernel
    spread_us: tuple[float, float] | None = None
    waves_per_simd: int | None = None
    device: str = ""
    on_target: bool = True  # else its time says nothing of the target, and is drawn apart


def measured(timings: Iterable[Measurement]) -> list[Observation]:
    """A time with a tile of the user's own is not of the kernel that was predicted."""
    return [
        Observation(x.op, x.target, x.flags, "measured", x.median_us, x.quartiles_us)._replace(
            device=str(x.device), on_target=x.on_target
        )
        for x in timings
        if x.ok and not x.tile
    ]


def compiled(refinements: Iterable[Any]) -> Iterator[Observation]:
    """From what `ix.refine` gives."""
    for refinement in refinements:
        ported = refinement.verification.prediction
        for kernel in refinement:
            if kernel.predicted is ported.main:
                problem, waves = (ported.op, ported.target.name, ported.flags), kernel.occupancy[0]
                yield Observation(*problem, "compiled", refinement.latency_us, None, waves)


@dataclass(frozen=True, repr=False)
class Results(Displayable):
    series: Sequence[Series]
    plan: Plan | None = None  # None for a lone table
    name: str = ""
    observed: Sequence[Observation] = ()  # of any problems; `seen` has those that belong

    @property
    def axes(self) -> tuple[str, ...]:
        return self.series[0].axes

    @property
    def tables(self) -> list[Table]:
        return [series.table for series in self.series]

    @property
    def study(self) -> Study | None:
        return (self.plan or Plan.of_series(self.series[0])).study(self.name)

    @property
    def title(self) -> str:
        return self.name or self.problems

    @cached_property
    def problems(self) -> str:
        first, *others = dict.fromkeys(table.title for table in self.tables)
        return f"{first} and {counted(len(others), 'other')}" if others else first

    def seen(self, series: Series) -> list[Observation]:
        """Under a patch there are none: what was compiled or run is IREE's own choice."""
        table = series.table
        if table.predictor.patches or not self.observed:
            return []
        ops, settings = {row.op for row in table}, (table.target.name, set(table.flags))
        return [x for x in self.observed if (x.target, set(x.flags)) == settings and x.op in ops]

    def blocks(self) -> Iterator[Block]:
        from iree_explorer.present.describe.findings import summary

        return summary(self)


Subject = Study | Table | Results


def results_of(
    subject: Subject,
    timings: Iterable[Measurement] = (),
    refinements: Iterable[Any] = (),
    profile: GivenProfile = None,
) -> Results:
    if isinstance(subject, Study):
        plan = Plan.of_study(subject, profile)
        subject = Results(list(plan.series()), plan, subject.title)
    elif profile is not None:
        raise InputError("These rows are already estimated. Give the profile to sweep.")
    elif isinstance(subject, Table):
        if not len(subject):
            raise InputError("The sweep is empty: there is nothing to show.")
        subject = Results([Series(subject.target.name, subject, axes_of(subject))])
    elif not isinstance(subject, Results):
        raise InputError(f"Expected a Study or a Table, not a {type(subject).__name__}.")
    seen = [*compiled(refinements), *measured(timings)]
    return replace(subject, observed=[*subject.observed, *seen]) if seen else subject
