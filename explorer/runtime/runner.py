"""Building an op for a device, and running it on one that is present."""

import platform
import re
from collections.abc import Iterable
from functools import partial
from threading import Lock

from iree_explorer.inputs.flags import DEVICE, Flags, name_of
from iree_explorer.ir.dtypes import F8
from iree_explorer.ir.matmul import ScaledMatmul
from iree_explorer.ir.op import Op
from iree_explorer.runtime.devices import Device, ask_worker, find_device
from iree_explorer.runtime.measurement import Measurement
from iree_explorer.runtime.portable import worker
from iree_explorer.runtime.portable.devices import X86_LEVELS
from iree_explorer.runtime.portable.job import Job, refusal, repeats_for, work_seconds
from iree_explorer.runtime.problems import problem_of
from iree_explorer.targets.known import Target, find_target
from iree_explorer.toolchain import compiler
from iree_explorer.toolchain.command_lines import KEEP_F64, hip_flags
from iree_explorer.toolchain.emit import emit
from iree_explorer.toolchain.process import TIMEOUT_S, Limits

_ONE_TIMING = Lock()  # two at once would slow each other
_LEAST_S = 2.0  # to compile a tiny problem, start the runtime and take the samples
_TRANSFER = re.compile(
    r"^ *hal\.command_buffer\.(?:fill|copy|update)_buffer(<[^>]*>).*\n", re.MULTILINE
)
_BARRIER = (
    'hal.command_buffer.execution_barrier{} source("Transfer|CommandRetire")'
    ' target("CommandIssue|Transfer") flags("None")\n'
)


def device_flags(op: Op, device: Device, target: Target) -> Flags:
    if device.kind == "hip":
        return hip_flags(op, target.name if device.arch == target.arch.name else device.arch, ())
    if device.kind == "cuda":
        # IREE knows nothing past sm_89, and newer GPUs compile its PTX when they load it.
        # For sm_75 it picks matrix instructions that the GPU lacks, and aborts.
        level = int(device.arch.replace(".", ""))
        known = max(sm for sm in (60, 80, 86, 89) if sm <= max(level, 60))
        own = ["--iree-hal-target-device=cuda", f"--iree-cuda-target=sm_{known}"]
    elif device.kind == "vulkan":
        own = ["--iree-hal-target-device=vulkan"]
    else:  # only a CPU that is elsewhere has an `arch`
        cpu = device.arch if device.arch in X86_LEVELS else "generic" if device.arch else "host"
        own = [
            "--iree-hal-target-device=local",
            "--iree-hal-local-target-device-backends=llvm-cpu",
            f"--iree-llvmcpu-target-cpu={cpu}",
        ]
    return (*own, KEEP_F64)


def unsupported(op: Op, device: Device) -> str | None:
    """Why IREE can't compile the op for that kind of device, if it can't."""
    tensors = (*op.arguments, *op.results)
    if device.kind == "cuda" and isinstance(op, ScaledMatmul):
        return "Not built: IREE's CUDA back end has no scaled matmuls."
    if device.kind == "cuda" and any(tensor.dtype in F8 for tensor in tensors):
        return "Not built: IREE's CUDA back end has no f8 types."
    return None


def build(asked: Measurement, flags: Flags, limits: Limits) -> tuple[Measurement, Job | None]:
    """The job for a measurement that is yet to be taken, or that measurement's failure.

    `flags` are the user's, with the spec that builds any patches. On the target's architecture the
    job's binary is the one that `compile` analyses.
    """
    op, device, source = asked.op, asked.device, emit(asked.op)
    if reason := unsupported(op, device):
        return asked.refused(reason), None
    flags = (
        *device_flags(op, device, find_target(asked.target)),
        *(x for x in flags if name_of(x) != DEVICE),
    )
    host = f"{platform.node()} {device}" if device.kind == "cpu" and not device.arch else ""
    invoke = partial(compiler.invoke, limits=limits, host=host)

    built = invoke(source, flags, "kernels")
    if device.kind == "cpu" and "undefined symbol" in built.diagnosis:  # as f16 softmax's fmaxf is
        flags += compiler.system_library_flags()
        built = invoke(source, flags, "kernels")
    asked = asked.changed(reproducer=compiler.reproducer(source, flags))
    job = Job(built.binary)
    if (
        built.status == "ok"
        and built.kernels
        and (repeats := repeats_for(problem_of(op), device)) > 1
    ):
        repeating = f"--iree-hal-benchmark-dispatch-repeat-count={repeats}"
        built = invoke(source, (*flags, repeating, "--compile-to=hal"), "binary")
        if built.status == "ok":
            commands = _with_transfers_repeated(built.binary.decode(), repeats)
            built = invoke(commands, (*flags, "--compile-from=hal"), "binary")
        job = Job(job.binary, built.binary, repeats)
    if built.status != "ok":
        return asked.changed(status=built.status, diagnosis=built.diagnosis), None
    return asked, job


def _with_transfers_repeated(hal: str, repeats: int) -> str:
    """IREE's flag repeats only dispatches, but fills, such as a padded input's, take time too."""
    return _TRANSFER.sub(lambda x: _BARRIER.format(x[1]).join([x[0]] * repeats), hal)


def run_op(asked: Measurement, flags: Flags, limits: Limits) -> Measurement:
    """Take the measurement on its device, which is on this machine."""
    problem, device = problem_of(asked.op), asked.device
    if reason := refusal(problem, device, limits.memory_cap(), limits.timeout_s):
        return asked.refused(reason)
    asked, job = build(asked, flags, limits)
    if job is None:
        return asked
    with _ONE_TIMING:
        command = partial(worker.running, op=problem, device=device, job=job)
        answer = ask_worker(command, f"The run ({device})", limits)
    return asked.changed(**answer | {"times_us": tuple(answer.get("times_us", ()))})


def expected_seconds(
    ops: Iterable[Op], device: Device | None = None, timeout_s: float = TIMEOUT_S
) -> float:
    """About how long measuring the ops will take. One that will be refused takes no time."""
    found, memory = device or find_device(), Limits().memory_cap()
    return sum(
        _LEAST_S + work_seconds(problem, found)
        for op in ops
        if not (
            unsupported(op, found) or refusal(problem := problem_of(op), found, memory, timeout_s)
        )
    )
