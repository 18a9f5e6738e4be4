"""The port against the compiler, over many problems."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import tee
from random import Random
from threading import Event
from typing import Self, Unpack

from iree_explorer.compare.building import compile_many
from iree_explorer.compare.verification import Verification
from iree_explorer.inputs.commands import GivenFlags
from iree_explorer.inputs.sampling import FAMILIES, random_op
from iree_explorer.inputs.sources import Problems
from iree_explorer.ir.errors import unknown
from iree_explorer.ir.op import Op
from iree_explorer.ir.program import Problem
from iree_explorer.predict.dispatches import form_ahead
from iree_explorer.predict.prediction import Prediction
from iree_explorer.predict.setup import GivenTarget, Settings, Setup, settled
from iree_explorer.support.progress import progress
from iree_explorer.support.result import Note, Result
from iree_explorer.targets.known import find_target
from iree_explorer.toolchain.command_lines import Goal
from iree_explorer.toolchain.process import TIMEOUT_S, Limits, limits_for


def random_problems(families: Sequence[str], count: int, seed: int, target: str) -> list[Op]:
    for family in families:
        if family not in FAMILIES:
            raise unknown("op", family, FAMILIES)
    rng, f8_types = Random(seed), find_target(target).arch.f8_types
    return [random_op(rng, rng.choice(families or list(FAMILIES)), f8_types) for _ in range(count)]


def verify_each(
    ops: Sequence[Problem],
    setup: Setup,
    full: bool,
    limits: Limits,
    executor: Executor | None = None,
) -> Iterator[Verification]:
    """In order. Leaving the loop stops the compilers."""
    form_ahead(ops, setup, limits.cancel)
    predictions, ahead = tee(Prediction.of(op, setup) for op in ops)
    jobs = ((x.op, x.failure is not None) for x in ahead)
    goal: Goal = "assembly" if full else "configs"
    compiled = compile_many(jobs, len(ops), setup, goal, limits, executor)
    for compilation, prediction in zip(compiled, predictions):
        yield Verification(prediction, compilation)


def verify_all(
    problems: Problems,
    target: GivenTarget = None,
    flags: GivenFlags | None = None,
    *,
    full: bool = False,
    executor: Executor | None = None,
    timeout_s: float = TIMEOUT_S,
    cancel: Event | None = None,
    **settings: Unpack[Settings],
) -> Verifications:
    """`verify` for a sweep: in batches, on all cores or on `executor`, and through the cache."""
    workload, setup = settled(problems, target, flags, settings)
    ops, limits = [entry.op for entry in workload], limits_for(timeout_s, None, cancel)
    checks = progress(verify_each(ops, setup, full, limits, executor), len(ops))
    return replace(Verifications.of(checks), remarks=tuple(workload.remarks()))


@dataclass(frozen=True, repr=False)
class Verifications(Result):
    """How many problems the port and the compiler agree on, and each on which they don't."""

    count: int  # of the problems that were compared
    failed_as_predicted: int
    mismatches: Sequence[Verification]
    not_ported: int = 0  # kernels
    seed: int | None = None  # if the problems were drawn at random
    remarks: tuple[Note, ...] = ()

    @classmethod
    def of(cls, checks: Iterable[Verification]) -> Self:
        count, failed, not_ported, mismatches = 0, 0, 0, []
        for check in checks:
            count += check.compared
            failed += check.ok and not check.compilation.ok
            not_ported += len(check.prediction.not_ported)
            if check.compared and not check.ok:
                mismatches.append(check)
        return cls(count, failed, mismatches, not_ported)

    @property
    def ok(self) -> bool:
        return self.count > 0 and not self.mismatches

    def to_dict(self) -> dict[str, object]:
        mismatches = [check.to_dict() for check in self.mismatches]
        return vars(self) | {"mismatches": mismatches, "remarks": [x.text for x in self.remarks]}
