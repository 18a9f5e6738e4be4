"""What a measured sweep or a bundle is asked to time."""

from typing import NamedTuple

from iree_explorer.compare.diff import Diff
from iree_explorer.compare.running import runnable
from iree_explorer.inputs.commands import GivenFlags
from iree_explorer.inputs.sources import Problems
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.op import Op
from iree_explorer.predict.setup import GivenTarget, Settings, Setup, settled
from iree_explorer.studies.plan import Plan
from iree_explorer.studies.study import Study

MOST_CASES = 10_000  # each takes a second or more

type Timed = Diff | Study | Plan | Problems


class Case(NamedTuple):
    op: Op
    setup: Setup


def cases_of(
    problems: Timed, target: GivenTarget, flags: GivenFlags | None, settings: Settings
) -> list[Case]:
    """Each problem once under each setup. A study or a diff has its own targets and flags."""
    if isinstance(problems, Diff):
        return _both_sides(problems)
    if isinstance(problems, Study):
        plan = problems.plan(target, flags, **settings)
    elif isinstance(problems, Plan):
        plan = problems
    else:
        workload, setup = settled(problems, target, flags, settings)
        plan = Plan(tuple(workload), (setup,))
    _check_count(plan.size)
    ops = dict.fromkeys(plan.ops())
    return [Case(runnable(setup.own(op)), setup) for setup in plan.setups for op in ops]


def _both_sides(diff: Diff) -> list[Case]:
    """Of the problems that change, with each after right behind its before."""
    if diff.has_compiler:
        raise InputError("Only the installed compiler builds what is timed, so no side may be one.")
    cases = dict.fromkeys(
        Case(runnable(setup.own(pair.before.op)), setup)
        for pair in diff.pairs
        if pair.kind != "same"
        for setup in diff.setups[pair.target]
    )
    if not cases:
        raise InputError("The diff changes no problem, so there is nothing to time.")
    _check_count(len(cases))
    return list(cases)


def _check_count(count: int) -> None:
    if count > MOST_CASES:
        raise InputError(f"Up to {MOST_CASES:,} problems can be measured at once, not {count:,}.")
