"""The devices that IREE's runtime finds on this machine."""

import os
import platform
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

from .errors import CannotRun, cause_of

KINDS = {"hip": "AMD GPU", "cuda": "NVIDIA GPU", "cpu": "CPU", "vulkan": "Vulkan device"}
ON_THE_CPU = "To run on the CPU instead, give --device cpu."

# The instruction sets that a CPU bundle has code for, best first, each with the flags that show it.
X86_LEVELS = {
    "x86-64-v4": {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
    "x86-64-v3": {"avx2", "fma", "f16c", "bmi2"},
}

_URI = re.compile(r"(hip|cuda|vulkan)(?:://(?:([0-9]{1,4})|(GPU-[0-9a-f-]{36}))?)?|cpu", re.I)


class Device(NamedTuple):
    kind: str
    name: str
    arch: str = ""  # gfx942, a CUDA compute capability, or the instruction set of a CPU bundle
    compute_units: int | None = None
    number: int = 0  # among the machine's devices of its kind

    @property
    def is_fast(self) -> bool:
        return self.kind in ("hip", "cuda")

    def __str__(self) -> str:
        units = f"{self.compute_units} CUs" if self.compute_units else ""
        details = ", ".join(
            filter(None, (self.arch, units, f"{self.kind}://{self.number}" * bool(self.number)))
        )
        label = ": ".join(filter(None, (KINDS.get(self.kind, "Device"), self.name)))
        return f"{label} ({details})" if details else label


def read_uri(uri: str) -> tuple[str, str]:
    """The kind of device that `uri` asks for, and which one: its number, its UUID, or ""."""
    if not (found := _URI.fullmatch(str(uri).strip())):
        raise CannotRun(
            f"Unknown device {uri!r:.60}. Choose from: {', '.join(KINDS)}, or hip://N for GPU N."
        )
    return (found[1] or "cpu").lower(), str(int(found[2])) if found[2] else found[3] or ""


def find(runtime: Any, uri: str | None) -> Device:
    """The device asked for; else a HIP GPU, a CUDA GPU or the CPU. `runtime` is `iree.runtime`.

    A driver that is installed and fails is an error. Vulkan is never the default, since its driver
    may be software.
    """
    for kind, which in [read_uri(uri)] if uri else [("hip", ""), ("cuda", "")]:
        if kind == "cpu":
            return cpu()
        try:
            if device := _gpu(runtime.get_driver(kind), kind, which):
                return device
            cause = "Its driver lists none."
        except (RuntimeError, ValueError) as error:
            cause = cause_of(error)
            if not _is_not_installed(kind, error):
                raise CannotRun(f"The {kind} driver failed: {cause}\n{ON_THE_CPU}") from None
        if uri:
            raise CannotRun(f"IREE's runtime finds no {KINDS[kind]} on this machine. {cause}")
    return cpu()


def cpu() -> Device:
    name = _cpu_info("model name") or platform.processor() or platform.machine()
    return Device("cpu", f"{name}, {os.cpu_count()} threads")


def _is_not_installed(kind: str, error: Exception) -> bool:
    """Whether the driver's own library is missing, as opposed to present and broken."""
    text = str(error)
    if kind == "hip" and "IREE_HIP_DYLIB_PATH" in os.environ:
        return False
    if kind == "hip" and "Tried: " in text and sys.platform == "linux":
        return "libamdhip64.so: cannot open shared object file: No such" in text
    return kind == "vulkan" or "not available" in text or "NOT_FOUND; no driver" in text


def _gpu(driver: Any, kind: str, which: str) -> Device | None:
    if not (listed := driver.query_available_devices()):
        return None
    for number, entry in enumerate(listed):
        if which.lower() in ("", str(number), entry["path"].lower()):
            text = driver.dump_device_info(entry["device_id"])
            info = dict(re.findall(r"gpu-([\w-]+): ([\w.]+)", text))
            arch = info.get("arch-name" if kind == "hip" else "compute-capability", "")
            units = int(info["compute-unit-count"]) if kind == "hip" else None
            return Device(kind, entry["name"].strip(), arch, units, number)
    present = ", ".join(f"{kind}://{number}" for number in range(len(listed)))
    raise CannotRun(f"This machine has no {kind}://{which}. It has {present}.")


def cpu_code() -> list[str]:
    """The kinds of CPU code that this machine can run, best first."""
    machine = platform.machine().lower()
    if machine not in ("x86_64", "amd64"):
        return [machine.replace("arm64", "aarch64")]
    flags = set(_cpu_info("flags").split()) or X86_LEVELS["x86-64-v3"]  # only Linux lists them
    return [level for level, needed in X86_LEVELS.items() if needed <= flags]


def _cpu_info(field: str) -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(rf"^{field}\s*: (.*)", info.read_text(), re.M) if info.exists() else None
    return found[1] if found else ""
