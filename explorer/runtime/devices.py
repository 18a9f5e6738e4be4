"""Finding a device on this machine, and telling which of the known GPUs a device is."""

import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

from iree_explorer.ir.errors import InputError
from iree_explorer.runtime.portable import devices, worker
from iree_explorer.runtime.portable.errors import CannotRun
from iree_explorer.targets.hardware import GPUS, Gpu
from iree_explorer.toolchain.diagnosis import diagnose
from iree_explorer.toolchain.process import Limits, run_child

KINDS = devices.KINDS

MODEL = re.compile(r"\bMI[ -]?(\d{3}[AX]?)", re.IGNORECASE)
# AMD's modes that divide a GPU, and how people write a part of one. SPX and NPS1 are the whole GPU.
_PARTITION = re.compile(
    r"(?<![a-z])([CDQT]PX|NPS[2-8]|(?<!no )partition|(half|quarter|eighth)\b)|\b1/[2-8]\b",
    re.IGNORECASE,
)


class Device(devices.Device):
    __slots__ = ()

    def which_gpu(self, expected: Gpu, insisted: bool = False) -> Gpu | None:
        """The whole GPU that it is: None for a partition, another vendor's GPU or a CPU.

        The architecture and the compute units decide, since a driver may give any name. Where they
        fit two GPUs it is the `expected` one, unless its name tells otherwise. If the user
        `insisted` on that one, only a full product name does.
        """
        if self.kind != "hip" or _PARTITION.search(self.name):
            return None
        fitting = [
            gpu
            for gpu in GPUS.values()
            if gpu.arch == self.arch and self.compute_units in (None, gpu.compute_units)
        ]
        model = found[1].upper() if (found := MODEL.search(self.name)) else ""
        named = [gpu for gpu in fitting if gpu.name.startswith(f"MI{model}")]
        if expected in (fitting if insisted and not model.endswith(("A", "X")) else named):
            return expected
        return named[0] if len(named) == 1 else None

    def is_the(self, gpu: Gpu) -> bool:
        """Whether it is that GPU, or can't be told from it."""
        return self.which_gpu(gpu) is gpu


@contextmanager
def as_input_errors() -> Iterator[None]:
    """The portable code can't import InputError, so it raises its own."""
    try:
        yield
    except CannotRun as error:
        raise InputError(str(error)) from None


def kind_of(uri: str) -> str:
    """The kind of device that a name such as "hip://1" asks for."""
    with as_input_errors():
        return devices.read_uri(uri)[0]


@cache
def find_device(uri: str | None = None) -> Device:
    """The one asked for, such as "cpu" or "hip://1"; else a HIP GPU, a CUDA GPU or the CPU."""
    if uri and kind_of(uri) == "cpu":
        return Device(*devices.cpu())
    with as_input_errors():
        found = ask_worker(partial(worker.finding, uri=uri), "The search for a GPU", Limits())
    if "status" in found:
        what_happened = " ".join(found["diagnosis"].splitlines()[:2])
        raise InputError(f"{what_happened}\n{devices.ON_THE_CPU}")
    return Device(**found)


def ask_worker(command: Callable[[Path], list[str]], doing: str, limits: Limits) -> dict[str, Any]:
    """The answer of the process that runs IREE's runtime, or its failure's status and diagnosis."""
    with tempfile.TemporaryDirectory(prefix="iree-explorer-") as name:
        finished = run_child(command(Path(name)), limits, Path(name))
        if finished.status == "ok":
            return worker.answer(Path(name))
    return {"status": finished.status, "diagnosis": diagnose(doing, finished)}
