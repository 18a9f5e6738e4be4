"""Building an op for a device, and running it on one that is present."""

import platform
import tempfile
from collections.abc import Callable, Sequence
from functools import cache
from threading import Lock
from typing import Any

from iree_explorer.inputs.flags import DEVICE, name_of
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.op import Op
from iree_explorer.runtime import worker
from iree_explorer.runtime.devices import KINDS, Device, cpu, kinds_for
from iree_explorer.runtime.job import Job, refusal, repeats_for
from iree_explorer.runtime.measurement import Measurement
from iree_explorer.targets.known import Target
from iree_explorer.toolchain import compiler
from iree_explorer.toolchain.command_lines import KEEP_F64, hip_flags
from iree_explorer.toolchain.diagnosis import diagnose
from iree_explorer.toolchain.emit import emit
from iree_explorer.toolchain.process import Finished, Limits, run_child

_ONE_TIMING = Lock()  # two at once would slow each other


def _ask_worker(command: Callable[[str], list[str]], limits: Limits) -> tuple[Finished, Any]:
    with tempfile.TemporaryDirectory(prefix="iree-explorer-") as folder:
        finished = run_child(command(folder), limits)
        return finished, worker.answer(folder) if finished.status == "ok" else None


@cache
def find_device(kind: str | None = None) -> Device:
    """The best one, or the one of a kind. The CPU stands in if a broken driver ends the search."""
    kinds = kinds_for(kind)
    _, answer = _ask_worker(lambda folder: worker.finding(folder, kinds), Limits(30))
    if answer is None and "cpu" not in kinds:
        raise InputError(f"This machine has no {KINDS[kinds[0]]} that IREE's runtime can use.")
    return Device(*answer) if answer else cpu()


def device_flags(op: Op, device: Device, target: Target) -> tuple[str, ...]:
    """A device with no name is one elsewhere, so CPU code for it assumes nothing of this CPU."""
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
    else:
        own = [
            "--iree-hal-target-device=local",
            "--iree-hal-local-target-device-backends=llvm-cpu",
            f"--iree-llvmcpu-target-cpu={'host' if device.name else 'generic'}",
        ]
    return (*own, KEEP_F64)


def build(asked: Measurement, target: Target, limits: Limits) -> tuple[Measurement, Job | None]:
    """The job for a measurement that is yet to be taken, or that measurement's failure.

    On the target's architecture, its binary is the one that `compile` analyses, from the cache.
    """
    device, source = asked.device, emit(asked.op)
    flags = (
        *device_flags(asked.op, device, target),
        *(x for x in asked.flags if name_of(x) != DEVICE),
    )
    host = f"{platform.node()} {device}" if device.kind == "cpu" else ""

    def invoke(*more: str) -> compiler.Output:
        return compiler.invoke(source, (*flags, *more), "kernels", limits, host)

    built = invoke()
    if device.kind == "cpu" and "undefined symbol" in built.diagnosis:  # as f16 softmax's fmaxf is
        flags += compiler.system_library_flags()
        built = invoke()
    asked = asked.changed(reproducer=compiler.reproducer(source, flags))
    job = Job(built.binary)
    if built.status == "ok" and built.kernels and (repeats := repeats_for(asked.op, device)) > 1:
        built = invoke(f"--iree-hal-benchmark-dispatch-repeat-count={repeats}")
        job = Job(job.binary, built.binary, repeats)
    if built.status != "ok":
        return asked.changed(status=built.status, diagnosis=built.diagnosis), None
    return asked, job


def run_op(
    op: Op, target: Target, flags: Sequence[str], limits: Limits, device: Device | None = None
) -> Measurement:
    device = device or find_device()
    asked = Measurement(op, target.name, tuple(flags), device, "refused")
    if reason := refusal(op, device, limits.memory_cap(), limits.timeout_s):
        return asked.changed(diagnosis=reason)
    asked, job = build(asked, target, limits)
    if job is None:
        return asked
    with _ONE_TIMING:
        finished, answer = _ask_worker(lambda x: worker.running(x, str(op), device, job), limits)
    if answer is None:
        diagnosis = diagnose(f"The run ({device})", finished)
        return asked.changed(status=finished.status, diagnosis=diagnosis)
    return asked.answered(**answer)
