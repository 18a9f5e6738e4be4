"""Form, select, estimate, check: the one path that single predictions and sweeps both take."""

from collections.abc import Iterator
from dataclasses import dataclass

from iree_explorer.heuristics.select import select
from iree_explorer.inputs.flags import Flags
from iree_explorer.ir.config import Config
from iree_explorer.ir.errors import CompilerFault, Failure, InputError
from iree_explorer.ir.imported import ImportedKernel
from iree_explorer.ir.nest import Dispatch
from iree_explorer.ir.program import Problem, Program
from iree_explorer.ir.trace import SILENT, Step, Trace
from iree_explorer.model.estimate import estimate
from iree_explorer.model.failures import foresee
from iree_explorer.model.work import volume, work_of
from iree_explorer.predict.dispatches import dispatches_of, imported
from iree_explorer.predict.kernel import Kernel
from iree_explorer.predict.setup import Setup
from iree_explorer.targets.known import Target
from iree_explorer.tiles import legality, override
from iree_explorer.tiles.tile import Tile
lazy from iree_explorer.heuristics.given import bind
lazy from iree_explorer.ir.attribute_reader import read_attributes


@dataclass(frozen=True, repr=False)
class Outcome:
    """What IREE makes of one problem under one setup."""

    op: Problem
    setup: Setup
    dispatches: tuple[Kernel, ...]  # each once; none if IREE fails before configuring them all
    failure: Failure | None = None
    trace: tuple[Step, ...] = ()  # how the op became dispatches, and what led up to such a failure
    not_ported: tuple[ImportedKernel, ...] = ()
    parts: tuple[Outcome, ...] = ()  # for a whole program, one for each of its kernels

    @property
    def target(self) -> Target:
        return self.setup.target

    @property
    def flags(self) -> Flags:
        return self.setup.flags

    @property
    def main(self) -> Kernel:
        """The kernel that does the op's own work, not one that prepares or finishes it."""
        if len(self.dispatches) == 1:
            return self.dispatches[0]
        if not self.dispatches:
            cause = self.failure or ("It is not ported." if self.not_ported else "IREE needs none.")
            raise InputError(f"{self.op} has no kernel. {cause}")
        return max(self.dispatches, key=_rank)

    @property
    def latency_us(self) -> float | None:
        """Estimated, for all launches together. None if a kernel fails or is not ported."""
        if self.failure or self.not_ported:
            return None
        if isinstance(self.op, Program) and self.parts:
            pairs = zip(self.parts, self.op.kernels)
            return sum((part.latency_us or 0) * kernel.launches for part, kernel in pairs)
        return sum([kernel.latency_us for kernel in self.dispatches])


def _rank(kernel: Kernel) -> tuple[bool, int]:
    """By the points of its loop nests, so that the choice doesn't flicker with the estimates."""
    group, sizes, _, splits, *_ = kernel.work.dispatch
    points = sum([volume(nest.loops, sizes) for nest in group.nests])
    return group.root.name != "pad", points * splits


def outcome_of(problem: Problem, setup: Setup, record: bool = False) -> Outcome:
    """With `record`, each kernel keeps the trace of its choice."""
    if isinstance(problem, Program):
        problem = imported(problem, setup)
        if not problem.only:
            return _whole(problem, setup, record)
    target, policy = setup.target, setup.policy
    lowering = Trace() if record else SILENT
    kernels, failure = [], None
    trace: Trace = SILENT
    try:
        dispatches, not_ported = dispatches_of(problem, setup, lowering)
        for dispatch in dispatches:
            trace = Trace() if record else SILENT
            strategy, config = select(dispatch, target, policy, trace)
            kernel, foreseen = checked(strategy, dispatch, config, setup, tuple(trace.steps))
            kernels.append(kernel)
            failure = failure or foreseen
    except CompilerFault as fault:
        return Outcome(problem, setup, (), fault.failure, (*lowering.steps, *trace.steps))
    if not_ported:
        failure = failure or next((x for _, _, x in dictated(not_ported, setup) if x), None)
    return Outcome(problem, setup, tuple(kernels), failure, tuple(lowering.steps), not_ported)


def _whole(program: Program, setup: Setup, record: bool) -> Outcome:
    parts = tuple(outcome_of(part, setup, record) for part in program.parts())
    return Outcome(
        program,
        setup,
        tuple(kernel for part in parts for kernel in part.dispatches),
        next((part.failure for part in parts if part.failure), None),
        next((part.trace for part in parts if part.trace), ()),
        tuple(kernel for part in parts for kernel in part.not_ported),
        parts,
    )


def checked(
    strategy: str, dispatch: Dispatch, config: Config, setup: Setup, steps: tuple[Step, ...] = ()
) -> tuple[Kernel, Failure | None]:
    """A config with its estimate, and how IREE will fail on it, whoever chose it."""
    work, arch = work_of(dispatch, config), setup.target.arch
    estimated = estimate(work, setup.gpu, setup.profile, waves_per_eu=setup.waves_per_eu)
    lds, given = estimated.lds_bytes, strategy == override.STRATEGY
    failure = (legality.failure(work, lds, arch) if given else None) or foresee(work, lds, arch)
    return Kernel(strategy, work, estimated, steps), failure


def dictated(
    kernels: tuple[ImportedKernel, ...], setup: Setup
) -> Iterator[tuple[str, Kernel, Failure | None]]:
    """Configs that came with the input, by kernel, checked and estimated as a given tile is."""
    for kernel in kernels:
        if kernel.dictated and kernel.compiled:
            attributes = read_attributes(kernel.compiled[0], kernel.compiled[1:])
            config = bind(attributes, kernel.dictated, setup.target.arch)
            if config and Tile.of(kernel.dictated, config):
                yield kernel.name, *checked(override.STRATEGY, kernel.dictated, config, setup)
