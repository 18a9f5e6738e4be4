"""Differential evolution over a grid of values for each knob."""

from collections.abc import Callable, Sequence
from random import Random
from typing import Any

lazy from scipy.optimize import differential_evolution

from iree_explorer.heuristics.knobs import KNOBS, Knob
from iree_explorer.support.progress import progress
from iree_explorer.tuning.knob_scores import Scorer, Values, as_knob_patches

_FACTORS = tuple(2 ** (step / 2) for step in range(-4, 5))  # of IREE's values, which are tried
_PER_KNOB = 0.003  # the gain for which changing one more knob is worth it
_POPULATION, _GENERATIONS, _PATIENCE = 24, 200, 25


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
            if self.grids:
                self._evolve(seed)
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
        cost = loss + _PER_KNOB * len(values)
        if cost < self.best[0] and not broken:
            broken = self.held_out(values).broken
            self.best = self.best if broken else (cost, values)
        if broken:
            self.ruled_out.add(tuple(as_knob_patches(values)))
        return cost + broken

    def _evolve(self, seed: int) -> None:
        """Each member starts with a few knobs moved, since most moves are for the worse."""
        rng, grids = Random(seed), self.grids
        own = [grid.index(KNOBS[name].default) for name, grid in grids.items()]
        start = [own] + [
            [rng.choice([at, at, at, rng.randrange(len(x))]) for x, at in zip(grids.values(), own)]
            for _ in range(_POPULATION - 1)
        ]
        generations, history = progress(range(_GENERATIONS), _GENERATIONS), []

        def cost(places: Any) -> float:
            return self._cost({x: grid[round(at)] for (x, grid), at in zip(grids.items(), places)})

        def has_stalled(intermediate_result: Any) -> bool:
            next(generations, None)
            history.append(intermediate_result.fun)
            return len(history) > _PATIENCE and history[-1] == history[-_PATIENCE]

        differential_evolution(
            cost,
            [(0, len(grid) - 1) for grid in grids.values()],
            init=start,
            integrality=[True] * len(grids),
            recombination=0.3,  # most knobs act on problems of their own
            maxiter=_GENERATIONS,
            tol=0,
            polish=False,
            callback=has_stalled,
            rng=seed,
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
