"""Searching the heuristics' knobs for values that suit a workload better than IREE's."""

import time
from collections.abc import Iterable, Sequence
from copy import replace
from dataclasses import dataclass
from fnmatch import fnmatch
from random import Random
from threading import Event
from typing import Unpack

from iree_explorer.compare.diff import Diff, diff
from iree_explorer.compare.sides import Side
from iree_explorer.heuristics.knobs import KNOBS, Knob
from iree_explorer.inputs.commands import GivenFlags
from iree_explorer.inputs.entries import Entry
from iree_explorer.inputs.sources import Problems, as_workload
from iree_explorer.ir.errors import InputError, unknown
from iree_explorer.predict.dispatches import by_kernel
from iree_explorer.predict.setup import GivenTargets, Settings, Setup
from iree_explorer.support.bulk import in_bulk
from iree_explorer.support.result import Note, Result
from iree_explorer.tuning.knob_optimiser import Optimiser
from iree_explorer.tuning.knob_scores import Scorer, Values, as_knob_patches

BUDGET_S = 120.0
LEAST_PROBLEMS = 4
_WORST_CONFIRMED, _MOST_CONFIRMED = 4, 20


@dataclass(frozen=True, repr=False)
class KnobSearch(Result):
    """The best values that were found, and the diffs that they make on both halves."""

    values: Values  # empty if nothing beats IREE's
    fitted: Diff
    held_out: Diff  # of the problems whose times the search never saw
    knobs: Sequence[str]  # those that were searched
    tried: int
    ruled_out: int  # for a new failure or spill
    complete: bool  # False if the time ran out first, or it was cancelled
    seed: int
    notes: Sequence[Note]

    @property
    def title(self) -> str:
        return "A search over the knobs"

    @property
    def patches(self) -> list[str]:
        """For `patches=` and `--patch`."""
        return as_knob_patches(self.values)

    @property
    def patch_file(self) -> str:
        if not self.values:
            raise InputError("The search found nothing better, so there is no patch to write.")
        rows = "".join(f'    "{name}": {value},\n' for name, value in self.values.items())
        return (
            f'"""Knobs from a search: {", ".join(self.patches)}."""\n\n'
            f"import iree_explorer as ix\n\nVALUES = {{\n{rows}}}\n\n\n"
            "def patch(policy):\n    for name, value in VALUES.items():\n"
            "        policy = ix.KNOBS[name].store(policy, value)\n    return policy\n"
        )

    @property
    def to_confirm(self) -> Diff:
        """What a bundle should time: the worst held-out losses, and others drawn at random."""
        changed = sorted(self.held_out.changes, key=lambda pair: -(pair.ratio or 0))
        worst, others = changed[:_WORST_CONFIRMED], changed[_WORST_CONFIRMED:]
        drawn = Random(self.seed).sample(others, min(len(others), _MOST_CONFIRMED - len(worst)))
        return replace(self.held_out, pairs=worst + drawn)

    def to_dict(self) -> dict[str, object]:
        return {
            "format": "iree-explorer search",
            "format_version": 1,
            "patches": self.patches,
            **{x: getattr(self, x) for x in ("knobs", "tried", "ruled_out", "complete", "seed")},
            "fitted": self.fitted.to_dict(),
            "held_out": self.held_out.to_dict(),
        }


@in_bulk()
def search(
    problems: Problems,
    targets: GivenTargets = None,
    flags: GivenFlags | None = None,
    *,
    knobs: Iterable[str] | str = "*",
    budget_s: float = BUDGET_S,
    seed: int = 0,
    cancel: Event | None = None,
    **settings: Unpack[Settings],
) -> KnobSearch:
    """Fit the knobs on half of the problems, and report on the other half. Nothing is compiled.

    `knobs` are names or patterns, such as "gemm.*". Values under which any problem of either half
    newly fails or spills are ruled out.
    """
    if not budget_s > 0:
        raise InputError("The time budget must be above zero.")
    deadline, workload = time.monotonic() + budget_s, as_workload(problems)
    setups = Setup.on_each(targets, flags, workload, **settings)
    workload = by_kernel(workload, setups[0])
    fitting, others = _halves(workload.entries, seed)
    optimiser = Optimiser(
        Scorer(fitting, setups),
        Scorer(others, setups),
        lambda: time.monotonic() > deadline or bool(cancel and cancel.is_set()),
    )
    values, complete = optimiser.run(_named(knobs), seed)
    own, stock = setups[0].patches, [replace(setup, patches=()) for setup in setups]
    given = problems if isinstance(problems, str | list) else workload  # for its command
    whole = diff(given, stock, before=Side(own), after=Side([*own, *as_knob_patches(values)]))
    seen = {entry.op for entry in fitting}
    fitted, held_out = (
        replace(whole, pairs=[x for x in whole.pairs if (x.before.op in seen) is side])
        for side in (True, False)
    )
    counts = optimiser.fitting.tried, len(optimiser.ruled_out)
    names, notes = list(optimiser.grids), tuple(workload.remarks())
    return KnobSearch(values, fitted, held_out, names, *counts, complete, seed, notes)


def _halves(entries: Sequence[Entry], seed: int) -> tuple[list[Entry], list[Entry]]:
    """A problem that is listed twice is on one side only."""
    ops = list(dict.fromkeys(entry.op for entry in entries))
    if len(ops) < LEAST_PROBLEMS:
        raise InputError(f"A search needs at least {LEAST_PROBLEMS} problems, to hold half back.")
    fitting = set(Random(seed).sample(ops, (len(ops) + 1) // 2))
    return [x for x in entries if x.op in fitting], [x for x in entries if x.op not in fitting]


def _named(patterns: Iterable[str] | str) -> list[Knob]:
    found: dict[str, Knob] = {}
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        if not (matching := {name: x for name, x in KNOBS.items() if fnmatch(name, pattern)}):
            raise unknown("knob", pattern, KNOBS)
        found |= matching
    return list(found.values())
