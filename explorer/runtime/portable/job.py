"""A compiled problem on its way to a device, and what running it will cost."""

from math import prod
from typing import Any, NamedTuple

from .devices import Device

_BATCH_S = 1e-3  # long beside the 10 to 50 us that a call costs the host
_LEAST_GPU_REPEATS, _MOST_REPEATS = 3, 200
_LAUNCH_S = 2e-6
# The best that a device could do, in FLOP/s and B/s, by whether it is a GPU.
_PEAKS = {True: (1e15, 5e12), False: (1e11, 2e10)}
# Rough rates, for saying how long a run will take. The time limit catches what they miss.
_FLOPS = {True: 2e12, False: 20e9}
_NUMPY_FLOPS = 50e9
_ELEMENTS_PER_S = 30e6  # drawing, converting and comparing
_LEAST_SAMPLES = 3


class Tensor(NamedTuple):
    name: str
    shape: tuple[int, ...]
    dtype: str
    bytes: int


class Problem:
    """An op, made from JSON. Each of the op's fields, such as `m` or `layout`, is an attribute."""

    name: str
    line: str
    flops: int

    def __init__(self, data: dict[str, Any]) -> None:
        self.data = data
        self.arguments, self.results = (
            [Tensor(name, tuple(shape), *rest) for name, shape, *rest in data[tensors]]
            for tensors in ("arguments", "results")
        )
        self.tensors = self.arguments + self.results

    def __getattr__(self, name: str) -> Any:
        value = self.data[name]
        return tuple(value) if isinstance(value, list) else value


class Job(NamedTuple):
    binary: bytes  # its result is checked
    batch: bytes = b""  # the same kernels, fills and copies, each done `repeats` times in a call
    repeats: int = 1


def repeats_for(op: Problem, device: Device) -> int:
    flops, bandwidth = _PEAKS[device.is_fast]
    least_s = max(op.flops / flops, sum(t.bytes for t in op.tensors) / bandwidth, _LAUNCH_S)
    least = _LEAST_GPU_REPEATS if device.is_fast else 1
    return max(least, min(_MOST_REPEATS, int(_BATCH_S / least_s)))


def work_seconds(op: Problem, device: Device) -> float:
    """About how long the calls and the check against NumPy take, for a problem that isn't tiny."""
    calls = 1 + _LEAST_SAMPLES * repeats_for(op, device)
    return (
        calls * op.flops / _FLOPS[device.is_fast]
        + op.flops / _NUMPY_FLOPS
        + sum(prod(t.shape) for t in op.tensors) / _ELEMENTS_PER_S
    )


def refusal(op: Problem, device: Device, memory_cap: float, timeout_s: float) -> str | None:
    """Why the run is not worth starting, if it isn't."""
    wide = 8 if any(tensor.dtype in ("f64", "i8") for tensor in op.tensors) else 4
    # The host's copy and the device's, a wide one for NumPy, and temporaries to compare results.
    needed = sum(2 * t.bytes + wide * prod(t.shape) for t in op.tensors)
    needed += sum(24 * prod(t.shape) for t in op.results)
    if needed > memory_cap:
        return (
            f"Not run: it needs about {needed / 2**30:,.1f} GiB of memory, and the cap is"
            f" {memory_cap / 2**30:,.1f} GiB. Try smaller sizes."
        )
    if (seconds := work_seconds(op, device)) > timeout_s:
        return (
            f"Not run: timing and checking it would take about {seconds:,.0f} s ({device}), and"
            f" the limit is {timeout_s:g} s. Try smaller sizes, or raise the limit."
        )
    return None
