"""What a measured sweep or a bundle is asked to time."""

from typing import NamedTuple

from iree_explorer.compare.running import runnable
from iree_explorer.inputs.commands import GivenFlags
from iree_explorer.inputs.sources import Problems
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.op import Op
from iree_explorer.predict.setup import GivenTarget, Settings, Setup, settled
from iree_explorer.studies.plan import Plan
from iree_explorer.studies.study import Study

MOST_CASES = 10_000  # each takes a second or more


class Case(NamedTuple):
    op: Op
    setup: Setup


def cases_of(
    problems: Study | Plan | Problems,
    target: GivenTarget,
    flags: GivenFlags | None,
    settings: Settings,
) -> list[Case]:
    """Each problem once under each setup. A study has its own targets and flags."""
    if isinstance(problems, Study):
        plan = problems.plan(target, flags, **settings)
    elif isinstance(problems, Plan):
        plan = problems
    else:
        workload, setup = settled(problems, target, flags, settings)
        plan = Plan(tuple(workload), (setup,))
    if plan.size > MOST_CASES:
        raise InputError(f"Up to {MOST_CASES:,} problems can be measured at once.")
    ops = dict.fromkeys(map(runnable, plan.ops()))
    return [Case(op, setup) for setup in plan.setups for op in ops]
