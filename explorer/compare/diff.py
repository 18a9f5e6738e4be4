"""Two sides over many problems: which of them change, and for better or worse."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from threading import Event
from typing import TYPE_CHECKING

from iree_explorer.compare.change_map import ChangeMap, maps_of
from iree_explorer.compare.pairs import REGRESSIONS, Pair, compare
from iree_explorer.compare.sides import Port, Side
from iree_explorer.heuristics.flags import as_flags
from iree_explorer.heuristics.patches import as_patches
from iree_explorer.heuristics.policy import Patch
from iree_explorer.inputs.entries import Entry
from iree_explorer.inputs.lines import check_count
from iree_explorer.inputs.sources import Problems, as_workload
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.program import forming_flags
from iree_explorer.model.profile import GivenProfile, Profile, as_profile
from iree_explorer.predict.predictor import Predictor
from iree_explorer.predict.rows import workload_for
from iree_explorer.predict.table import Table
from iree_explorer.present.describe import diff as diff_report
from iree_explorer.present.markup.blocks import Block, Note
from iree_explorer.support.progress import progress
from iree_explorer.support.result import Displayable
from iree_explorer.targets.known import IREE_VERSION, TARGETS, find_target

if TYPE_CHECKING:
    from iree_explorer.present.plots.figure import Figure

TOLERANCE = 0.1
_PORT = Side()


@dataclass(frozen=True, repr=False)
class Diff(Displayable):
    """A pair for each target and problem. It is not `complete` if it was cancelled."""

    title: str
    before: str
    after: str
    pairs: Sequence[Pair]
    tolerance: float
    notes: Sequence[Note]
    complete: bool

    @cached_property
    def changes(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.changed]

    @cached_property
    def regressions(self) -> list[Pair]:
        """The worst first: by kind, then by estimated loss."""
        found = (pair for pair in self.pairs if pair.kind in REGRESSIONS)
        return sorted(found, key=lambda x: (REGRESSIONS.index(x.kind), -(x.ratio or 0)))

    @cached_property
    def gains(self) -> list[Pair]:
        found = (pair for pair in self.pairs if pair.kind in ("faster", "fixed"))
        return sorted(found, key=lambda pair: pair.ratio or 0)

    @cached_property
    def maps(self) -> list[ChangeMap]:
        return maps_of(self.pairs)

    def plot(self) -> Figure:
        """Where the problems change."""
        from iree_explorer.present.plots.change_figure import map_figure

        return map_figure(self.maps, self.title)

    def blocks(self) -> Iterator[Block]:
        return diff_report.blocks(self)

    def markdown(self) -> str:
        """For a pull request."""
        from iree_explorer.present.markup.markdown import to_markdown

        return to_markdown(self.blocks())

    def to_dict(self) -> dict[str, object]:
        return diff_report.as_dict(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .md or .json file, or the map with it in .html, or alone as an image."""
        from iree_explorer.present.files.saving import save

        save(self, path)


def diff(
    problems: Problems,
    targets: str | Iterable[str] = "mi300x",
    flags: Iterable[str] = (),
    patches: Iterable[Patch] = (),
    *,
    before: Side = _PORT,
    after: Side = _PORT,
    profile: GivenProfile = None,
    tolerance: float = TOLERANCE,
    full: bool = False,
    timeout_s: float = 120,
    cancel: Event | None = None,
) -> Diff:
    """Compare two sides on each of `targets`, which may be "all".

    Both sides get `flags`; only the later gets `patches`. An estimate that moves by more than
    `tolerance` is a gain or a loss. With `full`, a compiler builds the kernels and so shows its
    own failures; otherwise it stops at the configs, and later failures are predicted.
    """
    if not (tolerance >= 0 and timeout_s > 0):
        raise InputError("The tolerance can't be negative, and the time limit must be above zero.")
    flags, names, profile = as_flags(flags), _target_names(targets), as_profile(profile)
    before = before._replace(patches=as_patches(before.patches))
    after = after._replace(patches=(*as_patches(after.patches), *as_patches(patches)))
    (old, old_on), (new, new_on) = (
        _set_up(x, flags, profile, full, timeout_s) for x in (before, after)
    )
    if before.target and after.target:
        names = [find_target(before.target).name]
    sides = {name: (old_on(name), new_on(name)) for name in names}
    workload, (earlier, later) = as_workload(problems), (x.predictor for x in sides[names[0]])
    if forming_flags(earlier.flags) == forming_flags(later.flags):  # else a model is one problem
        workload = workload_for(workload, earlier)
    check_count(count := len(workload) * len(names))

    def pair(job: tuple[str, Entry], stop: Event | None = None) -> Pair:
        name, entry = job
        first, second = sides[name]
        return compare(name, first(entry, stop), second(entry, stop), tolerance)

    jobs = ((name, entry) for name in names for entry in workload)
    results: Iterator[Pair] = map(pair, jobs)
    if before.compiler or after.compiler:
        from iree_explorer.toolchain.pool import in_parallel

        results = in_parallel(pair, jobs, cancel)
    pairs = []
    for result in progress(results, count):
        if cancel and cancel.is_set():
            break
        pairs.append(result)
    notes = [*_notes(before, after, full), *workload.remarks()]
    rows = [pair.before for pair in pairs[: len(workload)]]
    title = Table(rows, earlier).title
    return Diff(title, old, new, pairs, tolerance, notes, len(pairs) == count)


def _target_names(targets: str | Iterable[str]) -> list[str]:
    listed = targets.replace(",", " ").split() if isinstance(targets, str) else list(targets)
    if "all" in (str(name).lower() for name in listed):
        return list(TARGETS)
    if not listed:
        raise InputError("A diff needs a target, or all.")
    return list(dict.fromkeys(find_target(name).name for name in listed))


def _set_up(
    side: Side, shared: Sequence[str], profile: Profile, full: bool, timeout_s: float
) -> tuple[str, Callable[[str], Port]]:
    """The side in words, and what answers for it on a target."""
    flags, patches = (*shared, *as_flags(side.flags)), as_patches(side.patches)
    if side.compiler and patches:
        raise InputError("A patch changes the port, so a side can't have a compiler as well.")
    words = [f"on {find_target(side.target)}"] if side.target else []
    words += [f"with {' '.join([*map(str, patches), *flags])}"] if patches or flags else []
    if not side.compiler:
        text = " ".join([f"the port of {IREE_VERSION}", *words])
        return text, lambda target: Port(Predictor(side.target or target, flags, patches, profile))
    from iree_explorer.compare.compilers import Compiler, find_build

    build = find_build(side.compiler)
    text = " ".join([f"iree-compile {build.version}", *words])
    return text, lambda target: Compiler(
        side.target or target, flags, profile, build, full, timeout_s
    )


def _notes(before: Side, after: Side, full: bool) -> Iterator[Note]:
    for patch in dict.fromkeys(as_patches([*before.patches, *after.patches])):
        if patch.summary:
            commit = f" (iree-org/iree@{patch.commit})" if patch.commit else ""
            yield Note("info", f"{patch.name}{commit}: {patch.summary}")
    if (before.compiler or after.compiler) and not full:
        yield Note("info", "Compiles stopped at the configs; failures after that are predicted.")
