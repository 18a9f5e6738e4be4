"""Differential evolution over a grid of values for each knob, one group of knobs at a time."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from math import sqrt
from random import Random
from typing import Any

lazy from scipy.optimize import differential_evolution

from iree_explorer.heuristics.knobs import KNOBS, Knob
from iree_explorer.support.progress import progress
from iree_explorer.tuning.knob_scores import Scorer, Values, as_knob_patches

_FACTORS = tuple(2 ** (step / 2) for step in range(-4, 5))  # of IREE's values, which are tried
_PER_KNOB = 0.03  # over the root of the number of problems: the gain that a changed knob must bring
_PASSES, _MOST_GENERATIONS = 2, 100


class _OutOfTime(Exception):
    pass


class Optimiser:
    def __init__(self, fitting: Scorer, held_out: Scorer, must_stop: Callable[[], bool]) -> None:
        self.fitting, self.held_out, self.must_stop = fitting, held_out, must_stop
        self.grids: dict[str, list[int]] = {}
        self.best: tuple[float, Values] = 0.0, {}
        self.ruled_out: set[tuple[str, ...]] = set()

    def run(self, knobs: Sequence[Knob], seed: int) -> tuple[Values, bool]:
        try:
            for knob in knobs:
                grid = sorted({_nearest(knob, knob.default * factor) for factor in _FACTORS})
                ends = ({knob.name: x} for x in (grid[0], grid[-1]) if x != knob.default)
                if any(self._moves(values) for values in ends):
                    self.grids[knob.name] = grid
            groups = defaultdict[str, list[str]](list)  # such as one size class's seeds
            for name in self.grids:
                groups[name.rpartition(".")[0]].append(name)
            rng, turns = Random(seed), [*groups.values(), list(self.grids)] * _PASSES
            for names in progress(filter(None, turns), len(turns)):
                self._evolve(names, rng)
            self._polish()
        except _OutOfTime:
            return self.best[1], False
        return self.best[1], True

    def _moves(self, values: Values) -> bool:
        self._cost(values)
        return self.fitting(values).changed > 0

    def _cost(self, values: Values) -> float:
        """Of the held-out half it asks only whether anything breaks, never how fast it is."""
        if self.must_stop():
            raise _OutOfTime
        values = {x: values[x] for x in KNOBS if x in values and values[x] != KNOBS[x].default}
        loss, broken, _ = self.fitting(values)
        cost = loss + _PER_KNOB * len(values) / sqrt(self.fitting.count or 1)
        if cost < self.best[0] and not broken:
            broken = self.held_out(values).broken
            self.best = self.best if broken else (cost, values)
        if broken:
            self.ruled_out.add(tuple(as_knob_patches(values)))
        return cost + broken

    def _evolve(self, names: Sequence[str], rng: Random) -> None:
        """Vary these knobs from the best values so far. A member starts with about three moved."""
        base, grids = self.best[1], [self.grids[name] for name in names]
        own = [grid.index(base.get(x, KNOBS[x].default)) for x, grid in zip(names, grids)]
        size, history = min(24, 8 + 2 * len(names)), []

        def moved(grid: Sequence[int], place: int) -> int:
            return rng.randrange(len(grid)) if rng.random() * len(names) < 3 else place

        def cost(places: Any) -> float:
            chosen = {name: grid[round(at)] for name, grid, at in zip(names, grids, places)}
            return self._cost({**base, **chosen})

        def has_stalled(intermediate_result: Any) -> bool:
            history.append(intermediate_result.fun)
            return history.count(history[-1]) > size // 2

        differential_evolution(
            cost,
            [(0, len(grid) - 1) for grid in grids],
            init=[own, *(list(map(moved, grids, own)) for _ in range(size - 1))],
            integrality=[True] * len(grids),
            recombination=min(0.7, 4 / len(grids)),
            maxiter=_MOST_GENERATIONS,
            tol=0,
            polish=False,
            callback=has_stalled,
            rng=rng.getrandbits(32),
        )

    def _polish(self) -> None:
        """Move one knob at a time while that helps, which also drops those that do nothing."""
        last = None
        while last != (last := self.best):
            for name, grid in self.grids.items():
                for value in grid:
                    self._cost({**self.best[1], name: value})


def _nearest(knob: Knob, value: float) -> int:
    return min(knob.values, key=lambda x: abs(x - value))
