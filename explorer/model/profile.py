"""Fitted timing constants, with the errors that they showed on timings they weren't fitted to."""

import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
lazy import json

from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.errors import InputError, shorten
from iree_explorer.model.fitted_timing import BANDS, TIMING
from iree_explorer.model.latency import Timing
from iree_explorer.model.work import Work
from iree_explorer.support.files import read_text, write_atomically
from iree_explorer.targets.hardware import Gpu, find_gpu
lazy from iree_explorer.model.old_profiles import from_version_1

FORMAT, FORMAT_VERSION = "iree-explorer profile", 2

# A profile's constants stay within what is possible, and within 100 times the public ones.
LEAST = Timing(**{name: x / 100 for name, x in TIMING.items()})._replace(overlap=1)
MOST = Timing(**{name: x * 100 for name, x in TIMING.items()})._replace(
    mfma_share=1, dma_energy_share=1, lds_read_share=1, last_round_relief=1, overlap=8
)


class Band(NamedTuple):
    """Cross-validated errors for one kind of kernel on one GPU."""

    gpu: str
    kind: str
    timings: int
    median: float  # absolute error, as a fraction
    p90: float
    low: float  # measured over estimated: a tenth lie below this, and a tenth above `high`
    high: float

    def __str__(self) -> str:
        return (
            f"{self.kind} on {self.gpu}: median error {self.median:.0%}, and {self.p90:.0%} at the"
            f" 90th percentile, over {self.timings:,} timings"
        )


class Timed(NamedTuple):
    """One of the timings that a profile was fitted to."""

    problem: str
    target: str
    gpu: str
    flags: tuple[str, ...]
    tile: str
    time_us: float


def kind_of(work: Work, given_tile: bool = False) -> str:
    """Kernels of one kind are taken to share an error. Hand-picked tiles stray more than IREE's."""
    root, config = work.dispatch.group.root, work.config
    name = {"contraction": "matmul", "scaled": "scaled matmul"}.get(root.kind, root.kind)
    if name == "generic":
        name = "reduction" if root.reduced else "elementwise"
    if config.ukernel:
        return f"{name} with a ukernel"
    if not config.intrinsic:
        return f"{name} without MFMA"
    given = " and a given tile" if given_tile and name == "matmul" else ""
    return f"{BITS[config.intrinsic.dtype]}-bit {name} with MFMA{given}"


@dataclass(frozen=True)
class Profile:
    """The latency model's constants for some GPUs, and what they were fitted to."""

    name: str
    timing: Timing
    bands: tuple[Band, ...] = ()
    gpus: tuple[str, ...] = ()  # those that it is for; all, if none are named
    timings: tuple[Timed, ...] = field(default=(), hash=False, repr=False)

    def on(self, gpu: Gpu) -> Profile:
        """This profile if it is for that GPU, or else the public one."""
        return self if not self.gpus or gpu.name in self.gpus else PUBLIC

    def band(self, work: Work, gpu: Gpu, given_tile: bool = False) -> Band | None:
        """None if the estimate is unvalidated. Timings of given tiles may stand in for IREE's."""
        bands = {x.kind: x for x in self.bands if x.gpu == gpu.name}
        return bands.get(kind_of(work, given_tile)) or bands.get(kind_of(work, given_tile=True))

    def to_text(self) -> str:
        data = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "name": self.name,
            "gpus": self.gpus,
            "timing": self.timing._asdict(),
            "bands": [x._asdict() for x in self.bands],
            "timings": [x._asdict() for x in self.timings],
        }
        return json.dumps(data, indent=2) + "\n"

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(Path(path).expanduser(), self.to_text().encode())

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Profile:
        return cls.from_text(read_text(Path(path).expanduser()), str(path))

    @classmethod
    def from_text(cls, text: str, path: str) -> Profile:
        try:
            data = json.loads(text)
            version = data["format_version"] if data["format"] == FORMAT else data[FORMAT]
            if version == 1:
                data = from_version_1(data, PUBLIC.timing, LEAST, MOST)
            found = _from_data(data) if version in (1, FORMAT_VERSION) else None
        except ValueError, TypeError, KeyError, AttributeError, ArithmeticError, RecursionError:
            raise InputError(f"{path} is not a profile from `calibrate`.") from None
        if found is None:
            raise InputError(f"{path} has format version {shorten(version)}. Update iree-explorer.")
        for name, least, value, most in zip(Timing._fields, LEAST, found.timing, MOST):
            if not least <= value <= most:
                raise InputError(f"{path}: {name} must be from {least:g} to {most:g}.")
        return found


def _from_data(data: dict[str, Any]) -> Profile:
    bands = [Band(**band) for band in data["bands"]]
    timings = [Timed(**timed) for timed in data["timings"]]
    numbers = [x for band in bands for x in band[2:]]
    if not all(0 <= x < math.inf for x in numbers) or not all(
        0 < x[-1] < math.inf for x in timings
    ):
        raise ValueError(numbers)
    return Profile(
        str(data["name"]),
        Timing(**{name: float(x) for name, x in data["timing"].items()}),
        tuple([x._replace(gpu=str(x.gpu), kind=str(x.kind)) for x in bands]),
        tuple([find_gpu(name).name for name in data["gpus"]]),
        tuple(
            Timed(str(problem), str(target), str(gpu), tuple(map(str, flags)), str(tile), time_us)
            for problem, target, gpu, flags, tile, time_us in timings
        ),
    )


PUBLIC = Profile("public timings", Timing(**TIMING), tuple(Band(*band) for band in BANDS))

GivenProfile = Profile | str | os.PathLike[str] | None  # or its file; None is the public one


def as_profile(given: GivenProfile) -> Profile:
    if isinstance(given, str | os.PathLike):
        return Profile.open(given)
    if not isinstance(given, Profile | None):
        raise InputError(f"A profile is a calibration's profile or its file, not {shorten(given)}.")
    return given or PUBLIC
