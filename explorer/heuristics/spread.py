"""The first schedule: the seeds' waves and instructions, dealt out over M, N and K."""

from dataclasses import dataclass
from functools import lru_cache
from math import gcd, prod

from iree_explorer.heuristics.gemm import Gemm, Schedule
from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.ir.config import Sizes
from iree_explorer.ir.intrinsic import Intrinsic
from iree_explorer.ir.trace import Rule, Trace

SPREAD = Rule(
    "schedule.spread",
    "getOptimalMMASchedule",
    "noted",
    "The output is {m_count}x{n_count} instructions. Seeds of {waves} waves and {tiles}"
    " instructions a wave are dealt out {how}: {m_waves}x{n_waves} waves of {m_tiles}x{n_tiles}.",
)
LOPSIDED = Rule(
    "schedule.lopsided",
    "getOptimalMMASchedule",
    "noted",
    "One side is at least four times the other, so it takes {tiles} instructions a wave whether"
    " or not they divide it.",
)
K_STEP = Rule(
    "schedule.k-step",
    "getBestKTileSizes",
    "noted",
    "K takes {count} instructions and the seed wants {wanted} a step; it gets {chosen},"
    " the most that divides both.",
)


@dataclass(slots=True)
class _Share:
    """Waves and instructions a wave: those still to deal, or those that M or N has been dealt."""

    waves: int = 1
    tiles: int = 1
    uncovered: int = 0  # of a side: its instructions, over what the workgroup covers so far

    def take(self, pool: _Share, waves: int, tiles: int) -> None:
        self.waves *= waves
        self.tiles *= tiles
        self.uncovered = ceil_div(self.uncovered, waves * tiles)
        pool.waves //= waves
        pool.tiles //= tiles

    def take_divisors(self, pool: _Share) -> None:
        waves = gcd(self.uncovered, pool.waves)
        self.take(pool, waves, gcd(self.uncovered // waves, pool.tiles))

    def take_all(self, pool: _Share, several_loops: bool) -> None:
        if several_loops or self.uncovered >= 2 * pool.waves:
            self.take(pool, min(self.uncovered, pool.waves), 1)
        if several_loops or self.uncovered >= 2 * pool.tiles:
            self.take(pool, 1, min(self.uncovered, pool.tiles))


def instruction_counts(sizes: Sizes, extent: int) -> Sizes:
    return (*sizes[:-1], ceil_div(sizes[-1], extent))


def first_schedule(
    gemm: Gemm, intrinsic: Intrinsic, waves: int, tiles: int, k_tiles: int, trace: Trace
) -> Schedule:
    m_counts = instruction_counts(gemm.m, intrinsic.m)
    n_counts = instruction_counts(gemm.n, intrinsic.n)
    m_count, n_count = prod(m_counts), prod(n_counts)
    pool, m, n = _Share(waves, tiles), _Share(1, 1, m_count), _Share(1, 1, n_count)

    # Square roots as powers of two: rounded up for waves, down for instructions.
    wave_root, tile_root = 1 << waves.bit_length() // 2, 1 << (tiles.bit_length() - 1) // 2
    root = wave_root * tile_root
    for how, side, other in (("by square root to M", m, n), ("by square root to N", n, m)):  # noqa: B007
        if side.uncovered > root and side.uncovered % root == 0:
            side.take(pool, wave_root, tile_root)
            other.take_divisors(pool)
            break
    else:
        how = "by common divisor, N first"
        n.take_divisors(pool)
        m.take_divisors(pool)

    nothing_divides = pool.waves == waves and pool.tiles == tiles and waves * tiles > 1
    if nothing_divides and len(m_counts) + len(n_counts) > 2:
        how = "as far as they go, since nothing divides"
        m.take_all(pool, len(m_counts) > 1)
        n.take_all(pool, len(n_counts) > 1)
    trace(
        SPREAD,
        m_count=m_count,
        n_count=n_count,
        waves=waves,
        tiles=tiles,
        how=how,
        m_waves=m.waves,
        n_waves=n.waves,
        m_tiles=m.tiles,
        n_tiles=n.tiles,
    )

    dealt = []
    for side, counts, across in ((m, m_counts, n_counts[-1]), (n, n_counts, m_counts[-1])):
        lopsided = counts[-1] >= 4 * across >= 32
        if lopsided and (more := min(pool.tiles, side.uncovered)) > side.tiles:
            side.tiles = more
            trace(LOPSIDED, tiles=more)
        may_overhang = lopsided or (nothing_divides and len(counts) > 1)
        dealt.append(over_loops(counts, side.waves, side.tiles, may_overhang))
    (m_waves, m_tiles), (n_waves, n_tiles) = dealt
    return Schedule(
        intrinsic, m_tiles, n_tiles, k_step(gemm, intrinsic, k_tiles, trace), m_waves, n_waves
    )


@lru_cache(maxsize=1024)
def over_loops(
    counts: Sizes, waves_left: int, tiles_left: int, may_overhang: bool = False
) -> tuple[Sizes, Sizes]:
    """One side's share over its loops, innermost first."""
    portion = _overhanging if may_overhang else gcd
    waves: Sizes = ()
    tiles: Sizes = ()
    for count in reversed(counts):
        waves = (portion(count, waves_left), *waves)
        tiles = (portion(ceil_div(count, waves[0]), tiles_left), *tiles)
        waves_left //= waves[0]
        tiles_left //= tiles[0]
    return waves, tiles


def _overhanging(count: int, budget: int) -> int:
    """As much as fits, unless that would leave a second tile partly empty."""
    return 1 if budget < count < 2 * budget else min(count, budget)


def k_step(gemm: Gemm, intrinsic: Intrinsic, wanted: int, trace: Trace) -> Sizes:
    shape = intrinsic.k_shape
    counts = gemm.k[: -len(shape)] + tuple(map(ceil_div, gemm.k[-len(shape) :], shape))
    _, tiles = over_loops(counts, 1, wanted)
    trace(K_STEP, count=counts, wanted=wanted, chosen=tiles)
    return tiles
