"""The devices that a problem can run on. Bundles use this too, so it needs only the runtime."""

import os
import platform
import re
from pathlib import Path
from typing import Any, NamedTuple

from iree_explorer.ir.errors import unknown
from iree_explorer.targets.hardware import gpu_for
from iree_explorer.targets.known import Target

KINDS = {"hip": "AMD GPU", "cuda": "NVIDIA GPU", "cpu": "CPU", "vulkan": "Vulkan device"}
PREFERRED = ("hip", "cuda", "cpu")  # Vulkan only on request: its drivers may be software


class Device(NamedTuple):
    kind: str
    name: str
    arch: str = ""  # gfx942, or a CUDA compute capability
    compute_units: int | None = None

    @property
    def driver(self) -> str:
        return "local-task" if self.kind == "cpu" else self.kind

    @property
    def is_fast(self) -> bool:
        return self.kind in ("hip", "cuda")

    def is_the(self, target: Target) -> bool:
        """Whether it is the GPU that the target's estimates are for, and not a partition of it."""
        gpu = gpu_for(target)
        whole = self.compute_units in (None, gpu.compute_units)
        return self.arch == target.arch.name and gpu.name in self.name.upper() and whole

    def __str__(self) -> str:
        units = f"{self.compute_units} CUs" if self.compute_units else ""
        details = ", ".join(filter(None, (self.arch, units)))
        return f"{KINDS.get(self.kind, 'Device')}: {self.name}" + (
            f" ({details})" if details else ""
        )


def kinds_for(asked: str | None) -> tuple[str, ...]:
    if asked is None:
        return PREFERRED
    if asked not in KINDS:
        raise unknown("device", asked, KINDS)
    return (asked,)


def cpu() -> Device:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return Device("cpu", f"{model[1] if model else platform.machine()}, {os.cpu_count()} threads")


def first_device(runtime: Any, kinds: tuple[str, ...] = PREFERRED) -> Device | None:
    """The default device of the first kind that is present. `runtime` is `iree.runtime`."""
    for kind in kinds:
        if kind == "cpu":
            return cpu()
        try:
            driver = runtime.get_driver(kind)
            found = driver.query_available_devices()
        except RuntimeError, ValueError:  # no such hardware, or no such driver in this build
            continue
        for device in found[:1]:
            text = driver.dump_device_info(device["device_id"])
            info = dict(re.findall(r"gpu-([\w-]+): ([\w.]+)", text))
            if kind == "hip":
                units = int(info["compute-unit-count"])
                return Device(kind, device["name"], info["arch-name"], units)
            return Device(kind, device["name"], info.get("compute-capability", ""))
    return None
