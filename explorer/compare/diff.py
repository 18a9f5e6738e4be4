"""Two sides over many problems: which of them change, and for better or worse."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import replace
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from math import exp, log
from statistics import fmean
from threading import Event
from typing import Any, Unpack

from iree_explorer.compare.change_map import ChangeMap, maps_of
from iree_explorer.compare.diff_sides import notes_on, set_up
from iree_explorer.compare.pairs import KINDS, REGRESSIONS, Pair, pairs_of
from iree_explorer.compare.remaking import DiffCommand, diff_command
from iree_explorer.compare.sides import Side
from iree_explorer.heuristics.patches import as_patches
from iree_explorer.inputs.commands import GivenFlags
from iree_explorer.inputs.entries import Entry
from iree_explorer.inputs.lines import check_count
from iree_explorer.inputs.sources import Problems, as_workload
from iree_explorer.ir.errors import InputError
from iree_explorer.predict.dispatches import by_kernel, form_ahead
from iree_explorer.predict.setup import GivenTargets, Settings, Setup
from iree_explorer.predict.table import Table
from iree_explorer.support.bulk import batches, in_bulk
from iree_explorer.support.progress import progress
from iree_explorer.support.result import Note, Result
lazy from iree_explorer.compare.building import changes
lazy from iree_explorer.compare.measured_pairs import with_timings
lazy from iree_explorer.compare.spec import Spec
lazy from iree_explorer.predict.prediction import Prediction
lazy from iree_explorer.runtime.reading import read_timings
lazy from iree_explorer.runtime.timings import Timings
lazy from iree_explorer.toolchain.pool import in_parallel
lazy from iree_explorer.toolchain.process import Limits

TOLERANCE = 0.1
_PORT = Side()


@dataclass(frozen=True, repr=False)
class Diff(Result):
    """A pair for each target and problem. It is not `complete` if it was cancelled."""

    title: str
    before: str
    after: str
    pairs: Sequence[Pair]
    tolerance: float
    notes: Sequence[Note]
    complete: bool
    setups: Mapping[str, tuple[Setup, Setup]]  # before and after, by target
    has_compiler: bool  # a side is a compiler, and not the port
    command: DiffCommand  # the one that makes it again

    @cached_property
    def changes(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.changed]

    @cached_property
    def regressions(self) -> list[Pair]:
        """The worst first: measured ones before the others, then by kind, then by loss."""
        found = (pair for pair in self.pairs if pair.kind in REGRESSIONS)
        return sorted(found, key=lambda x: (not x.measured, REGRESSIONS.index(x.kind), -_ratio(x)))

    @cached_property
    def gains(self) -> list[Pair]:
        found = (pair for pair in self.pairs if pair.kind in ("faster", "fixed"))
        return sorted(found, key=lambda pair: (not pair.measured, _ratio(pair)))

    @cached_property
    def speedup(self) -> float | None:
        """Estimated: the geometric mean over the problems, each weighted by its count."""
        return mean_speedup((pair.ratio, pair.before.repeats) for pair in self.pairs)

    @cached_property
    def measured_speedup(self) -> float | None:
        """The same, over the changed problems that were timed on both sides."""
        return mean_speedup((pair.measured_ratio, pair.before.repeats) for pair in self.pairs)

    @cached_property
    def totals(self) -> tuple[float, float]:
        return totals_of(self.pairs)

    def given_as(self, words: str) -> Diff:
        """With a command that names the problems as a command line did."""
        named = self.command._replace(problems=words)
        return self if words in ("", "-") else replace(self, command=named)

    def with_timings(self, timings: Timings | str | os.PathLike[str]) -> Diff:
        """With what a bundle or `measure` gave. Measured times then decide gains and losses."""
        if self.has_compiler:
            raise InputError("Timings are of the installed compiler, so no side may be another.")
        if isinstance(timings, str | os.PathLike):
            timings = read_timings(timings, next(iter(self.setups)))
        pairs, notes = with_timings(self.pairs, self.setups, timings, self.tolerance)
        notes += [Note("error", f"The timings, {row}") for row in timings.bad_rows]
        return replace(self, pairs=pairs, notes=[*self.notes, *notes])

    @cached_property
    def maps(self) -> list[ChangeMap]:
        return maps_of(self.pairs)

    def spec(self, *, timeout_s: float = 120, cancel: Event | None = None) -> Spec:
        """The tuning spec that makes stock IREE build the after side, proved by compiling."""
        if len(self.setups) > 1:
            raise InputError("A tuning spec is for one target. Make the diff on one.")
        [(_, after)] = self.setups.values()
        if not (after.patches or after.tile):
            raise InputError("The after side has no patch, so IREE builds it without a spec.")
        ops = dict.fromkeys(pair.after.op for pair in self.pairs if pair.compared)
        wanted = [Prediction.of(op, after) for op in ops if changes(op, after)]
        spec = Spec.of(wanted, Limits(timeout_s, None, cancel))
        for proof in spec.prove(full=False, timeout_s=timeout_s, cancel=cancel):
            if not proof.ok:
                raise InputError(f"The spec doesn't apply to {proof.prediction.op}. {proof.fault}")
        return spec

    def plot(self) -> Any:
        """A figure of where the problems change."""
        return Result.presenter().plot(self)

    def to_dict(self) -> dict[str, object]:
        tally = Counter(pair.kind for pair in self.pairs)
        return {
            "format": "iree-explorer diff",
            "format_version": 1,
            "before": self.before,
            "after": self.after,
            "notes": [note.text for note in self.notes],
            "complete": self.complete,
            "tolerance": self.tolerance,
            "problems": len(self.pairs),
            "not_compared": sum(not pair.compared for pair in self.pairs),
            "changed": len(self.changes),
            "regressions": len(self.regressions),
            "kinds": {kind: tally[kind] for kind in KINDS},
            "estimated_speedup": self.speedup,
            "measured_speedup": self.measured_speedup,
            "command": str(self.command),
            "pairs": [pair.to_dict() for pair in self.pairs if pair.kind != "same"],
        }


def _ratio(pair: Pair) -> float:
    return pair.measured_ratio or pair.ratio or 0


def totals_of(pairs: Iterable[Pair]) -> tuple[float, float]:
    """Estimated µs before and after, with repeats, of the problems that have both times."""
    known = [pair for pair in pairs if pair.ratio]
    return sum(x.before.total_us for x in known), sum(x.after.total_us for x in known)


def mean_speedup(ratios: Iterable[tuple[float | None, int]]) -> float | None:
    """The geometric mean of before over after, from each time's ratio and its weight."""
    known = [(log(ratio), weight) for ratio, weight in ratios if ratio and weight]
    return exp(-fmean(*zip(*known))) if known else None


