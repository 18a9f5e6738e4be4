"""Running one problem on a real device."""

from threading import Event
from typing import Unpack

from iree_explorer.compare.building import compiler_flags
from iree_explorer.inputs.commands import GivenFlags
from iree_explorer.inputs.entries import Workload
from iree_explorer.inputs.sources import GivenProblem, as_op
from iree_explorer.ir.op import Op
from iree_explorer.ir.program import Problem
from iree_explorer.predict.setup import GivenTarget, Settings, settled_one
from iree_explorer.runtime.measurement import Measurement
from iree_explorer.runtime.runner import find_device, run_op
from iree_explorer.toolchain.process import TIMEOUT_S, limits_for


def run(
    op: GivenProblem | Workload,
    target: GivenTarget = None,
    flags: GivenFlags | None = None,
    *,
    device: str | None = None,
    timeout_s: float = TIMEOUT_S,
    memory_bytes: int | None = None,
    cancel: Event | None = None,
    **settings: Unpack[Settings],
) -> Measurement:
    """Check and time the op on `device`, or the best present: HIP, else CUDA, else the CPU."""
    problem, setup = settled_one(op, target, flags, settings)
    limits, given = limits_for(timeout_s, memory_bytes, cancel), compiler_flags(setup, True)
    return run_op(runnable(problem), setup.target, given, limits, find_device(device))


def runnable(problem: Problem) -> Op:
    return as_op(problem, "be run, since it has no reference to be checked against")
