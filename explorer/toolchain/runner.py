"""Running an op on the best device present."""

import json
import platform
import sys
import tempfile
from collections.abc import Sequence
from functools import cache, partial
from math import prod
from pathlib import Path
from typing import Any

from iree_explorer.ir.op import Op
from iree_explorer.targets.known import Target
from iree_explorer.toolchain import compiler
from iree_explorer.toolchain.devices import Device, cpu
from iree_explorer.toolchain.diagnosis import diagnose
from iree_explorer.toolchain.emit import emit
from iree_explorer.toolchain.measurement import Measurement
from iree_explorer.toolchain.process import Finished, Limits, run_child

# Rough rates for refusing a hopeless run. The time limit catches what they miss.
_CPU_FLOPS = 20e9
_GPU_FLOPS = 2e12
_NUMPY_FLOPS = 50e9
_ELEMENTS_PER_S = 30e6  # drawing, converting and comparing
_CALLS = 4  # one checked, three timed


def _ask_worker(limits: Limits, *arguments: str, binary: bytes = b"") -> tuple[Finished, Any]:
    with tempfile.TemporaryDirectory(prefix="iree-explorer-") as folder:
        Path(folder, "module.vmfb").write_bytes(binary)
        worker = [sys.executable, "-P", "-m", "iree_explorer.toolchain.worker"]
        finished = run_child([*worker, folder, *arguments], limits)
        if finished.status != "ok":
            return finished, None
        return finished, json.loads(Path(folder, "answer.json").read_text())


@cache
def find_device() -> Device:
    """The CPU also stands in when a broken GPU driver takes the search down."""
    _, answer = _ask_worker(Limits(30))
    return Device(*answer) if answer else cpu()


def refusal(op: Op, device: Device, limits: Limits) -> str | None:
    """Why the run is not worth starting, if it isn't."""
    tensors = (*op.arguments, *op.results)
    wide = 8 if any(tensor.dtype in ("f64", "i8") for tensor in tensors) else 4
    # The host's copy and the device's, a wide one for NumPy, and temporaries to compare results.
    needed = sum(2 * t.bytes + wide * prod(t.shape) for t in tensors)
    needed += sum(24 * prod(t.shape) for t in op.results)
    if needed > (cap := limits.memory_cap()):
        return (
            f"Not run: it needs about {needed / 2**30:,.1f} GiB of memory, and the cap is"
            f" {cap / 2**30:,.1f} GiB. Try smaller sizes."
        )
    seconds = (
        _CALLS * op.flops / (_CPU_FLOPS if device.is_cpu else _GPU_FLOPS)
        + op.flops / _NUMPY_FLOPS
        + sum(prod(t.shape) for t in tensors) / _ELEMENTS_PER_S
    )
    if seconds > limits.timeout_s:
        return (
            f"Not run: timing and checking it would take about {seconds:,.0f} s ({device}), and"
            f" the limit is {limits.timeout_s:g} s. Try smaller sizes, or raise the limit."
        )
    return None


def run_op(op: Op, target: Target, flags: Sequence[str], limits: Limits) -> Measurement:
    device = find_device()
    result = partial(Measurement, op, target.name, tuple(flags), device)
    if reason := refusal(op, device, limits):
        return result("refused", reason)

    source, all_flags = emit(op), (*device.flags(target), *flags)
    host = f"{platform.node()} {device}"
    built = compiler.invoke(source, all_flags, "binary", limits, host)
    if device.is_cpu and "undefined symbol" in built.diagnosis:  # as f16 softmax's fmaxf is
        all_flags += compiler.system_library_flags()
        built = compiler.invoke(source, all_flags, "binary", limits, host)
    reproducer = compiler.reproducer(source, all_flags)
    if built.status != "ok":
        return result(built.status, built.diagnosis, reproducer)

    finished, answer = _ask_worker(limits, device.driver, str(op), binary=built.binary)
    if answer is None:
        return result(finished.status, diagnose(f"The run ({device})", finished), reproducer)
    error, tolerance = answer["error"], answer["tolerance"]
    if error > tolerance:
        diagnosis = (
            f"The result differs from NumPy's ({device}), so no time is given.\n"
            f"The largest error is {error:.1e}, and {tolerance:.1e} is allowed.\n"
            "The reproducer builds the module that gave it."
        )
        return result("wrong result", diagnosis, reproducer, (), error, tolerance)
    return result("ok", times_us=tuple(answer["times_us"]), error=error, tolerance=tolerance)