@in_bulk()
def diff(
    problems: Problems,
    targets: GivenTargets = None,
    flags: GivenFlags | None = None,
    *,
    before: Side = _PORT,
    after: Side = _PORT,
    tolerance: float = TOLERANCE,
    timings: Timings | str | os.PathLike[str] | None = None,
    full: bool = False,
    timeout_s: float = 120,
    cancel: Event | None = None,
    **settings: Unpack[Settings],
) -> Diff:
    """Compare two sides on each of `targets`, which may be "all".

    Both sides get `flags`; only the later gets `patches`. An estimate that moves by more than
    `tolerance` is a gain or a loss. With `full`, a compiler builds the kernels and so shows its
    own failures; otherwise it stops at the configs, and later failures are predicted.
    `timings` are those of a bundle of the same diff.
    """
    if not (tolerance >= 0 and timeout_s > 0):
        raise InputError("The tolerance can't be negative, and the time limit must be above zero.")
    workload = as_workload(problems)
    shared = Setup.on_each(
        before.target if before.target and after.target else targets, flags, workload, **settings
    )
    before = before._replace(patches=as_patches(before.patches))
    after = after._replace(patches=(*as_patches(after.patches), *shared[0].patches))
    shared = [replace(setup, patches=()) for setup in shared]
    (old, old_on), (new, new_on) = (set_up(x, shared[0], full, timeout_s) for x in (before, after))
    options = [f"--tolerance={100 * tolerance:g}"] * (tolerance != TOLERANCE) + ["--full"] * full
    command = diff_command(problems, workload, shared, (before, after), options)
    sides = {setup.target.name: (old_on(setup), new_on(setup)) for setup in shared}
    earlier, later = (side.setup for side in sides[shared[0].target.name])
    if earlier.forming_flags == later.forming_flags:  # else a model is one problem
        workload = by_kernel(workload, earlier)
    check_count(count := len(workload) * len(sides))
    for side in chain(*sides.values()):
        form_ahead((entry.op for entry in workload), side.setup, cancel)

    def compared(job: tuple[str, Sequence[Entry]], stop: Event | None = None) -> list[Pair]:
        name, entries = job
        return pairs_of(name, *sides[name], entries, tolerance, stop)

    results: Iterator[list[Pair]]
    if before.compiler or after.compiler:
        results = in_parallel(compared, ((name, [x]) for name in sides for x in workload), cancel)
    else:
        results = map(compared, ((name, x) for name in sides for x in batches(workload)))
    pairs = []
    for pair in progress(chain.from_iterable(results), count):
        if cancel and cancel.is_set():
            break
        pairs.append(pair)
    notes = [*notes_on(before, after, full), *workload.remarks()]
    rows = [pair.before for pair in pairs[: len(workload)]]
    title = Table(rows, earlier).title
    setups = {name: (first.setup, second.setup) for name, (first, second) in sides.items()}
    has_compiler, complete = bool(before.compiler or after.compiler), len(pairs) == count
    found = Diff(title, old, new, pairs, tolerance, notes, complete, setups, has_compiler, command)
    return found if timings is None else found.with_timings(timings)
