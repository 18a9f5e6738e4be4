"""The device to run on, and the flags that compile for it."""

import platform
import re
from pathlib import Path
from typing import Any, Literal, NamedTuple

import psutil

from iree_explorer.targets.known import Target
from iree_explorer.toolchain.compiler import KEEP_F64, hip_flags

_CPU_FLAGS = (
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
)


class Device(NamedTuple):
    driver: Literal["hip", "cuda", "local-task"]
    name: str
    arch: str = ""  # gfx942, or a CUDA compute capability

    @property
    def is_cpu(self) -> bool:
        return self.driver == "local-task"

    def __str__(self) -> str:
        kind = {"hip": "AMD GPU", "cuda": "NVIDIA GPU", "local-task": "CPU"}[self.driver]
        return f"{kind}: {self.name}" + (f" ({self.arch})" if self.arch else "")

    def flags(self, target: Target) -> tuple[str, ...]:
        if self.driver == "hip":
            return hip_flags(target.name if self.arch == target.arch.name else self.arch)
        if self.driver == "cuda":
            # IREE knows nothing past sm_89, and newer GPUs compile its PTX when they load it.
            # For sm_75 it picks matrix instructions that the GPU lacks, and aborts.
            level = int(self.arch.replace(".", ""))
            known = max(sm for sm in (60, 80, 86, 89) if sm <= max(level, 60))
            return ("--iree-hal-target-device=cuda", f"--iree-cuda-target=sm_{known}", KEEP_F64)
        return (*_CPU_FLAGS, KEEP_F64)


def cpu() -> Device:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    name = model[1] if model else platform.machine()
    return Device("local-task", f"{name}, {psutil.cpu_count()} threads")


def best_device(runtime: Any) -> Device:
    """The first HIP GPU, else the first CUDA GPU, else the CPU. `runtime` is `iree.runtime`."""
    keys: dict[Literal["hip", "cuda"], str] = {"hip": "arch-name", "cuda": "compute-capability"}
    for name, key in keys.items():
        try:
            driver = runtime.get_driver(name)
            found = driver.query_available_devices()
        except (RuntimeError, ValueError):  # no such hardware, or no such driver in this build
            continue
        for device in found[:1]:
            if arch := re.search(
                rf"gpu-{key}: ([\w.]+)", driver.dump_device_info(device["device_id"])
            ):
                return Device(name, device["name"], arch[1])
    return cpu()
