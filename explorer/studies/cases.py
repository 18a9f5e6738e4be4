"""What a measured sweep or a bundle is asked to time."""

from collections.abc import Iterable
from typing import NamedTuple

from iree_explorer.heuristics.flags import as_flags
from iree_explorer.inputs.entries import Entry
from iree_explorer.inputs.lines import as_op, expand
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.op import Op
from iree_explorer.studies.study import Study
from iree_explorer.targets.known import Target, find_target

MOST_CASES = 10_000  # each takes a second or more

Problems = Study | str | Op | Iterable[Op | Entry | str]


class Case(NamedTuple):
    op: Op
    target: Target
    flags: tuple[str, ...]


def cases_of(problems: Problems, target: str | None, flags: Iterable[str]) -> list[Case]:
    """Each once. A study has its own targets and flags."""
    targets, given = [target or "mi300x"], as_flags(flags)
    if isinstance(problems, Study):
        if problems.patches:
            raise InputError("The compiler knows nothing of patches, so they can't be measured.")
        targets = [target] if target else list(problems.targets)
        given = given or as_flags(problems.flags)
        problems = problems.ops()
    ops: dict[Op, None] = {}
    for item in [problems] if isinstance(problems, str | Op) else problems:
        problem = item.op if isinstance(item, Entry) else item
        for op in expand(problem) if isinstance(problem, str) else [as_op(problem)]:
            ops[op] = None
            if len(ops) * len(targets) > MOST_CASES:
                raise InputError(f"Up to {MOST_CASES:,} problems can be measured at once.")
    return [Case(op, find_target(name), given) for name in targets for op in ops]
