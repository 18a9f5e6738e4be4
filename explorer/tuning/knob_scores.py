"""How a workload fares under some values of the knobs, worked out many thousands of times."""

from collections.abc import Iterable, Mapping, Sequence
from copy import replace
from functools import lru_cache
from math import log
from typing import NamedTuple

from iree_explorer.heuristics.patches import as_patches
from iree_explorer.heuristics.select import select
from iree_explorer.inputs.entries import Entry
from iree_explorer.ir.config import Config
from iree_explorer.ir.errors import CompilerFault
from iree_explorer.predict.outcome import Outcome, outcome_of
from iree_explorer.predict.setup import Setup

type Values = Mapping[str, int]  # of the knobs that are not as IREE has them

# Reviewers weigh losses more than gains. Beyond this, a problem's loss counts so many times more.
_BEARABLE, _AVERSION = log(1.05), 4.0
# Beyond this share of problems that lose so much, each further percent costs 3% of speedup.
_MOST_SLOWER, _SLOWER, _PER_SLOWER = 0.01, log(1.1), 3.0


def as_knob_patches(values: Values) -> list[str]:
    return [f"{name}={value}" for name, value in values.items()]


class Score(NamedTuple):
    loss: float  # the mean log of time after over time before, with losses weighted up
    broken: int  # problems that now fail or spill
    changed: int


class _Case:
    """One problem on one target. Few sets of configs come up for it, so each is estimated once."""

    def __init__(self, before: Outcome, weight: int) -> None:
        self.before, self.weight = before, weight
        self.dispatches = [kernel.work.dispatch for kernel in before.dispatches]
        self.own = tuple(kernel.config for kernel in before.dispatches)
        self.log_ratios: dict[tuple[Config, ...], float | None] = {self.own: 0.0}

    def log_ratio(self, setup: Setup) -> tuple[float | None, bool]:
        """None if it newly fails or spills; and whether its configs change."""
        target, policy = setup.target, setup.policy
        try:
            configs = tuple([select(x, target, policy)[1] for x in self.dispatches])
        except CompilerFault:
            return None, True
        if configs == self.own:
            return 0.0, False
        if configs not in self.log_ratios:
            after = outcome_of(self.before.op, setup)
            old, new = self.before.latency_us, after.latency_us
            breaks = not new or _spills(after) > _spills(self.before)
            self.log_ratios[configs] = log(new / old) if old and new and not breaks else None
        return self.log_ratios[configs], True


def _spills(outcome: Outcome) -> bool:
    return any(kernel.estimate.likely_spills for kernel in outcome.dispatches)


class Scorer:
    """Problems that have no estimate under IREE's own values are passed over."""

    def __init__(self, entries: Iterable[Entry], setups: Sequence[Setup]) -> None:
        self._cases: dict[Setup, list[_Case]] = {setup: [] for setup in setups}
        for op, _, repeats in entries:
            for setup, cases in self._cases.items():
                if (before := outcome_of(op, setup)).latency_us and before.dispatches:
                    cases.append(_Case(before, repeats))
        self.count = sum(map(len, self._cases.values()))
        self._weight = sum(x.weight for cases in self._cases.values() for x in cases) or 1
        self._score = lru_cache(maxsize=None)(self._scored)

    def __call__(self, values: Values) -> Score:
        return self._score(tuple(as_knob_patches(values)))

    @property
    def tried(self) -> int:
        return self._score.cache_info().currsize

    def _scored(self, knobs: tuple[str, ...]) -> Score:
        loss, broken, changed, slower, patches = 0.0, 0, 0, 0, as_patches(knobs)
        for setup, cases in self._cases.items():
            patched = replace(setup, patches=(*setup.patches, *patches))
            for case in cases:
                found, differs = case.log_ratio(patched)
                changed += differs
                if found is None:
                    broken += 1
                else:
                    slower += found > _SLOWER
                    loss += case.weight * (found + _AVERSION * max(0.0, found - _BEARABLE))
        excess = max(0.0, slower / (self.count or 1) - _MOST_SLOWER)
        return Score(loss / self._weight + _PER_SLOWER * excess, broken, changed)
