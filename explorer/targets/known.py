"""The targets as IREE knows them (upstream: KnownTargets.cpp). The port reads only this table."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from iree_explorer.ir.dtypes import F8
from iree_explorer.ir.errors import unknown
from iree_explorer.ir.intrinsic import Intrinsic
from iree_explorer.targets.intrinsics import CDNA3, CDNA4, SCALED, by_type

IREE_VERSION = "3.14.0"

LANES = 64
SIMDS = 4
MAX_THREADS = 1024
LOAD_BITS = 128


@dataclass(frozen=True, eq=False)
class Arch:
    name: str
    lds_bytes: int
    has_dma: bool
    all_intrinsics: tuple[Intrinsic, ...]
    scaled_intrinsics: Mapping[str, tuple[Intrinsic, ...]]  # by input type

    @cached_property
    def intrinsics(self) -> Mapping[str, tuple[Intrinsic, ...]]:
        """By input type."""
        return by_type(self.all_intrinsics)

    def intrinsic_named(self, name: str, dtype: str) -> Intrinsic | None:
        """`dtype` tells the scaled instructions apart, which share their names."""
        known = (*self.all_intrinsics, *self.scaled_intrinsics.get(dtype, ()))
        return next((x for x in known if x.name == name), None)

    @property
    def f8_types(self) -> tuple[str, ...]:
        return tuple(dtype for dtype in F8 if dtype in self.intrinsics)


@dataclass(frozen=True, eq=False)
class Chip:
    compute_units: int
    bandwidth_tbps: float
    peak_tflops: Mapping[str, float]  # f8 stands for all its kinds, f16 for bf16 too


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    arch: Arch
    chip: Chip | None = None  # a bare architecture has none, and so gets other tiles

    def __str__(self) -> str:
        return self.name


def _chip(units: int, bandwidth: float, f32: float, f16: float, eight_bit: float) -> Chip:
    return Chip(units, bandwidth, {"f32": f32, "f16": f16, "f8": eight_bit, "i8": eight_bit})


GFX942 = Arch("gfx942", 64 * 1024, False, CDNA3, {})
GFX950 = Arch("gfx950", 160 * 1024, True, CDNA4, SCALED)

TARGETS = {
    target.name: target
    for target in (
        Target("gfx942", GFX942),
        Target("mi300x", GFX942, _chip(304, 5.3, 163.4, 1307.4, 2614.9)),
        Target("mi300a", GFX942, _chip(228, 5.3, 122.6, 980.6, 1961.2)),
        Target("mi308x", GFX942, _chip(80, 5.3, 29.0, 188.4, 176.8)),
        Target("mi325x", GFX942, _chip(304, 5.3, 163.4, 1307.4, 2614.9)),
        Target("gfx950", GFX950),
        Target("mi350x", GFX950, _chip(256, 8.0, 144.2, 2300.0, 4600.0)),
        Target("mi355x", GFX950, _chip(256, 8.0, 157.3, 2500.0, 5000.0)),
    )
}


def find_target(name: str) -> Target:
    if found := TARGETS.get(str(name).strip().lower()):
        return found
    raise unknown("target", name, TARGETS)
