"""Where a problem's dispatches come from: the port's lowering, or else the compiler."""

from collections.abc import Iterable
from copy import replace
from functools import lru_cache
from threading import Event

from iree_explorer.heuristics.flags import policy_for
from iree_explorer.inputs.entries import BadRow, Entry, Workload
from iree_explorer.inputs.flags import Flags, with_roles
from iree_explorer.inputs.programs import unspecialized
from iree_explorer.ir.dispatch import Dispatch
from iree_explorer.ir.errors import CompilerFault, Failure, InputError
from iree_explorer.ir.hooks import NO_HOOKS
from iree_explorer.ir.imported import Imported, ImportedKernel
from iree_explorer.ir.op import Op
from iree_explorer.ir.program import Problem, Program
from iree_explorer.ir.trace import SILENT, Trace
from iree_explorer.lowering import lower
from iree_explorer.predict.setup import Setup
lazy from iree_explorer.toolchain.importing import lines, programs
lazy from iree_explorer.toolchain.process import Limits


def needs_compiler(op: Op, setup: Setup) -> bool:
    """Whether a flag changes this line's dispatches in a way that isn't ported."""
    return any(changes(op) for changes in setup.unported_forming)


@lru_cache(maxsize=16)
def _import_flags(setup: Setup) -> Flags:
    wanted = setup.policy.lowering
    if not wanted.split_reduction:  # so its hooks, which are all on splitting, never run
        wanted = wanted._replace(hooks=NO_HOOKS)
    if wanted != policy_for(setup.flags).lowering:
        raise InputError("The compiler forms these dispatches, so a patch can't change how.")
    return with_roles(setup.flags, "forms", "chooses", "host")


def form_ahead(problems: Iterable[Problem], setup: Setup, cancel: Event | None = None) -> None:
    """Call it before predicting many lines, so that the compiler can form them in batches."""
    if setup.unported_forming:
        ops = [x for x in problems if isinstance(x, Op) and needs_compiler(x, setup)]
        if ops:
            lines.form_all(ops, setup.target.name, _import_flags(setup), cancel)


def imported(program: Program, setup: Setup, limits: Limits | None = None) -> Program:
    """The program with its kernels. The compiler is asked only if it has none for this setup."""
    flags = _import_flags(setup)
    if not (program.imported and _serves(program.imported, setup.target.name, flags)):
        limits = limits or Limits(programs.IMPORT_TIMEOUT_S)
        program = programs.import_program(program, setup.target.name, flags, limits)
    kernels = program.kernels  # which checks the function and the inputs
    if program.only and kernels and program.only != kernels[0].name:
        return replace(program, only=kernels[0].name)
    return program


def _serves(found: Imported, target: str, flags: Flags) -> bool:
    same = found.flags == flags or _forming(found.flags) == _forming(flags)
    return same and (found.any_target or found.target == target)


def _forming(flags: Flags) -> Flags:
    return unspecialized(with_roles(flags, "forms"))


def dispatches_of(
    problem: Problem, setup: Setup, trace: Trace = SILENT
) -> tuple[list[Dispatch], tuple[ImportedKernel, ...]]:
    """The dispatches in launch order, and the kernels that the port doesn't cover."""
    if isinstance(problem, Program):
        kernels = imported(problem, setup).kernels
    elif setup.unported_forming and needs_compiler(problem, setup):
        formed = lines.formed(problem, setup.target.name, _import_flags(setup))
        if isinstance(formed, Failure):
            raise CompilerFault(formed)
        kernels = formed
    else:
        return lower(problem, setup.policy.lowering, trace), ()
    return [x.dispatch for x in kernels if x.dispatch], tuple(x for x in kernels if not x.dispatch)


def as_rows(workload: Workload, setup: Setup) -> Workload:
    """As `by_kernel`, but calls that differ in their named sizes stay whole, to be compared."""
    calls = workload.programs
    if len(calls) < len(workload) or len({(x.dims, x.sizes) for x in calls}) < 2:
        return by_kernel(workload, setup)
    calls = [imported(x, setup) for x in calls]
    lacks = filter(None, [calls[0].no_time])
    notes = dict.fromkeys([*workload.notes, *lacks, *calls[0].notes])
    entries = [entry._replace(op=call) for entry, call in zip(workload, calls)]
    return replace(workload, entries=entries, notes=list(notes))


def by_kernel(workload: Workload, setup: Setup) -> Workload:
    """Each program as its kernels, tagged with their names and repeated as they are launched."""
    form_ahead((entry.op for entry in workload), setup)
    if not workload.programs:
        return workload
    entries, bad_rows, notes = [], list(workload.bad_rows), list(workload.notes)
    for op, tag, repeats in workload:
        if not isinstance(op, Program):
            entries.append(Entry(op, tag, repeats))
            continue
        try:
            op = imported(op, setup)
        except InputError as error:
            if len(workload) == 1:
                raise
            bad_rows.append(BadRow("a file", str(error)))
            continue
        notes += op.notes
        for part, launches in zip(op.parts(), op.counts):
            name = f"{part.only} launch={part.launch}" if part.launch > 1 else part.only or ""
            name = tag or name if op.only else f"{tag} {name}".strip()
            entries.append(Entry(part, name, repeats * launches))
    return replace(workload, entries=entries, bad_rows=bad_rows, notes=list(dict.fromkeys(notes)))
