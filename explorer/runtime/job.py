"""A compiled problem on its way to a device, here or in a bundle."""

from math import prod
from typing import NamedTuple

from iree_explorer.ir.op import Op
from iree_explorer.runtime.devices import Device

_BATCH_S = 1e-3  # long beside the 10 to 50 us that a call costs the host
_MOST_REPEATS = 200
_LAUNCH_S = 2e-6
# The best that a device could do, in FLOP/s and B/s, by whether it is a GPU.
_PEAKS = {True: (1e15, 5e12), False: (1e11, 2e10)}
# Rough rates for refusing a hopeless run. The time limit catches what they miss.
_FLOPS = {True: 2e12, False: 20e9}
_NUMPY_FLOPS = 50e9
_ELEMENTS_PER_S = 30e6  # drawing, converting and comparing
_CALLS = 4  # one checked, three timed


class Job(NamedTuple):
    binary: bytes  # its result is checked
    batch: bytes = b""  # the same kernels, each launched `repeats` times in one call
    repeats: int = 1


def repeats_for(op: Op, device: Device) -> int:
    flops, bandwidth = _PEAKS[device.is_fast]
    moved = sum(tensor.bytes for tensor in (*op.arguments, *op.results))
    least_s = max(op.flops / flops, moved / bandwidth, _LAUNCH_S)
    return max(1, min(_MOST_REPEATS, int(_BATCH_S / least_s)))


def refusal(op: Op, device: Device, memory_cap: int, timeout_s: float) -> str | None:
    """Why the run is not worth starting, if it isn't."""
    tensors = (*op.arguments, *op.results)
    wide = 8 if any(tensor.dtype in ("f64", "i8") for tensor in tensors) else 4
    # The host's copy and the device's, a wide one for NumPy, and temporaries to compare results.
    needed = sum(2 * t.bytes + wide * prod(t.shape) for t in tensors)
    needed += sum(24 * prod(t.shape) for t in op.results)
    if needed > memory_cap:
        return (
            f"Not run: it needs about {needed / 2**30:,.1f} GiB of memory, and the cap is"
            f" {memory_cap / 2**30:,.1f} GiB. Try smaller sizes."
        )
    seconds = (
        _CALLS * op.flops / _FLOPS[device.is_fast]
        + op.flops / _NUMPY_FLOPS
        + sum(prod(t.shape) for t in tensors) / _ELEMENTS_PER_S
    )
    if seconds > timeout_s:
        return (
            f"Not run: timing and checking it would take about {seconds:,.0f} s ({device}), and"
            f" the limit is {timeout_s:g} s. Try smaller sizes, or raise the limit."
        )
    return None
