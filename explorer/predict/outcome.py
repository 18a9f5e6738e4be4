"""Form, select, estimate, check: the one path that single predictions and sweeps both take."""

from collections.abc import Iterable
from dataclasses import dataclass

from iree_explorer.heuristics.select import select
from iree_explorer.heuristics.specialization import launched
from iree_explorer.inputs.flags import Flags
from iree_explorer.ir.call import Transfer
from iree_explorer.ir.config import Config
from iree_explorer.ir.errors import CompilerFault, Failure, InputError
from iree_explorer.ir.imported import ImportedKernel
from iree_explorer.ir.nest import Dispatch
from iree_explorer.ir.program import TRANSFERS, Problem, Program
from iree_explorer.ir.trace import SILENT, Step, Trace
from iree_explorer.model.estimate import estimate
from iree_explorer.model.failures import foresee
from iree_explorer.model.latency import transfer_us
from iree_explorer.model.work import volume, work_of
from iree_explorer.predict.dispatches import dispatches_of, imported
from iree_explorer.predict.kernel import Kernel
from iree_explorer.predict.setup import Setup
from iree_explorer.targets.hardware import INFINITY_CACHE_BYTES
from iree_explorer.targets.known import Target
from iree_explorer.tiles import legality, override


@dataclass(frozen=True, repr=False)
class Outcome:
    """What IREE makes of one problem under one setup."""

    op: Problem
    setup: Setup
    dispatches: tuple[Kernel, ...]  # each once; none if IREE fails before configuring them all
    failure: Failure | None = None
    trace: tuple[Step, ...] = ()  # how the op became dispatches, and what led up to such a failure
    not_ported: tuple[ImportedKernel, ...] = ()
    parts: tuple[Outcome, ...] = ()  # for a whole program, one for each of `Program.parts`

    @property
    def target(self) -> Target:
        return self.setup.target

    @property
    def flags(self) -> Flags:
        return self.setup.flags

    @property
    def main(self) -> Kernel:
        """The kernel that does the op's own work, or in a program most of the arithmetic."""
        if len(self.dispatches) == 1:
            return self.dispatches[0]
        if not self.dispatches:
            cause = self.failure or ("It is not ported." if self.not_ported else "IREE needs none.")
            raise InputError(f"{self.op} has no kernel. {cause}")
        if built := [(part, count) for part, count in self.counted_parts if part.dispatches]:
            return max(built, key=lambda x: (x[0].op.flops * x[1], x[0].op.flops))[0].main
        return max(self.dispatches, key=_rank)

    @property
    def latency_us(self) -> float | None:
        """Estimated, for all launches together; for a program, in one call of its function.

        None if a kernel fails or is not ported, or if `lacks` has a reason.
        """
        if isinstance(self.op, Program):
            return None if self.failure or self.op.no_time else self._program_us(self.op)
        if self.failure or self.not_ported:
            return None
        return sum([kernel.latency_us for kernel in self.dispatches], self.transfers_us)

    @property
    def transfers_us(self) -> float:
        """Estimated, for the fills and copies that the host issues between the kernels."""
        if isinstance(program := self.op, Program):
            counted = program.only in (None, TRANSFERS)
            return _transfers_us(program.call.transfers, self.setup) if counted else 0.0
        if zeroed := self.dispatches and self.dispatches[0].work.dispatch.zeroed:
            return _transfers_us([Transfer("fill", zeroed, 1)], self.setup)
        return 0.0

    def _program_us(self, program: Program) -> float | None:
        if program.only == TRANSFERS:
            return self.transfers_us
        if program.only:
            return None if self.not_ported else sum([x.latency_us for x in self.dispatches])
        times = [(part.latency_us, count) for part, count in self.counted_parts if count]
        if any(us is None for us, _ in times):
            return None
        return sum((us or 0) * count for us, count in times)

    @property
    def counted_parts(self) -> list[tuple[Outcome, int]]:
        """Each of `parts`, with how often one call has it."""
        return list(zip(self.parts, self.op.counts)) if isinstance(self.op, Program) else []

    @property
    def totals(self) -> dict[str, float | None]:
        """For a whole program, the latency of one call of each function."""
        if not isinstance(program := self.op, Program) or program.only:
            return {}
        names = [signature.name for signature in program.signatures]
        if len(names) == 1:
            return {names[0]: self.latency_us}
        return {name: outcome_of(program.called(name), self.setup).latency_us for name in names}

    @property
    def lacks(self) -> str:
        """Why a program has no time although its kernels may be sound, such as unknown sizes."""
        return self.op.no_time if isinstance(self.op, Program) else ""


