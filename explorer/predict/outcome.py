"""Form, select, estimate, check: the one path that single predictions and sweeps both take."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from iree_explorer.inputs.flags import Flags
from iree_explorer.ir.dispatch import Dispatch
from iree_explorer.ir.errors import CompilerFault, Failure, InputError
from iree_explorer.ir.imported import ImportedKernel
from iree_explorer.ir.program import TRANSFERS, Problem, Program
from iree_explorer.ir.trace import SILENT, Step, Trace
from iree_explorer.model.latency import transfer_us
from iree_explorer.model.work import volume
from iree_explorer.predict.choices import Choice, choose, kernels_of
from iree_explorer.predict.dispatches import dispatches_of, imported
from iree_explorer.predict.kernel import Kernel
from iree_explorer.predict.setup import Setup
from iree_explorer.targets.hardware import INFINITY_CACHE_BYTES
from iree_explorer.targets.known import Target
lazy from iree_explorer.ir.call import Transfer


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
    dispatch, points = kernel.work.dispatch, 0
    for nest in dispatch.group.nests:
        points += volume(nest.loops, dispatch.sizes)
    return dispatch.group.root.name != "pad", points * dispatch.splits


def outcome_of(problem: Problem, setup: Setup, record: bool = False) -> Outcome:
    """With `record`, each kernel keeps the trace of its choice."""
    return outcomes_of([problem], setup, record)[0]


def outcomes_of(problems: Sequence[Problem], setup: Setup, record: bool = False) -> list[Outcome]:
    """Each stage goes over all the problems before the next, so give it a batch at a time."""
    drafts = [_formed(problem, setup, record) for problem in problems]
    unfinished = [x for x in drafts if isinstance(x, _Draft)]
    for draft in unfinished:
        draft.choose(setup, record)
    kernels = iter(kernels_of([x for draft in unfinished for x in draft.choices], setup))
    return [x.finished(kernels, setup) if isinstance(x, _Draft) else x for x in drafts]


@dataclass(slots=True)
class _Draft:
    """A problem on its way from dispatches to an outcome."""

    op: Problem
    dispatches: Sequence[Dispatch]
    not_ported: tuple[ImportedKernel, ...]
    trace: tuple[Step, ...]
    choices: Sequence[Choice] = ()
    failure: Failure | None = None

    def choose(self, setup: Setup, record: bool) -> None:
        op, choices = self.op, []
        cold, sized = (is_cold(op), not op.no_time) if isinstance(op, Program) else (False, True)
        for dispatch in self.dispatches:
            trace = Trace() if record else SILENT
            try:
                choices.append(choose(dispatch, setup, trace, cold, sized))
            except CompilerFault as fault:
                self.failure, self.not_ported = fault.failure, ()
                self.trace += tuple(trace.steps)
                return
        self.choices = choices

    def finished(self, kernels: Iterator[Kernel], setup: Setup) -> Outcome:
        """It takes the next of `kernels` for each of its choices."""
        own, failure = tuple([next(kernels) for _ in self.choices]), self.failure
        for kernel in own:
            failure = failure or kernel.failure
        return Outcome(self.op, setup, own, failure, self.trace, self.not_ported)


def _formed(problem: Problem, setup: Setup, record: bool) -> _Draft | Outcome:
    if isinstance(problem, Program):
        problem = imported(problem, setup)
        if not problem.only:
            return _whole(problem, setup, record)
    elif problem.has_own_f8:
        problem = setup.own(problem)
    trace = Trace() if record else SILENT
    try:
        dispatches, not_ported = dispatches_of(problem, setup, trace)
    except CompilerFault as fault:
        return Outcome(problem, setup, (), fault.failure, tuple(trace.steps))
    return _Draft(problem, dispatches, not_ported, tuple(trace.steps))


def is_cold(problem: Problem) -> bool:
    """Whether it is part of a call with more weights than the caches keep until the next one."""
    return isinstance(problem, Program) and problem.call.weight_bytes > INFINITY_CACHE_BYTES


def _whole(program: Program, setup: Setup, record: bool) -> Outcome:
    parts = tuple(outcomes_of(program.parts(), setup, record))
    return Outcome(
        program,
        setup,
        tuple(kernel for part in parts for kernel in part.dispatches),
        next((part.failure for part in parts if part.failure), None),
        next((part.trace for part in parts if part.trace), ()),
        tuple(kernel for part in parts for kernel in part.not_ported),
        parts,
    )
