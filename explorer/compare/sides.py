"""One side of a diff, and what it answers for a problem."""

import os
from collections.abc import Iterable, Sequence
from copy import replace
from threading import Event
from typing import NamedTuple

from iree_explorer.heuristics.patches import as_patches
from iree_explorer.heuristics.policy import Patch
from iree_explorer.heuristics.select import select
from iree_explorer.inputs.commands import GivenFlags, read_command
from iree_explorer.inputs.entries import Entry
from iree_explorer.ir.attribute_reader import KernelAttributes, read_attributes
from iree_explorer.ir.errors import CompilerFault
from iree_explorer.predict.outcome import Outcome, outcomes_of
from iree_explorer.predict.rows import Row, row_of
from iree_explorer.predict.setup import Setup


class Side(NamedTuple):
    """What sets a side apart. `compiler` is the path of an iree-compile, or "installed"."""

    patches: Iterable[Patch] = ()
    flags: GivenFlags = ()
    target: str | None = None
    compiler: str | os.PathLike[str] | None = None
    gpu: str | None = None

    def applied_to(self, shared: Setup) -> Setup:
        command = read_command(self.flags)
        target = self.target or command.target
        setup = (shared.on(target) if target else shared).with_flags(*command.flags)
        return Setup.of(setup, gpu=self.gpu, patches=(*setup.patches, *as_patches(self.patches)))


class Answer(NamedTuple):
    """What one side makes of one problem."""

    row: Row
    prediction: Outcome  # of a compiler's side: its configs on the port's nests, if they fit
    read: Sequence[KernelAttributes] | None = None  # from a compiler

    @property
    def attributes(self) -> Sequence[KernelAttributes]:
        if self.read is not None:
            return self.read
        kernels = self.prediction.dispatches
        return [read_attributes(x.translation_info, x.lowering_configs) for x in kernels]

    def kernels_in(self, pipeline: str) -> int:
        if self.read is not None:
            return sum(x.translation.get("pipeline") == pipeline for x in self.read)
        return sum(kernel.pipeline == pipeline for kernel in self.prediction.dispatches)

    @property
    def overflows(self) -> bool:
        limit = self.prediction.target.arch.lds_bytes
        estimated = any(kernel.lds_bytes > limit for kernel in self.prediction.dispatches)
        return estimated or "bytes of shared memory" in (self.row.failure or "")


class Port:
    """A side whose choices are the port's."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    def answers(self, entries: Sequence[Entry], cancel: Event | None) -> list[Answer]:
        outcomes = outcomes_of([entry.op for entry in entries], self.setup)
        return [
            Answer(row_of(x, tag, repeats), x) for x, (_, tag, repeats) in zip(outcomes, entries)
        ]


def differ_in_choices(before: Port, after: Port) -> bool:
    """Whether both sides form the same dispatches, and estimate equal configs equally."""
    old, new = before.setup, after.setup
    return (
        type(before) is type(after) is Port
        and replace(old, patches=()) == replace(new, patches=())
        and old.policy.lowering == new.policy.lowering
        and not (old.policy.specialize or new.policy.specialize)
    )


def keeps_choices(before: Outcome, setup: Setup) -> bool:
    """Whether the same dispatches get the same configs under other patches."""
    target, policy = setup.target, setup.policy
    try:
        for kernel in before.dispatches:
            work = kernel.work
            if select(work.dispatch, target, policy) != (kernel.strategy, work.config):
                return False
    except CompilerFault:
        return False
    return bool(before.dispatches) and not before.parts
