"""The result of running an op on a real device."""

import dataclasses
import statistics
from typing import Any, Self

from iree_explorer.ir.op import Op
from iree_explorer.runtime.devices import Device
from iree_explorer.support.result import Result
from iree_explorer.targets.hardware import Gpu, find_gpu


@dataclasses.dataclass(frozen=True, repr=False)
class Measurement(Result):
    """Times belong to `device`, which need not be the target. A failure is a status."""

    op: Op
    target: str
    flags: tuple[str, ...]
    device: Device
    status: str  # "ok", "refused", "wrong result", or how a compile or a run ended
    diagnosis: str = ""
    reproducer: str = ""
    times_us: tuple[float, ...] = ()  # the device's time for one call, in each sample
    repeats: int = 1  # calls in a sample; with one, the host's overhead is included
    error: float | None = None  # the largest, against NumPy; None for an imported time
    tolerance: float | None = None
    tile: str = ""  # given in place of the heuristics' pick
    gpu: str | None = None  # the GPU that the user named, if not the target's usual one
    patches: tuple[str, ...] = ()  # their names, for people: nothing is loaded by them
    change: str = ""  # a digest of the configs that differ from stock IREE's, if any do
    files: str = ""  # a digest of the files that the flags name, such as a tuning spec

    def changed(self, **fields: Any) -> Self:
        return dataclasses.replace(self, **fields)

    def refused(self, reason: str) -> Self:
        return self.changed(status="refused", diagnosis=reason)

    @property
    def wanted_gpu(self) -> Gpu:
        """The GPU that estimates for its target are of."""
        return find_gpu(self.gpu or self.target)

    @property
    def ran_on(self) -> Gpu | None:
        """The whole GPU of the target's architecture that took the time, if one did."""
        found = self.device.which_gpu(self.wanted_gpu, insisted=bool(self.gpu))
        return found if found and found.arch == self.wanted_gpu.arch else None

    @property
    def on_target(self) -> bool:
        """Whether the time may be set against the estimate for its target and GPU."""
        return self.ran_on is self.wanted_gpu

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def median_us(self) -> float | None:
        return statistics.median(self.times_us) if self.times_us else None

    @property
    def quartiles_us(self) -> tuple[float, float] | None:
        if len(self.times_us) < 2:
            return None
        low, _, high = statistics.quantiles(self.times_us, method="inclusive")
        return low, high

    def to_dict(self) -> dict[str, object]:
        return {
            "problem": str(self.op),
            "target": self.target,
            "flags": self.flags,
            "gpu": self.gpu,
            "patches": self.patches,
            "tile": self.tile or None,
            "device": str(self.device),
            "status": self.status,
            "diagnosis": self.diagnosis or None,
            "reproducer": self.reproducer or None,
            "median_us": self.median_us,
            "quartiles_us": self.quartiles_us,
            "times_us": self.times_us,
            "repeats": self.repeats,
            "error": self.error,
            "tolerance": self.tolerance,
        }
