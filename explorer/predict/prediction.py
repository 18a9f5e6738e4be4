"""One problem predicted in full: with the reasons for each choice, and with warnings."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self, Unpack

from iree_explorer.inputs.commands import GivenFlags
from iree_explorer.inputs.entries import Workload
from iree_explorer.inputs.sources import GivenProblem, one_problem
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.program import Problem
from iree_explorer.predict.advice import Advice, advise
from iree_explorer.predict.outcome import Outcome, outcome_of
from iree_explorer.predict.setup import GivenTarget, Settings, Setup, settled
from iree_explorer.support.result import Result
from iree_explorer.tiles.tile import Tile, as_tile
lazy from iree_explorer.predict.as_data import as_dict
lazy from iree_explorer.tiles import legality, override


@dataclass(frozen=True, repr=False)
class Prediction(Outcome, Result):
    """What IREE will do with a problem, why, and how its kernels should fare."""

    notes: tuple[str, ...] = ()  # what had to be assumed in reading the problem

    @classmethod
    def of(cls, problem: Problem, setup: Setup, notes: Iterable[str] = ()) -> Self:
        return cls(**vars(outcome_of(problem, setup, record=True)), notes=tuple(notes))

    @cached_property
    def warnings(self) -> list[Advice]:
        """Each with the nearest problem or the flag that avoids it, where there is one."""
        return advise(self)

    def to_dict(self) -> dict[str, object]:
        return as_dict(self, self.warnings)


def predict(
    op: GivenProblem | Workload,
    target: GivenTarget = None,
    flags: GivenFlags | None = None,
    *,
    tile: Tile | str | None = None,
    **settings: Unpack[Settings],
) -> Prediction:
    """What IREE will do with a problem, why, and how the kernel should fare.

    `flags` is a list, a preset's name or a whole iree-compile command. A `tile` is taken in place
    of IREE's pick.
    """
    workload, setup = settled(one_problem(op), target, flags, settings)
    problem, notes = workload.entries[0].op, workload.notes
    if tile is None:
        return Prediction.of(problem, setup, notes)
    prediction = Prediction.of(problem, setup.with_tile(as_tile(tile)), notes)
    if prediction.failure and any(step.rule in override.MALFORMED for step in prediction.trace):
        raise InputError(prediction.failure.cause)
    given = [kernel for kernel in prediction.dispatches if kernel.strategy == override.STRATEGY]
    if not given:
        raise InputError(override.NO_TILE)
    # Too much LDS is the model's finding, and so stays a predicted failure.
    if broken := legality.broken_rules(given[0].work, 0, setup.target.arch):
        raise InputError(" ".join(map(str, broken)))
    return prediction
