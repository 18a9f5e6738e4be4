"""The result of running an op on a real device."""

import dataclasses
import statistics
from collections.abc import Sequence
from typing import Any, Self

from iree_explorer.ir.op import Op
from iree_explorer.runtime.devices import Device
from iree_explorer.support.result import Result
from iree_explorer.targets.known import find_target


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
    times_us: tuple[float, ...] = ()  # one launch of each kernel, in each sample
    repeats: int = 1  # launches in a sample; with one, the host's overhead is included
    error: float | None = None  # the largest, against NumPy; None for an imported time
    tolerance: float | None = None
    tile: str = ""  # given in place of the heuristics' pick

    def changed(self, **fields: Any) -> Self:
        return dataclasses.replace(self, **fields)

    def answered(
        self, times_us: Sequence[float], repeats: int, error: float, tolerance: float
    ) -> Self:
        """With what the worker found. A wrong result gets no time."""
        if error > tolerance:
            diagnosis = (
                f"The result differs from NumPy's ({self.device}), so no time is given.\n"
                f"The largest error is {error:.1e}, and {tolerance:.1e} is allowed.\n"
                "The reproducer builds the module that gave it."
            )
            return self.changed(status="wrong result", diagnosis=diagnosis)
        found = {"times_us": tuple(times_us), "error": error, "tolerance": tolerance}
        return self.changed(status="ok", reproducer="", repeats=repeats, **found)

    @property
    def on_target(self) -> bool:
        """Whether the time may be set against the target's estimate."""
        return self.device.is_the(find_target(self.target))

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
