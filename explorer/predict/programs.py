"""Predictions for imported MLIR, a kernel at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from iree_explorer.heuristics.flags import policy_for
from iree_explorer.inputs.entries import BadRow, Entry, Workload
from iree_explorer.ir.attribute_reader import read_attributes
from iree_explorer.ir.errors import Failure, InputError
from iree_explorer.ir.imported import ImportedKernel
from iree_explorer.ir.program import Program, forming_flags
from iree_explorer.predict.prediction import Kernel, Prediction
from iree_explorer.present.markup.blocks import Block, Code, Note, Title
from iree_explorer.support.words import counted
from iree_explorer.tiles.given import bind
from iree_explorer.tiles.legality import cautions
from iree_explorer.tiles.override import STRATEGY
from iree_explorer.tiles.tile import Tile

if TYPE_CHECKING:
    from iree_explorer.predict.advice import Advice
    from iree_explorer.predict.predictor import Predictor

_SHOWN = 200


@dataclass(frozen=True, repr=False)
class ProgramPrediction(Prediction):
    """`dispatches` has each ported kernel once, however often it is launched."""

    op: Program
    parts: tuple[Prediction, ...]  # one for each of `op.kernels`; empty for one that is not ported

    @property
    def not_ported(self) -> list[ImportedKernel]:
        return [kernel for kernel in self.op.kernels if kernel.dispatch is None]

    @property
    def latency_us(self) -> float | None:
        """Of all launches. None if a kernel fails or is not ported: the table has the rest."""
        if self.failure or self.not_ported:
            return None
        counts = [x.launches for x in self.op.kernels] if len(self.parts) > 1 else [1]
        return sum((part.latency_us or 0) * count for part, count in zip(self.parts, counts))

    @cached_property
    def warnings(self) -> list[Advice]:
        if len(self.parts) == 1 and not self.not_ported:
            return self.parts[0].warnings
        from iree_explorer.predict.advice import Advice

        found = []
        for name, kernel, failure in dictated(self.op, self.predictor):
            found += [Advice("failure", f"{name}: {failure}")] if failure else []
            for step in cautions(kernel.work, kernel.estimate):
                found.append(Advice(step.rule.id.removeprefix("legal."), f"{name}: {step}"))
        pairs = zip(self.op.kernels, self.parts)
        return found + [
            x._replace(cause=f"{k.name}: {x.cause}") for k, part in pairs for x in part.warnings
        ]

    def to_dict(self) -> dict[str, object]:
        kernels = [
            {"name": x.name, "launches": x.launches, "not_ported": x.reason or None}
            | ({"compiled": x.compiled} if x.reason else {})
            for x in self.op.kernels
        ]
        return super().to_dict() | {"kernels": kernels}

    def blocks(self) -> Iterator[Block]:
        from iree_explorer.predict.rows import row_of
        from iree_explorer.predict.table import Table
        from iree_explorer.present.describe.tables import time_grid

        kernels, settings = self.op.kernels, str(self.predictor)
        if len(kernels) == 1 and not self.not_ported:
            yield from self.parts[0].blocks()
        else:
            ported = f"{len(self.parts) - len(self.not_ported):,} ported"
            yield Title(str(self.op), f"{settings}, {counted(len(kernels), 'kernel')}, {ported}")
        if not kernels:
            yield Note("info", "IREE forms no kernel of it. A tuning spec goes in a flag.")
        if len(kernels) > 1:
            rows = [row_of(part, x.name, x.launches) for x, part in zip(kernels, self.parts)]
            yield from time_grid(Table(rows, self.predictor), _SHOWN)
            yield Note(
                "info", "Add kernel=NAME, or its dispatch's number, for one kernel's reasons."
            )
        for advice in self.warnings[:_SHOWN] if len(kernels) > 1 or self.not_ported else ():
            yield Note("error" if advice.id == "failure" else "warning", str(advice))
        for kernel in self.not_ported[:_SHOWN]:
            yield Note("warning", f"{kernel.name} is not ported: {kernel.reason}.")
            if kernel.compiled and (formation := self.op.formation):
                heading = f"The compiler's answer for {formation.target}, not the port's"
                yield Code(heading, "\n".join(kernel.compiled))
        yield from (Note("info", note) for note in notes_of(self.op))


def notes_of(program: Program) -> tuple[str, ...]:
    return program.formation.notes if program.formation else ()


def formed_for(program: Program, predictor: Predictor) -> Program:
    """The compiler is asked again only if the flags form other dispatches than it has."""
    if predictor.policy.lowering != policy_for(predictor.ported_flags).lowering:
        raise InputError("The compiler forms imported MLIR's dispatches, so no patch can.")
    if program.formation and program.formation.flags == forming_flags(predictor.flags):
        return program
    from iree_explorer.toolchain.importing import formed

    return formed(program, predictor.target.name, predictor.flags)


def dictated(
    program: Program, predictor: Predictor
) -> Iterator[tuple[str, Kernel, Failure | None]]:
    """Configs that came with the input, by kernel, checked and estimated as a given tile is."""
    for formed in program.kernels:
        if formed.dictated and formed.compiled:
            meaning = read_attributes(formed.compiled[0], formed.compiled[1:])
            config = bind(meaning, formed.dictated, predictor.target.arch)
            if config and Tile.of(formed.dictated, config):
                yield formed.name, *predictor.checked(STRATEGY, formed.dictated, config, ())


def predict_program(program: Program, predictor: Predictor, record: bool) -> ProgramPrediction:
    program = formed_for(program, predictor)
    parts = tuple(predictor.lowered(part, record) for part in program.parts() if part.kernels)
    kernels = tuple(kernel for part in parts for kernel in part.dispatches)
    failure = next((part.failure for part in parts if part.failure), None)
    failure = failure or next(filter(None, (x for _, _, x in dictated(program, predictor))), None)
    trace = next((part.trace for part in parts if part.trace), ())
    target, flags = predictor.target, predictor.flags
    return ProgramPrediction(program, target, flags, kernels, failure, trace, predictor, parts)


def with_kernels(workload: Workload, predictor: Predictor) -> Workload:
    """Each program as its kernels, tagged with their names and repeated as they are launched."""
    entries, bad_rows, notes = [], list(workload.bad_rows), list(workload.notes)
    for op, tag, repeats in workload:
        if not isinstance(op, Program):
            entries.append(Entry(op, tag, repeats))
            continue
        try:
            op = formed_for(op, predictor)
        except InputError as error:
            if len(workload) == 1:
                raise
            bad_rows.append(BadRow("a file", str(error)))
            continue
        notes += notes_of(op)
        if op.only:
            entries.append(Entry(op, tag or op.only, repeats))
        else:
            pairs = zip(op.parts(), op.kernels)
            entries += [Entry(x, f"{tag} {k.name}".strip(), repeats * k.launches) for x, k in pairs]
    return replace(workload, entries=entries, bad_rows=bad_rows, notes=list(dict.fromkeys(notes)))
