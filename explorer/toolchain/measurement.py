"""The result of running an op on a real device."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from iree_explorer.display import Displayable
from iree_explorer.display.blocks import Block, Code, Facts, Note, Title, duration, significant
from iree_explorer.ir.op import Op
from iree_explorer.targets.known import find_target
from iree_explorer.toolchain.devices import Device
from iree_explorer.toolchain.process import Status


@dataclass(frozen=True, repr=False)
class Measurement(Displayable):
    """Times belong to `device`, which need not be the target. A failure is a status."""

    op: Op
    target: str
    flags: tuple[str, ...]
    device: Device
    status: Status | Literal["refused", "wrong result"]
    diagnosis: str = ""
    reproducer: str = ""
    times_us: tuple[float, ...] = ()  # one call, in each sample
    error: float | None = None  # the largest, against NumPy
    tolerance: float | None = None

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def median_us(self) -> float | None:
        return statistics.median(self.times_us) if self.times_us else None

    @property
    def quartiles_us(self) -> tuple[float, float] | None:
        if not self.times_us:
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
            "error": self.error if self.ok else None,
            "tolerance": self.tolerance,
        }

    def blocks(self) -> Iterator[Block]:
        yield Title(str(self.op))
        if not self.ok:
            yield Note(
                "warning" if self.status in ("refused", "cancelled") else "error", self.diagnosis
            )
            if self.reproducer:
                yield Code("Reproducer", self.reproducer)
        if not (self.median_us and self.quartiles_us):
            return
        low, high = map(duration, self.quartiles_us)
        match = f"largest error {self.error:.1e}, allowed {self.tolerance:.1e}"
        rows = [
            ("Device", str(self.device)),
            ("Time", f"{duration(self.median_us)} a call, host overhead included"),
            ("Spread", f"{low} to {high} between the quartiles of {len(self.times_us)} samples"),
            ("Rate", f"{significant(self.op.flops / self.median_us / 1e3)} GFLOP/s"),
            ("Result", f"matches NumPy: {match if self.tolerance else 'exactly'}"),
        ]
        yield Facts("Run", "measured", rows)
        if self.device.arch != find_target(self.target).arch.name:
            yield Note("info", f"That device is no {self.target}: its time says nothing about one.")
