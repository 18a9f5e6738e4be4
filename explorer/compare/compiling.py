"""Asking the installed compiler: for one problem, or for many."""

from concurrent.futures import Executor
from threading import Event
from typing import Unpack

from iree_explorer.compare.building import compile_many, flags_for
from iree_explorer.compare.compiled_table import CompiledTable, rows_for
from iree_explorer.heuristics.flags import is_ported
from iree_explorer.inputs.commands import GivenFlags
from iree_explorer.inputs.entries import Workload
from iree_explorer.inputs.sources import GivenProblem, Problems
from iree_explorer.ir.program import Problem, Program
from iree_explorer.predict.outcome import outcome_of
from iree_explorer.predict.setup import GivenTarget, Settings, Setup, settled, settled_one
from iree_explorer.support.progress import progress
from iree_explorer.toolchain.command_lines import Goal
from iree_explorer.toolchain.compilation import Compilation, compile_op
from iree_explorer.toolchain.importing.programs import source_of
from iree_explorer.toolchain.process import TIMEOUT_S, limits_for


def to_mlir(op: GivenProblem, target: GivenTarget = None) -> str:
    """The problem as the compiler is given it. For an op, that is a module with one function."""
    return source_of(settled_one(op, target, None, {})[0])


def compile(
    op: GivenProblem | Workload,
    target: GivenTarget = None,
    flags: GivenFlags | None = None,
    *,
    config_only: bool = False,
    timeout_s: float = TIMEOUT_S,
    memory_bytes: int | None = None,
    cancel: Event | None = None,
    **settings: Unpack[Settings],
) -> Compilation:
    """Compile for an AMD target, with any of IREE's flags. No GPU is needed.

    Patches are built through a tuning spec, which the reproducer holds.
    """
    problem, setup = settled_one(op, target, flags, settings)
    limits = limits_for(timeout_s, memory_bytes, cancel)
    given = flags_for(problem, setup, limits, side_effects=True)
    return compile_op(problem, setup.target, given, config_only, limits)


def compile_all(
    problems: Problems,
    target: GivenTarget = None,
    flags: GivenFlags | None = None,
    *,
    config_only: bool = False,
    executor: Executor | None = None,
    timeout_s: float = TIMEOUT_S,
    cancel: Event | None = None,
    **settings: Unpack[Settings],
) -> CompiledTable:
    """`compile` for a sweep: in batches, on all cores or on `executor`. It keeps no binaries."""
    workload, setup = settled(problems, target, flags, settings)
    limits = limits_for(timeout_s, None, cancel)
    ported = Setup.of(setup, list(filter(is_ported, setup.flags)))

    def may_fail(problem: Problem) -> bool:
        return isinstance(problem, Program) or outcome_of(problem, ported).failure is not None

    jobs, count = ((x.op, may_fail(x.op)) for x in workload), len(workload)
    goal: Goal = "configs" if config_only else "resources"
    compiled = compile_many(jobs, count, setup, goal, limits, executor, side_effects=True)
    rows = [row for pair in zip(progress(compiled, count), workload) for row in rows_for(*pair)]
    return CompiledTable(rows, setup.target.name, setup.flags, tuple(workload.remarks()))
