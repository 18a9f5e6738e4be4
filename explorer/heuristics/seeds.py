"""The tile that IREE starts from, and how the chip bends it."""

from functools import cache
from typing import NamedTuple

from iree_explorer.ir.arithmetic import float32, round_up
from iree_explorer.ir.dtypes import F8
from iree_explorer.ir.intrinsic import Intrinsic
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.targets.known import Chip

SIZE_CLASS = Rule(
    "seeds.size-class",
    "computeGemmCutoffsForAI",
    "noted",
    "Arithmetic intensity {intensity} makes this a {size} GEMM (small up to {small:.1f},"
    " large from {large:.0f}, very large from {very_large:.0f}).",
)
FILL = Rule(
    "seeds.fill-chip",
    "adjustSeedsForTarget",
    "noted",
    "{before} instructions a wave would make {groups} workgroups for {units} compute units,"
    " so the seed is cut to {after}.",
)
BOOST = Rule(
    "seeds.boost",
    "adjustSeedsForTarget",
    "noted",
    "K is not the longest side and the output fills the chip twice over, so the seed grows"
    " from {before} to {after} instructions a wave.",
)
LAST_ROUND = Rule(
    "seeds.last-round",
    "adjustSeedsForTarget",
    "noted",
    "{groups} workgroups would use under {least:.0%} of {units} compute units, so the seed is"
    " cut from {before} to {after} instructions a wave.",
)


class Seeds(NamedTuple):
    waves: int  # a workgroup
    tiles: int  # instructions a wave, over M and N
    k_bits: int  # of one row of a K step
    least_utilization: float | None = None
    boosted_tiles: int | None = None


class Cutoffs(NamedTuple):
    """The arithmetic intensities between size classes, in percent of the chip's ridge point."""

    small: int = 5
    large: int = 500
    very_large: int = 2200


type SeedTable = frozendict[str, Seeds]  # by size class

_GEMM = frozendict(
    {
        "small": Seeds(2, 2, 2048),
        "medium": Seeds(4, 8, 2048),
        "large": Seeds(4, 16, 512),
        "very large": Seeds(4, 16, 512),
    }
)

_SCALED = _GEMM | dict.fromkeys(("medium", "large", "very large"), Seeds(8, 32, 512))
_CONVOLUTION = frozendict(
    {
        "small": Seeds(2, 2, 1024),
        "medium": Seeds(8, 4, 2048),
        "large": Seeds(8, 8, 512),
        "very large": Seeds(8, 8, 512),
    }
)

# By architecture and kind of op. Upstream: getArchSeedSet.
SEEDS: frozendict[tuple[str, str], SeedTable] = frozendict(
    {
        ("gfx942", "gemm"): _GEMM,
        ("gfx950", "gemm"): _GEMM | {"large": Seeds(4, 16, 512, 0.5, 32)},
        ("gfx950", "scaled"): _SCALED,
        ("gfx942", "convolution"): _CONVOLUTION,
        ("gfx950", "convolution"): _CONVOLUTION,
    }
)


@cache
def _cutoffs(chip: Chip | None, dtype: str, cutoffs: Cutoffs) -> tuple[float, ...]:
    family = "f8" if dtype in F8 else dtype.removeprefix("b")
    if chip is None or family not in chip.peak_tflops:
        return 1, 1000, 7000
    ridge = float32(float32(chip.peak_tflops[family]) / float32(chip.bandwidth_tbps))
    return tuple(float32(float32(percent / 100) * ridge) for percent in cutoffs)


def size_class(
    m: int, n: int, k: int, intrinsic: Intrinsic, chip: Chip | None, cutoffs: Cutoffs, trace: Trace
) -> str:
    """`intrinsic` is any of the candidates: it tells the type, and whether there are scales."""
    scaled = intrinsic.block > 1
    scales = (m + n) * k // intrinsic.block if scaled else 0
    intensity = 2 * m * n * k // (m * n + n * k + m * k + scales)
    small, large, very_large = (
        (100, 10_000, 70_000) if scaled else _cutoffs(chip, intrinsic.dtype, cutoffs)
    )
    if intensity <= small:
        size = "small"
    elif intensity < large:
        size = "medium"
    else:
        size = "large" if intensity < very_large else "very large"
    trace(
        SIZE_CLASS, intensity=intensity, size=size, small=small, large=large, very_large=very_large
    )
    return size


def tiles_for_chip(
    seeds: Seeds, outputs: int, area: int, splits: int, k_is_longest: bool, units: int, trace: Trace
) -> int:
    """The instructions a wave that keep `units` compute units busy; one has `area` outputs."""
    share = outputs // (area * seeds.waves)

    def groups(tiles: int) -> int:
        return share // tiles * splits

    tiles = seeds.tiles
    while tiles > 1 and groups(tiles) < units:
        tiles //= 2
    if tiles != seeds.tiles:
        trace(FILL, before=seeds.tiles, groups=groups(seeds.tiles), units=units, after=tiles)

    boosted = seeds.boosted_tiles
    if boosted and boosted > tiles and not k_is_longest and share >= 2 * units * boosted:
        trace(BOOST, before=tiles, after=boosted)
        tiles = boosted

    if least := seeds.least_utilization:
        while tiles > 1 and (count := groups(tiles)) < least * round_up(count or 1, units):
            trace(
                LAST_ROUND, groups=count, least=least, units=units, before=tiles, after=tiles // 2
            )
            tiles //= 2
    return tiles
