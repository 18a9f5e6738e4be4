"""Running one problem on a real device."""

from threading import Event
from typing import Unpack

from iree_explorer.compare.building import change_of, compiler_flags, flags_for
from iree_explorer.inputs.commands import GivenFlags
from iree_explorer.inputs.entries import Workload
from iree_explorer.inputs.sources import GivenProblem, as_op
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.op import Op
from iree_explorer.ir.program import Problem
from iree_explorer.predict.setup import GivenTarget, Settings, Setup, settled_one
from iree_explorer.runtime.devices import Device, find_device
from iree_explorer.runtime.measurement import Measurement
from iree_explorer.runtime.runner import run_op
from iree_explorer.toolchain.compiler import digest_of_files
from iree_explorer.toolchain.process import TIMEOUT_S, Limits, limits_for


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
    """Check and time the op on the best device present: HIP, else CUDA, else the CPU.

    `device` asks for "hip", "cuda", "cpu" or "vulkan", or for one GPU of several, as "hip://1".
    """
    problem, setup = settled_one(op, target, flags, settings)
    limits = limits_for(timeout_s, memory_bytes, cancel)
    asked = to_be_measured(runnable(problem), setup, find_device(device))
    return run_op(asked, flags_for(problem, setup, limits, side_effects=True), limits)


def to_be_measured(op: Op, setup: Setup, device: Device) -> Measurement:
    """A measurement that has no result yet, but all that tells it apart from others."""
    flags = compiler_flags(setup)
    asked = Measurement(
        op,
        setup.target.name,
        flags,
        device,
        "refused",
        tile=str(setup.tile or ""),
        gpu=setup.gpu_name,
        patches=tuple(patch.name for patch in setup.patches),
        files=digest_of_files(flags),
    )
    try:
        return asked.changed(change=change_of(op, setup))
    except InputError:  # building it will say why
        return asked.changed(change="unbuildable")


def run_or_refuse(asked: Measurement, setup: Setup, limits: Limits) -> Measurement:
    """For one case of many, which a patch that can't be built must not end."""
    try:
        flags = flags_for(asked.op, setup, limits)
    except InputError as error:
        return asked.refused(str(error))
    return run_op(asked, flags, limits)


def runnable(problem: Problem) -> Op:
    return as_op(problem, "be run, since it has no reference to be checked against")
