"""The child process that touches the runtime, so that a driver's crash can't reach the caller.

`python -m iree_explorer.toolchain.worker FOLDER` finds the best device.
`... FOLDER DRIVER PROBLEM` runs FOLDER/module.vmfb. The answer goes to FOLDER/answer.json.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import iree.runtime as runtime

from iree_explorer.ir.op import Op
from iree_explorer.toolchain import checking
from iree_explorer.toolchain.devices import best_device
from iree_explorer.workloads.lines import parse

_WARM_UP_S = 0.1
_SAMPLE_S = 0.005
_TIMING_S = 1.0
_LEAST_SAMPLES, _MOST_SAMPLES = 3, 50


def measure(op: Op, driver: str, binary: bytes) -> dict[str, Any]:
    config = runtime.Config(driver)
    module = runtime.VmModule.copy_buffer(config.vm_instance, binary)
    function = runtime.load_vm_module(module, config).main
    inputs = checking.random_inputs(op)
    arguments = [runtime.asdevicearray(config.device, array) for array in inputs]

    start = time.perf_counter()
    returned = function(*arguments)
    first_s = time.perf_counter() - start
    results = [
        x.to_host().copy() for x in (returned if isinstance(returned, tuple) else [returned])
    ]
    del returned
    times = time_calls(lambda: function(*arguments), first_s)

    checks = [
        (checking.error(actual, wanted), checking.tolerance(op, tensor.dtype))
        for actual, wanted, tensor in zip(results, checking.expected(op, inputs), op.results)
    ]
    error, tolerance = max(checks, key=lambda check: check[0] - check[1])
    return {"times_us": times, "error": error, "tolerance": tolerance}


def time_calls(call: Callable[[], object], first_s: float) -> list[float]:
    """Microseconds a call, in each of several samples. A call blocks until the device is done."""

    def timed(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            call()
        return (time.perf_counter() - start) / count

    warm_s = call_s = first_s
    while warm_s < _WARM_UP_S:
        call_s = timed(1)
        warm_s += call_s
    calls = max(1, int(_SAMPLE_S / call_s))
    samples = min(_MOST_SAMPLES, max(_LEAST_SAMPLES, int(_TIMING_S / (calls * call_s))))
    return [1e6 * timed(calls) for _ in range(samples)]


def main(folder: str, driver: str = "", problem: str = "") -> None:
    answer: object
    if driver:
        answer = measure(parse(problem), driver, Path(folder, "module.vmfb").read_bytes())
    else:
        answer = best_device(runtime)
    Path(folder, "answer.json").write_text(json.dumps(answer))


if __name__ == "__main__":
    main(*sys.argv[1:])
