"""A tuning spec for several problems, and the proof that IREE applies it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from threading import Event
from typing import Any, Self, Unpack

from iree_explorer.compare.building import changes, cut_out, spec_entry, spec_flag
from iree_explorer.compare.verification import Verification
from iree_explorer.inputs.commands import GivenFlags
from iree_explorer.ir.errors import InputError
from iree_explorer.predict.prediction import Prediction, predict
from iree_explorer.predict.setup import GivenTarget, Settings, Setup
from iree_explorer.support.progress import progress
from iree_explorer.support.result import Result
from iree_explorer.tiles.override import STRATEGY
from iree_explorer.tiles.tile import Tile
from iree_explorer.toolchain.batches import compile_each
from iree_explorer.toolchain.carried import CarriedFile
from iree_explorer.toolchain.command_lines import Goal
from iree_explorer.toolchain.pool import in_parallel
from iree_explorer.toolchain.process import TIMEOUT_S, Limits
from iree_explorer.toolchain.spec_text import FLAG


@dataclass(frozen=True, repr=False)
class Spec(Result):
    """`text` is the file to give to `--iree-codegen-tuning-spec-path`."""

    text: str
    predictions: Sequence[Prediction]  # what it is to make IREE build, on one target

    @classmethod
    def of(cls, predictions: Sequence[Prediction], limits: Limits) -> Self:
        """Some of them must differ from what stock IREE builds. Each takes a short compile."""
        wanted = [(change, x.setup) for x in predictions for change in changes(x.op, x.setup)]
        if not wanted:
            raise InputError("No config differs from stock IREE's, so these need no tuning spec.")
        if resplit := list(dict.fromkeys(x.problem for x, _ in wanted if x.resplit)):
            raise InputError(
                f"A tuning spec can't set split sizes, and they change for {resplit[0]}"
                f"{f' and {len(resplit) - 1} more' if resplit[1:] else ''}. compile, run and a"
                " bundle can still build them."
            )
        wanted.sort(key=lambda pair: pair[0].kernel.strategy != STRATEGY)  # a tile wins
        entries = in_parallel(
            lambda pair, stop: spec_entry(*pair, limits._replace(cancel=stop)),
            wanted,
            limits.cancel,
        )
        flag = spec_flag(progress(entries, len(wanted)), predictions[0].setup, limits)
        return cls(flag.text, predictions)

    def prove(
        self, *, full: bool = True, timeout_s: float = TIMEOUT_S, cancel: Event | None = None
    ) -> Iterator[Verification]:
        """Compile each problem with the whole spec, and compare its configs with those asked for.

        `full` builds the kernels, for their registers, spills and LDS.
        """
        setup, limits = self.predictions[0].setup, Limits(timeout_s, None, cancel)
        flags = (*setup.quiet_flags, CarriedFile(FLAG, self.text))
        jobs = [(cut_out(x.op, setup, limits), x.failure is not None) for x in self.predictions]
        goal: Goal = "assembly" if full else "configs"
        compiled = compile_each(jobs, len(jobs), setup.target, flags, goal, limits)
        return map(Verification, self.predictions, progress(compiled, len(jobs)))


def tuning_spec(
    tiles: Mapping[Any, Tile | str],
    target: GivenTarget = None,
    flags: GivenFlags | None = None,
    *,
    timeout_s: float = TIMEOUT_S,
    cancel: Event | None = None,
    **settings: Unpack[Settings],
) -> Spec:
    """A spec that gives each problem its tile. It takes a short compile for each problem."""
    if not tiles:
        raise InputError("A tuning spec needs at least one problem with its tile.")
    setup = Setup.of(target, flags, **settings)
    predictions = [predict(problem, setup, tile=tile) for problem, tile in tiles.items()]
    for prediction in predictions:
        if (count := sum(x.strategy == STRATEGY for x in prediction.dispatches)) > 1:
            raise InputError(f"A tile is for one kernel, and {prediction.op} has {count} for it.")
    return Spec.of(predictions, Limits(timeout_s, None, cancel))
