"""Searching tiles: rank the legal ones by the model, compile the best, and time them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from threading import Event
from typing import Unpack

from iree_explorer.compare.running import run
from iree_explorer.compare.verification import verify
from iree_explorer.inputs.commands import GivenFlags
from iree_explorer.inputs.sources import Problems
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.program import Problem
from iree_explorer.predict.dispatches import by_kernel
from iree_explorer.predict.outcome import Outcome, outcome_of
from iree_explorer.predict.prediction import Prediction
from iree_explorer.predict.setup import GivenTarget, Settings, Setup, settled
from iree_explorer.runtime.measurement import Measurement
from iree_explorer.runtime.runner import find_device
from iree_explorer.support.bulk import in_bulk
from iree_explorer.tiles.override import STRATEGY
from iree_explorer.tiles.space import Space
from iree_explorer.tiles.tile import Tile, as_tile
from iree_explorer.toolchain.matchers import matcher
from iree_explorer.toolchain.pool import in_parallel
from iree_explorer.toolchain.process import TIMEOUT_S, Limits
from iree_explorer.tuning.editor import check_tile, tile_of, tiled_kernel
from iree_explorer.tuning.results import Candidate, Search, Tuning
from iree_explorer.tuning.space import legal_tiles, space_of
from iree_explorer.tuning.spec import Entry, Spec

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
    workload = by_kernel(workload, setup)
    repeats: dict[Problem, int] = {}
    for entry in workload:
        repeats[entry.op] = repeats.get(entry.op, 0) + entry.repeats
    if len(repeats) > MAX_PROBLEMS:
        raise InputError(f"tune takes up to {MAX_PROBLEMS:,} problems, not {len(repeats):,}.")
    result = Tuning(setup, notes=tuple(workload.remarks()))
    steps = _Tuner(setup, top, Limits(timeout_s, None, cancel)).steps(
        result, repeats, None if tile is None else as_tile(tile)
    )
    for result in steps:
        if on_progress:
            on_progress(result)
        if cancel and cancel.is_set():
            return result
    if not result.searches and result.skipped:
        raise InputError(result.skipped[0][1])
    return replace(result, complete=True)


@in_bulk()
def ranked(space: Space, default: Outcome) -> list[Candidate]:
    """The legal tiles but for the heuristics' own: the fastest first, and likely spills last."""
    setup, own, found = default.setup, tiled_kernel(default), []
    rest = None  # the time of the problem's other kernels
    for tile, kernel in legal_tiles(space, setup):
        if own and kernel.config == own.config:
            continue
        if rest is None:
            kernels = outcome_of(default.op, setup.with_tile(tile)).dispatches
            rest = sum(x.latency_us for x in kernels if x.strategy != STRATEGY)
        found.append(Candidate.estimated(tile, kernel, kernel.latency_us + rest))
    return sorted(found, key=lambda x: (x.likely_spills, x.latency_us))


class _Tuner:
    def __init__(self, setup: Setup, top: int, limits: Limits) -> None:
        self.setup, self.top, self.limits = setup, top, limits
        self.matchers: dict[Problem, str] = {}

    def steps(
        self, result: Tuning, repeats: dict[Problem, int], tile: Tile | None
    ) -> Iterator[Tuning]:
        for op, count in repeats.items():
            done = result.searches
            try:
                search = self._start(op, count, tile, done)
            except InputError as error:
                yield (result := replace(result, skipped=(*result.skipped, (op, str(error)))))
                continue
            for step in self._searching(search):
                yield (result := replace(result, searches=(*done, step)))
        improved = [(x.op, x.best) for x in result.searches if x.improved]
        if self.top and improved:
            spec = self._spec(*improved)
            proofs = spec.prove(full=False, timeout_s=self.limits.timeout_s)
            yield replace(result, spec=spec, proofs=tuple(proofs))

    def _start(self, op: Problem, count: int, tile: Tile | None, done: Sequence[Search]) -> Search:
        """A spec can't tell apart ops that differ only around them, so those share a tile."""
        setup, given = self.setup, tile is not None
        space, default = space_of(op, setup), outcome_of(op, setup)
        candidates = [Candidate.of(tile_of(default), default)]
        if tile and (broken := check_tile(op, setup, tile).broken):
            raise InputError(" ".join(broken))
        if self.top:
            self.matchers[op] = own = matcher(
                op, space.dispatch, setup.target.name, setup.quiet_flags, self.limits
            )
            if twin := next((x for x in done if self.matchers[x.op] == own), None):
                tile, given = twin.best.tile if twin.improved else None, True
        if tile:
            candidates.append(Candidate.of(tile, outcome_of(op, setup.with_tile(tile))))
        return Search(op, count, candidates + ([] if given else ranked(space, default)), given)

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
        if find_device().is_the(self.setup.target):
            for place, candidate in enumerate(search.candidates):
                if candidate.kernel:
                    timed = candidate._replace(measurement=self._timed(search.op, candidate))
                    yield (search := search.with_candidate(place, timed))

    def _spec(self, *chosen: tuple[Problem, Candidate]) -> Spec:
        tiles = ((op, candidate.tile) for op, candidate in chosen if candidate.tile)
        with_tile, matchers = self.setup.with_tile, self.matchers
        return Spec([Entry(x, Prediction.of(op, with_tile(x)), matchers[op]) for op, x in tiles])

    def _built(self, job: tuple[Problem, Candidate], stop: Event) -> Candidate:
        (op, candidate), seconds = job, self.limits.timeout_s
        if candidate.is_default:
            proof = verify(op, self.setup, full=True, timeout_s=seconds, cancel=stop)
        else:
            [proof] = self._spec(job).prove(timeout_s=seconds, cancel=stop)
        return candidate.built(proof)

    def _timed(self, op: Problem, candidate: Candidate) -> Measurement:
        seconds, _, cancel = self.limits
        timed = partial(run, op, self.setup, timeout_s=seconds, cancel=cancel)
        if candidate.is_default:
            return timed(self.setup.quiet_flags)
        with self._spec((op, candidate)).flag() as flag:
            return timed((*self.setup.quiet_flags, flag)).changed(
                flags=self.setup.flags, tile=str(candidate.tile)
            )
