"""Where a problem's dispatches come from: the port's lowering, or else the compiler."""

from collections.abc import Iterable
from copy import replace
from threading import Event

from iree_explorer.heuristics.flags import policy_for
from iree_explorer.inputs.entries import BadRow, Entry, Workload
from iree_explorer.inputs.flags import Flags, with_roles
from iree_explorer.ir.errors import CompilerFault, Failure, InputError
from iree_explorer.ir.imported import ImportedKernel
from iree_explorer.ir.nest import Dispatch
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


def _import_flags(setup: Setup) -> Flags:
    if setup.policy.lowering != policy_for(setup.flags).lowering:
        raise InputError("The compiler forms these dispatches, so a patch can't change how.")
    return with_roles(setup.flags, "forms", "chooses", "host")


def form_ahead(problems: Iterable[Problem], setup: Setup, cancel: Event | None = None) -> None:
    """Call it before predicting many lines, so that the compiler can form them in batches."""
    if setup.unported_forming:
        ops = [x for x in problems if isinstance(x, Op) and needs_compiler(x, setup)]
        if ops:
            lines.form_all(ops, setup.target.name, _import_flags(setup), cancel)


def imported(program: Program, setup: Setup, limits: Limits | None = None) -> Program:
    """The program with its kernels. The compiler is asked only if it has none for these flags."""
    flags = _import_flags(setup)
    if program.imported and with_roles(program.imported.flags, "forms") == setup.forming_flags:
        return program
    limits = limits or Limits(programs.IMPORT_TIMEOUT_S)
    return programs.import_program(program, setup.target.name, flags, limits)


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
        if op.only:
            entries.append(Entry(op, tag or op.only, repeats))
        else:
            pairs = zip(op.parts(), op.kernels)
            entries += [Entry(x, f"{tag} {k.name}".strip(), repeats * k.launches) for x, k in pairs]
    return replace(workload, entries=entries, bad_rows=bad_rows, notes=list(dict.fromkeys(notes)))
