"""Searching tiles: rank the legal ones by the model, compile the best, and time them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from math import inf
from threading import Event
from typing import Unpack

from iree_explorer.compare.building import changes, spec_entry
from iree_explorer.compare.running import run
from iree_explorer.compare.spec import Spec
from iree_explorer.compare.verification import verified
from iree_explorer.inputs.commands import GivenFlags
from iree_explorer.inputs.sources import Problems
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.op import Op
from iree_explorer.ir.program import Problem
from iree_explorer.predict.dispatches import by_kernel
from iree_explorer.predict.outcome import Outcome, is_cold, outcome_of
from iree_explorer.predict.prediction import Prediction
from iree_explorer.predict.setup import GivenTarget, Settings, Setup, settled
from iree_explorer.runtime.devices import find_device
from iree_explorer.support.bulk import in_bulk
from iree_explorer.support.result import Note
from iree_explorer.tiles.override import NO_TILE, STRATEGY
from iree_explorer.tiles.space import Space
from iree_explorer.tiles.tile import Tile, as_tile
from iree_explorer.toolchain.pool import in_parallel
from iree_explorer.toolchain.process import TIMEOUT_S, Limits
from iree_explorer.tuning.editor import check_tile, tile_of, tiled_kernel
from iree_explorer.tuning.results import Candidate, Search, Skipped, Tuning
from iree_explorer.tuning.space import legal_tiles, space_of

TOP = 5
MAX_PROBLEMS = 1000
_ROUNDS = 3  # of `top` compiles each, until one has a tile that doesn't spill


def tune(
    problems: Problems,
    target: GivenTarget = None,
    flags: GivenFlags | None = None,
    *,
    tile: Tile | str | None = None,
    top: int = TOP,
    timeout_s: float = TIMEOUT_S,
    cancel: Event | None = None,
    on_progress: Callable[[Tuning], None] | None = None,
    **settings: Unpack[Settings],
) -> Tuning:
    """The best tile for each matmul, convolution and attention, and a tuning spec that has them.

    The `top` tiles of each are compiled, and timed if the target GPU is here. With `top=0` they are
    only ranked. A `tile` is taken in place of the search. `on_progress` gets the result so far.
    """
    if not (top >= 0 and timeout_s > 0):
        raise InputError("top can't be negative, and the time limit must be above zero.")
    workload, setup = settled(problems, target, flags, settings)
    tile, setup = setup.tile if tile is None else as_tile(tile), setup.with_tile(None)
    workload = by_kernel(workload, setup)
    repeats = Counter[Problem]()
    for entry in workload:
        repeats[entry.op] += entry.repeats
    if len(repeats) > MAX_PROBLEMS:
        raise InputError(f"tune takes up to {MAX_PROBLEMS:,} problems, not {len(repeats):,}.")
    result = Tuning(setup, notes=tuple(workload.remarks()))
    steps = _Tuner(setup, top, Limits(timeout_s, None, cancel), tile).steps(result, repeats)
    for result in steps:
        if on_progress:
            on_progress(result)
        if cancel and cancel.is_set():
            return result
    if not result.searches and result.skipped:
        reasons = [x.reason for x in result.skipped]
        raise InputError(next((x for x in reasons if x != NO_TILE), NO_TILE))
    return replace(result, complete=True)


@in_bulk()
def ranked(space: Space, default: Outcome) -> list[Candidate]:
    """The legal tiles but for the heuristics' own: the fastest first, and likely spills last."""
    setup, own, found = default.setup, tiled_kernel(default), []
    rest = None  # the time of the problem's other kernels
    for tile, kernel in legal_tiles(space, setup, is_cold(default.op)):
        if own and kernel.config == own.config:
            continue
        if rest is None:
            kernels = outcome_of(default.op, setup.with_tile(tile)).dispatches
            rest = sum(x.latency_us for x in kernels if x.strategy != STRATEGY)
        found.append(Candidate.estimated(tile, kernel, kernel.latency_us + rest))
    return sorted(found, key=lambda x: (x.likely_spills, x.latency_us))


