"""A GEMM's size class, the seeds that its tile starts from, and their adjustment to the chip."""

from functools import cache
from math import prod
from typing import NamedTuple

from iree_explorer.heuristics.gemm import Gemm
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
    "With {before} MFMA tiles per wave, IREE counts {groups} full workgroups for {units} compute"
    " units, so it lowers that seed to {after}.",
)
BOOST = Rule(
    "seeds.boost",
    "adjustSeedsForTarget",
    "noted",
    "K is not the largest size, and larger tiles still give each compute unit two workgroups, so"
    " the seed is raised from {before} to {after} MFMA tiles per wave.",
)
LAST_ROUND = Rule(
    "seeds.last-round",
    "adjustSeedsForTarget",
    "noted",
    "{groups} workgroups would keep under {least:.0%} of the {units} compute units busy, so the"
    " seed is lowered from {before} to {after} MFMA tiles per wave.",
)


class Seeds(NamedTuple):
    """What a schedule aims for. Upstream: GPUMMAHeuristicSeeds."""

    waves: int  # per workgroup
    tiles: int  # intrinsic tiles per wave, over M and N together
    k_bits: int  # in one row of a K step
    least_utilization: float | None = None  # `tiles` is halved until this share of the chip is busy
    boosted_tiles: int | None = None  # replaces `tiles` if the output is large enough


class Cutoffs(NamedTuple):
    """The arithmetic intensities between size classes, in percent of the chip's ridge point."""

    small: int = 5
    large: int = 500
    very_large: int = 2200


type Intensities = tuple[float, ...]  # the most for small; the least for large and very large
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
def _cutoffs(chip: Chip | None, dtype: str, cutoffs: Cutoffs) -> Intensities:
    family = "f8" if dtype in F8 else dtype.removeprefix("b")
    if chip is None or family not in chip.peak_tflops:
        return 1, 1000, 7000
    ridge = float32(float32(chip.peak_tflops[family]) / float32(chip.bandwidth_tbps))
    return tuple(float32(float32(percent / 100) * ridge) for percent in cutoffs)


def intensity(
    gemm: Gemm, intrinsic: Intrinsic, chip: Chip | None, cutoffs: Cutoffs
) -> tuple[int, Intensities]:
    """Operations per element, and the cutoffs for it. Any of the type's intrinsics will do."""
    m, n, k = prod(gemm.m), prod(gemm.n), prod(gemm.k)
    elements = m * n + n * k + m * k
    if intrinsic.block > 1:
        return 2 * m * n * k // (elements + (m + n) * k // intrinsic.block), (100, 10_000, 70_000)
    return 2 * m * n * k // elements, _cutoffs(chip, intrinsic.dtype, cutoffs)


def size_class(gemm: Gemm, intensity: int, cutoffs: Intensities, /, trace: Trace) -> str:
    small, large, very_large = cutoffs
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


def seeds_for(
    gemm: Gemm, size: str, /, trace: Trace, tables: frozendict[tuple[str, str], SeedTable]
) -> Seeds:
    return tables[gemm.arch, gemm.kind][size]


def adjusted(gemm: Gemm, intrinsic: Intrinsic, seeds: Seeds, /, trace: Trace) -> Seeds:
    """The seeds with as many tiles per wave as keep the chip's compute units busy."""
    m, n, splits, units = prod(gemm.m), prod(gemm.n), gemm.splits, gemm.compute_units or 1
    share = m * n // (intrinsic.m * intrinsic.n * seeds.waves)

    def groups(tiles: int) -> int:
        return share // tiles * splits

    tiles = seeds.tiles
    while tiles > 1 and groups(tiles) < units:
        tiles //= 2
    if tiles != seeds.tiles:
        trace(FILL, before=seeds.tiles, groups=groups(seeds.tiles), units=units, after=tiles)

    boosted = seeds.boosted_tiles
    if boosted and boosted > tiles and prod(gemm.k) <= max(m, n) and share >= 2 * units * boosted:
        trace(BOOST, before=tiles, after=boosted)
        tiles = boosted

    if least := seeds.least_utilization:
        while tiles > 1 and (count := groups(tiles)) < least * round_up(count or 1, units):
            trace(
                LAST_ROUND, groups=count, least=least, units=units, before=tiles, after=tiles // 2
            )
            tiles //= 2
    return seeds if tiles == seeds.tiles else Seeds(seeds.waves, tiles, *seeds[2:])
