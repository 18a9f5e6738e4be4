"""Compiling and verifying many problems."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import tee
from random import Random
from threading import Event

from iree_explorer.compare.compiled_table import CompiledTable, rows_for
from iree_explorer.compare.compiling import limits_for
from iree_explorer.compare.verification import Verification
from iree_explorer.heuristics.flags import as_flags, is_ported
from iree_explorer.inputs.sampling import FAMILIES, random_op
from iree_explorer.inputs.sources import Problems, as_workload
from iree_explorer.ir.errors import unknown
from iree_explorer.ir.op import Op
from iree_explorer.ir.program import Program
from iree_explorer.predict.predictor import Predictor
from iree_explorer.predict.programs import ProgramPrediction
from iree_explorer.present.markup.blocks import Block, Note
from iree_explorer.support.progress import progress
from iree_explorer.support.result import Displayable
from iree_explorer.support.words import counted
from iree_explorer.targets.known import find_target
from iree_explorer.toolchain.batches import compile_each
from iree_explorer.toolchain.command_lines import Goal
from iree_explorer.toolchain.importing import with_source
from iree_explorer.toolchain.process import TIMEOUT_S

_SHOWN = 10


def random_problems(families: Sequence[str], count: int, seed: int, target: str) -> list[Op]:
    for family in families:
        if family not in FAMILIES:
            raise unknown("op", family, FAMILIES)
    rng, f8_types = Random(seed), find_target(target).arch.f8_types
    return [random_op(rng, rng.choice(families or list(FAMILIES)), f8_types) for _ in range(count)]


def verify_each(
    ops: Sequence[Op],
    target: str,
    flags: Sequence[str],
    full: bool,
    timeout_s: float,
    executor: Executor | None = None,
    cancel: Event | None = None,
) -> Iterator[Verification]:
    """In order. Leaving the loop stops the compilers."""
    predictor, limits = Predictor(target, flags), limits_for(timeout_s, None, cancel)
    predictions, ahead = tee(predictor(op, record=False) for op in ops)
    jobs = ((x.op, x.failure is not None) for x in ahead)
    goal: Goal = "assembly" if full else "configs"
    compiled = compile_each(jobs, len(ops), predictor.target, flags, goal, limits, executor)
    for compilation, prediction in zip(compiled, predictions):
        check = Verification(prediction, compilation)
        yield check if check.ok else Verification(predictor(prediction.op, True), compilation)


def verify_all(
    problems: Problems,
    target: str,
    flags: Iterable[str] = (),
    *,
    full: bool = False,
    executor: Executor | None = None,
    timeout_s: float = TIMEOUT_S,
    cancel: Event | None = None,
) -> Verifications:
    """`verify` for a sweep: in batches, on all cores or on `executor`, and through the cache."""
    workload = as_workload(problems)
    ops = [entry.op for entry in workload]
    checks = verify_each(ops, target, as_flags(flags), full, timeout_s, executor, cancel)
    return replace(
        Verifications.of(progress(checks, len(ops)), None), remarks=tuple(workload.remarks())
    )


def compile_all(
    problems: Problems,
    target: str,
    flags: Iterable[str] = (),
    *,
    config_only: bool = False,
    executor: Executor | None = None,
    timeout_s: float = TIMEOUT_S,
    cancel: Event | None = None,
) -> CompiledTable:
    """`compile` for a sweep, as `verify_all` does it. It keeps the figures, and no binaries."""
    workload, flags, limits = (
        as_workload(problems),
        as_flags(flags),
        limits_for(timeout_s, None, cancel),
    )
    predictor = Predictor(target, filter(is_ported, flags))

    def job(op: Op) -> tuple[Op, bool]:
        if isinstance(op, Program):
            return with_source(op), True
        return op, predictor(op, record=False).failure is not None

    jobs, count = (job(entry.op) for entry in workload), len(workload)
    goal: Goal = "configs" if config_only else "resources"
    compiled = compile_each(jobs, count, predictor.target, flags, goal, limits, executor)
    rows = [row for pair in zip(progress(compiled, count), workload) for row in rows_for(*pair)]
    return CompiledTable(rows, predictor.target.name, flags, tuple(workload.remarks()))


@dataclass(frozen=True, repr=False)
class Verifications(Displayable):
    count: int
    failed_as_predicted: int
    mismatches: Sequence[Verification]
    seed: int | None
    not_ported: int = 0  # kernels of imported MLIR
    remarks: tuple[Note, ...] = ()

    @classmethod
    def of(cls, checks: Iterable[Verification], seed: int | None) -> Verifications:
        count, failed, not_ported, mismatches = 0, 0, 0, []
        for check in checks:
            count += 1
            failed += check.ok and not check.compilation.ok
            if isinstance(check.prediction, ProgramPrediction):
                not_ported += len(check.prediction.not_ported)
            if not check.ok:
                mismatches.append(check)
        return cls(count, failed, mismatches, seed, not_ported)

    @property
    def ok(self) -> bool:
        return not self.mismatches

    def to_dict(self) -> dict[str, object]:
        mismatches = [check.to_dict() for check in self.mismatches]
        return vars(self) | {"mismatches": mismatches, "remarks": [x.text for x in self.remarks]}

    def blocks(self) -> Iterator[Block]:
        for check in self.mismatches[:_SHOWN]:
            yield from check.blocks()
        text = f"{self.count - len(self.mismatches):,} of {self.count:,} problems match"
        if self.failed_as_predicted:
            text += f"; on {self.failed_as_predicted:,} the compiler fails, as predicted"
        if self.not_ported:
            text += f"; not ported, and so not compared: {counted(self.not_ported, 'kernel')}"
        seed = "" if self.seed is None else f" (seed {self.seed})"
        yield Note("good" if self.ok else "error", f"{text}{seed}.")
        yield from self.remarks