class _Tuner:
    def __init__(self, setup: Setup, top: int, limits: Limits, tile: Tile | None) -> None:
        self.setup, self.top, self.limits, self.tile = setup, top, limits, tile
        self.can_time, self.notes = False, list[Note]()
        try:
            self.can_time = bool(top) and find_device().is_the(setup.gpu)
        except InputError as error:  # a GPU driver that is installed, but fails
            self.notes.append(Note("warning", f"Nothing was timed. {error}"))

    def steps(self, result: Tuning, repeats: Counter[Problem]) -> Iterator[Tuning]:
        """The result so far, after each piece of work."""
        twins = defaultdict[object, list[Outcome]](list)
        for op, count in repeats.items():
            default = outcome_of(op, self.setup)
            try:
                twins[self._identity(default)].append(default)
            except InputError as error:
                left = Skipped(op, str(error), default.latency_us and count * default.latency_us)
                result = replace(result, skipped=(*result.skipped, left))
        result = replace(result, notes=(*result.notes, *self.notes))
        if not twins:
            yield result
        for group in twins.values():
            lead, *others = sorted(group, key=lambda x: -repeats[x.op] * (x.latency_us or inf))
            done, search = result.searches, self._search(lead, repeats, self.tile, others)
            for step in self._searching(search):
                yield (result := replace(result, searches=(*done, search := step)))
            shared = search.best.tile if search.improved else None
            for twin in others:
                done = result.searches
                for step in self._searching(self._search(twin, repeats, shared, None)):
                    yield (result := replace(result, searches=(*done, step)))
        if self.top and any(x.improved for x in result.searches):
            chosen = [(x.op, x.best.tile if x.improved else None) for x in result.searches]
            chosen += [(x.op, None) for x in result.skipped]  # which a patch may change
            wanted = [(op, self.setup.with_tile(tile)) for op, tile in chosen]
            spec = Spec.of([Prediction.of(*x) for x in wanted if changes(*x)], self.limits)
            proofs = spec.prove(full=False, timeout_s=self.limits.timeout_s)
            yield replace(result, spec=spec, proofs=tuple(proofs))

    def _identity(self, default: Outcome) -> object:
        """What a spec sees of the op. Ops that differ only in what surrounds them share a tile."""
        op, setup = default.op, self.setup
        space = space_of(op, setup)
        if default.lacks and not self.tile:
            raise InputError(default.lacks)
        if self.tile and (broken := check_tile(op, setup, self.tile).broken):
            raise InputError(" ".join(broken))
        if not self.top:
            return op
        tile = self.tile or next((x for x, _ in legal_tiles(space, setup)), None)
        if tile is None:
            raise InputError("No tile is legal for it.")
        found = changes(op, setup := setup.with_tile(tile))
        if any(x.resplit for x in found):
            raise InputError("A patch changes its split sizes, which a tuning spec can't set.")
        change = next(x for x in found if x.kernel.strategy == STRATEGY)
        return spec_entry(change, setup, self.limits).matcher

    def _search(
        self,
        default: Outcome,
        repeats: Counter[Problem],
        tile: Tile | None,
        twins: Sequence[Outcome] | None,
    ) -> Search:
        """With a `tile`, or None for `twins`, nothing is searched."""
        op, setup = default.op, self.setup
        candidates = [Candidate.of(tile_of(default), default)]
        if tile:
            candidates.append(Candidate.of(tile, outcome_of(op, setup.with_tile(tile))))
        elif twins is not None:
            found = ranked(space_of(op, setup), default)
            candidates += [x for x in found if all(self._suits(x, twin) for twin in twins)]
        return Search(op, repeats[op], candidates, given=bool(tile) or twins is None)

    def _suits(self, candidate: Candidate, twin: Outcome) -> bool:
        """Whether an op that would get the tile too is no worse off."""
        latency = outcome_of(twin.op, self.setup.with_tile(candidate.tile)).latency_us
        return latency is not None and latency <= (twin.latency_us or inf)

    def _searching(self, search: Search) -> Iterator[Search]:
        yield search
        if not self.top:
            return
        for start in range(1, 1 + _ROUNDS * self.top, self.top):
            places = range(start if start > 1 else 0, min(start + self.top, len(search.candidates)))
            jobs = [(search.op, search.candidates[place]) for place in places]
            for place, built in zip(places, in_parallel(self._built, jobs, self.limits.cancel)):
                yield (search := search.with_candidate(place, built))
            if any(x.sound for x in search.candidates[1:]):
                break
        seconds, _, cancel = self.limits
        for place, candidate in enumerate(search.candidates):
            if candidate.kernel and self.can_time and isinstance(search.op, Op):
                timing = run(search.op, self._with(candidate), timeout_s=seconds, cancel=cancel)
                yield (
                    search := search.with_candidate(place, candidate._replace(measurement=timing))
                )

    def _with(self, candidate: Candidate) -> Setup:
        quiet = replace(self.setup, flags=self.setup.quiet_flags)
        return quiet.with_tile(None if candidate.is_default else candidate.tile)

    def _built(self, job: tuple[Problem, Candidate], stop: Event) -> Candidate:
        op, candidate = job
        prediction = Prediction.of(op, self._with(candidate))
        try:
            return candidate.built(verified(prediction, True, self.limits._replace(cancel=stop)))
        except InputError as error:
            return candidate._replace(fault=str(error))