def _transfers_us(transfers: Iterable[Transfer], setup: Setup) -> float:
    gpu, timing = setup.gpu, setup.profile.on(setup.gpu).timing
    return sum(
        times * transfer_us((size or 0) * (kind == "copy"), size or 0, gpu, timing)
        for kind, size, times in transfers
    )


def _rank(kernel: Kernel) -> tuple[bool, int]:
    """By the points of its loop nests, so that the choice doesn't flicker with the estimates."""
    group, sizes, _, splits, *_ = kernel.work.dispatch
    points = sum([volume(nest.loops, sizes) for nest in group.nests])
    return group.root.name != "pad", points * splits


def outcome_of(problem: Problem, setup: Setup, record: bool = False) -> Outcome:
    """With `record`, each kernel keeps the trace of its choice."""
    cold, sized = False, True
    if isinstance(problem, Program):
        problem = imported(problem, setup)
        if not problem.only:
            return _whole(problem, setup, record)
        cold, sized = is_cold(problem), not problem.no_time
    elif problem.has_own_f8:
        problem = setup.own(problem)
    lowering = Trace() if record else SILENT
    kernels, failure = [], None
    trace: Trace = SILENT
    try:
        dispatches, not_ported = dispatches_of(problem, setup, lowering)
        for dispatch in dispatches:
            trace = Trace() if record else SILENT
            kernel, foreseen = configured(dispatch, setup, trace, cold, sized)
            kernels.append(kernel)
            failure = failure or foreseen
    except CompilerFault as fault:
        return Outcome(problem, setup, (), fault.failure, (*lowering.steps, *trace.steps))
    return Outcome(problem, setup, tuple(kernels), failure, tuple(lowering.steps), not_ported)


def is_cold(problem: Problem) -> bool:
    """Whether it is part of a call with more weights than the caches keep until the next one."""
    return isinstance(problem, Program) and problem.call.weight_bytes > INFINITY_CACHE_BYTES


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


def configured(
    dispatch: Dispatch, setup: Setup, trace: Trace, cold: bool = False, sized: bool = True
) -> tuple[Kernel, Failure | None]:
    """As IREE would configure it. Only real sizes can pick a specialized variant."""
    target, policy = setup.target, setup.policy
    if policy.specialize and sized:
        dispatch = launched(dispatch, target, policy, trace)
    strategy, config = select(dispatch, target, policy, trace)
    return checked(strategy, dispatch, config, setup, tuple(trace.steps), cold)


def checked(
    strategy: str,
    dispatch: Dispatch,
    config: Config,
    setup: Setup,
    steps: tuple[Step, ...] = (),
    cold: bool = False,
) -> tuple[Kernel, Failure | None]:
    """A config with its estimate, and how IREE will fail on it, whoever chose it."""
    work, arch = work_of(dispatch, config), setup.target.arch
    waves = config.waves_per_eu or setup.waves_per_eu
    estimated = estimate(work, setup.gpu, setup.profile, waves_per_eu=waves, cold=cold)
    lds, given = estimated.lds_bytes, strategy == override.STRATEGY or dispatch.given
    failure = legality.failure(work, lds, arch) if given else None
    failure = failure or foresee(work, lds, arch, setup.emulates_f8)
    return Kernel(strategy, work, estimated, steps), failure
