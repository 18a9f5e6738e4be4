"""Checking and timing a job through IREE's runtime, in one way for every driver."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import iree.runtime as runtime
import numpy as np

from . import checking
from .devices import Device
from .job import Job, Problem
from .reference import Array

_WARM_UP_S = 0.1
_TIMING_S = 1.0
_LEAST_SAMPLES, _MOST_SAMPLES = 3, 50


def measure(op: Problem, device: Device, job: Job) -> dict[str, Any]:
    """The fields of the measurement's record that the run decides. A wrong result gets no time."""
    driver = runtime.get_driver("local-task" if device.kind == "cpu" else device.kind)
    listed = driver.query_available_devices()[device.number]
    config = runtime.Config(device=driver.create_device(listed["device_id"]))
    inputs = checking.random_inputs(op)
    arguments = [runtime.asdevicearray(config.device, array) for array in inputs]

    def load(binary: bytes) -> Callable[[], Any]:
        module = runtime.VmModule.copy_buffer(config.vm_instance, binary)
        function = runtime.load_vm_module(module, config).main
        return lambda: function(*arguments)

    once = load(job.binary)
    returned = once()
    results = [
        _read_back(config.device, x)
        for x in (returned if isinstance(returned, tuple) else [returned])
    ]
    del returned
    # Timed before NumPy runs, whose threads would go on competing for the cores.
    times = time_calls(once, load(job.batch) if job.batch else None, job.repeats)

    checks = [
        (checking.error(actual, wanted), checking.tolerance(op, tensor.dtype))
        for actual, wanted, tensor in zip(results, checking.expected(op, inputs), op.results)
    ]
    error, tolerance = max(checks, key=lambda check: check[0] - check[1])
    if error > tolerance:
        diagnosis = (
            f"The result differs from NumPy's ({device}), so no time is given.\n"
            f"The largest error is {error:.1e}, and {tolerance:.1e} is allowed."
        )
        return {"status": "wrong result", "diagnosis": diagnosis}
    found = {"times_us": times, "repeats": job.repeats, "error": error, "tolerance": tolerance}
    return {"status": "ok", "reproducer": "", **found}


def _read_back(device: Any, array: Any) -> Array:
    """Through a staging buffer, which every driver can fill; `to_host` fails on Vulkan."""
    source = array._buffer_view.get_buffer()
    staging = device.allocator.allocate_buffer(
        memory_type=runtime.MemoryType.HOST_LOCAL | runtime.MemoryType.DEVICE_VISIBLE,
        allowed_usage=runtime.BufferUsage.TRANSFER_TARGET | runtime.BufferUsage.MAPPING_SCOPED,
        allocation_size=source.byte_length(),
    )
    semaphore = device.create_semaphore(0)
    before, after = (runtime.HalFence.create_at(semaphore, value) for value in (0, 1))
    device.queue_copy(source, staging, wait_semaphores=before, signal_semaphores=after)
    after.wait()
    return np.array(staging.map().asarray(array.shape, array.dtype))


def time_calls(
    once: Callable[[], object],
    batch: Callable[[], object] | None,
    repeats: int,
    clock: Callable[[], float] = time.perf_counter,
) -> list[float]:
    """Microseconds of work on the device for one call, in each sample.

    Calls block until they are done. A batch costs the host what one call does, so the difference
    between the two is the device's time alone.
    """

    def timed(call: Callable[[], object]) -> float:
        start = clock()
        call()
        return clock() - start

    def sample(call: Callable[[], object], seconds: float, least: int, most: int) -> list[float]:
        times: list[float] = []
        end = clock() + seconds
        while len(times) < least or (len(times) < most and clock() < end):
            times.append(timed(call))
        return times

    longest = batch or once
    sample(longest, _WARM_UP_S, 0, _MOST_SAMPLES)
    times = sample(longest, _TIMING_S, _LEAST_SAMPLES, _MOST_SAMPLES)
    if batch:
        single = statistics.median(sample(once, _WARM_UP_S, _LEAST_SAMPLES, _MOST_SAMPLES))
        # Where noise leaves no difference, the batch's mean is still an upper bound.
        times = [(x - single) / (repeats - 1) if x > single else x / repeats for x in times]
    return [1e6 * x for x in times]
