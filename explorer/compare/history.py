"""Which of upstream's changes to the heuristics moved a workload."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from threading import Event
from typing import Unpack

from iree_explorer.compare.diff import Diff, diff
from iree_explorer.compare.sides import Side
from iree_explorer.heuristics.patches import PATCHES
from iree_explorer.inputs.commands import GivenFlags
from iree_explorer.inputs.sources import Problems
from iree_explorer.ir.program import Program
from iree_explorer.predict.dispatches import by_kernel, needs_compiler
from iree_explorer.predict.setup import GivenTarget, Settings, Setup, settled
from iree_explorer.support.progress import progress
from iree_explorer.support.result import Note, Result

UNDO = "undo-"


@dataclass(frozen=True, repr=False)
class History(Result):
    """For each `undo-N` patch, the diff from today's rules without that change to today's."""

    title: str
    setup: Setup
    diffs: Mapping[str, Diff]
    unknown: Sequence[str]  # patches to split sizes, where the compiler forms the dispatches
    notes: Sequence[Note]

    @property
    def moved(self) -> dict[str, Diff]:
        """The changes that move any problem, the largest effect on the total time first."""
        found = [(name, x) for name, x in self.diffs.items() if x.changes]
        return dict(sorted(found, key=lambda pair: -abs(pair[1].totals[0] - pair[1].totals[1])))

    def to_dict(self) -> dict[str, object]:
        return {
            "format": "iree-explorer history",
            "format_version": 1,
            "moved": {name: found.to_dict() for name, found in self.moved.items()},
            "unmoved": [name for name, found in self.diffs.items() if not found.changes],
            "unknown": list(self.unknown),
        }


def history(
    problems: Problems,
    target: GivenTarget = None,
    flags: GivenFlags | None = None,
    *,
    cancel: Event | None = None,
    **settings: Unpack[Settings],
) -> History:
    """Take each of upstream's changes out of today's rules in turn, and see what it moves."""
    workload, setup = settled(problems, target, flags, settings)
    kernels = by_kernel(workload, setup)
    formed = any(isinstance(x.op, Program) or needs_compiler(x.op, setup) for x in kernels)
    diffs, unknown = {}, []
    undoing = [patch for name, patch in PATCHES.items() if name.startswith(UNDO)]
    for patch in progress(undoing, len(undoing)):
        lowering = patch(setup.policy).lowering
        if formed and lowering.split_reduction and lowering != setup.policy.lowering:
            unknown.append(patch.name)
            continue
        before = Side([*setup.patches, patch])
        diffs[patch.name] = diff(kernels, setup, before=before, cancel=cancel)
    title = str(workload.programs[0]) if len(workload.programs) == len(workload) == 1 else ""
    return History(
        title or next(iter(diffs.values())).title, setup, diffs, unknown, tuple(kernels.remarks())
    )
