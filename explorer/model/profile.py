"""Fitted timing constants, with the errors that they showed on timings they weren't fitted to."""

import math
import os
from pathlib import Path
from typing import NamedTuple

from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.errors import InputError, shorten
from iree_explorer.model.fitted_timing import BANDS, TIMING
from iree_explorer.model.latency import Timing
from iree_explorer.model.work import Work
from iree_explorer.support.files import read_text, write_atomically
from iree_explorer.targets.hardware import Gpu

FORMAT, FORMAT_VERSION = "iree-explorer profile", 1

# What is physically possible. A fit stays within it.
LEAST = Timing(0.5, 0.1, 0.1, 0, 2, 0.015, 0, 0.2, 200, 0, 0, 0, 1)
MOST = Timing(30, 1, 1, 8, 16, 1, 8, 3.2, 20_000, 1000, 100, 1, 8)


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


def kind_of(work: Work) -> str:
    """Kernels of one kind are taken to share an error."""
    root = work.dispatch.group.root
    name = {"contraction": "matmul", "scaled": "scaled matmul"}.get(root.kind, root.kind)
    if name == "generic":
        name = "reduction" if root.reduced else "elementwise"
    if intrinsic := work.config.intrinsic:
        return f"{BITS[intrinsic.dtype]}-bit {name} with MFMA"
    return f"{name} without MFMA"


class Profile(NamedTuple):
    name: str
    timing: Timing
    bands: tuple[Band, ...]

    def band(self, work: Work, gpu: Gpu) -> Band | None:
        """None if the estimate is unvalidated."""
        kind = kind_of(work)
        return next((x for x in self.bands if (x.gpu, x.kind) == (gpu.name, kind)), None)

    def to_text(self) -> str:
        import json

        header = {"format": FORMAT, "format_version": FORMAT_VERSION, "name": self.name}
        body = {"timing": self.timing._asdict(), "bands": [x._asdict() for x in self.bands]}
        return json.dumps(header | body, indent=2) + "\n"

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(Path(path).expanduser(), self.to_text().encode())

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Profile:
        return cls.from_text(read_text(Path(path).expanduser()), str(path))

    @classmethod
    def from_text(cls, text: str, path: str) -> Profile:
        import json

        try:
            data = json.loads(text)
            version = data["format_version"] if data["format"] == FORMAT else data[FORMAT]
            if version == FORMAT_VERSION:
                timing = Timing(**{name: float(x) for name, x in data["timing"].items()})
                bands = tuple(_checked(Band(**band)) for band in data["bands"])
                found = cls(str(data["name"]), timing, bands)
        except ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError:
            raise InputError(f"{path} is not a profile from `calibrate`.") from None
        if version != FORMAT_VERSION:
            raise InputError(f"{path} has format version {shorten(version)}. Update iree-explorer.")
        for name, least, value, most in zip(Timing._fields, LEAST, timing, MOST):
            if not least <= value <= most:
                raise InputError(f"{path}: {name} must be from {least:g} to {most:g}.")
        return found


def _checked(band: Band) -> Band:
    if not all(0 <= number < math.inf for number in band[2:]):
        raise ValueError(band)
    return band


PUBLIC = Profile("public timings", Timing(**TIMING), tuple(Band(*band) for band in BANDS))

GivenProfile = Profile | str | os.PathLike[str] | None  # or its file; None is the public one


def as_profile(given: GivenProfile) -> Profile:
    if isinstance(given, str | os.PathLike):
        return Profile.open(given)
    if not isinstance(given, Profile | None):
        raise InputError(f"A profile is a calibration's profile or its file, not {shorten(given)}.")
    return given or PUBLIC
