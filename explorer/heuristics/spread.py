"""The first schedule: the seeds' waves and intrinsic tiles, distributed over M, N and K."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from math import gcd, prod

from iree_explorer.heuristics.gemm import Gemm, Schedule
from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.ir.config import Sizes
from iree_explorer.ir.hooks import Hooks
from iree_explorer.ir.intrinsic import Intrinsic
from iree_explorer.ir.trace import Rule, Trace

SPREAD = Rule(
    "schedule.spread",
    "getOptimalMMASchedule",
    "noted",
    "M and N take {m_count}x{n_count} MFMA tiles. Of the seeds (waves: {waves}, tiles per wave:"
    " {tiles}), {how}. That gives {m_waves}x{n_waves} waves of {m_tiles}x{n_tiles} tiles.",
)
LOPSIDED = Rule(
    "schedule.lopsided",
    "getOptimalMMASchedule",
    "noted",
    "{side} is at least four times as long as the other side, so it gets {tiles} tiles per wave,"
    " even if they don't divide it.",
)
K_STEP = Rule(
    "schedule.k-step",
    "getBestKTileSizes",
    "noted",
    "K takes {count} MFMA tiles and the seed asks for {wanted} per step. It gets {chosen}, their"
    " greatest common divisor.",
)

_ROOT_TO_M = "M takes about the square root of each, and N as much of the rest as divides it"
_ROOT_TO_N = "N takes about the square root of each, and M as much of the rest as divides it"
_DIVISORS = "first N and then M take as much as divides them"
_UNEVENLY = "nothing divides M or N, so these take as much as fits"


@dataclass(slots=True)
class _Share:
    """Waves, and tiles per wave: those still to distribute, or those that M or N has got."""

    waves: int = 1
    tiles: int = 1
    uncovered: int = 0  # of M or N: how many workgroups it takes with the share so far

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


def distributes_unevenly(gemm: Gemm, /, trace: Trace) -> bool:
    """Asked when neither seed shares a divisor with M or N."""
    return len(gemm.m) > 1 or len(gemm.n) > 1


def is_lopsided(gemm: Gemm, count: int, across: int, /, trace: Trace) -> bool:
    """`count` and `across` are the intrinsic tiles along the innermost loops of the two sides."""
    return count >= 4 * across >= 32


def uneven_share(gemm: Gemm, count: int, budget: int, /, trace: Trace) -> int:
    """As much of the budget as fits, unless that would leave a second workgroup partly empty."""
    return 1 if budget < count < 2 * budget else min(count, budget)


def first_schedule(
    gemm: Gemm,
    intrinsic: Intrinsic,
    waves: int,
    tiles: int,
    k_tiles: int,
    /,
    trace: Trace,
    hooks: Hooks,
) -> Schedule:
    m_counts = instruction_counts(gemm.m, intrinsic.m)
    n_counts = instruction_counts(gemm.n, intrinsic.n)
    m_count, n_count = prod(m_counts), prod(n_counts)
    pool, m, n = _Share(waves, tiles), _Share(1, 1, m_count), _Share(1, 1, n_count)

    # Square roots as powers of two: rounded up for waves, down for tiles.
    wave_root, tile_root = 1 << waves.bit_length() // 2, 1 << (tiles.bit_length() - 1) // 2
    root = wave_root * tile_root
    for how, side, other in ((_ROOT_TO_M, m, n), (_ROOT_TO_N, n, m)):  # noqa: B007
        if side.uncovered > root and side.uncovered % root == 0:
            side.take(pool, wave_root, tile_root)
            other.take_divisors(pool)
            break
    else:
        how = _DIVISORS
        n.take_divisors(pool)
        m.take_divisors(pool)

    nothing_divides = pool.waves == waves and pool.tiles == tiles and waves * tiles > 1
    if uneven := nothing_divides and hooks[distributes_unevenly](gemm, trace):
        how = _UNEVENLY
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

    def share(count: int, budget: int) -> int:
        return hooks[uneven_share](gemm, count, budget, trace)

    dealt = []
    for name, side, counts, across in ("M", m, m_counts, n_counts), ("N", n, n_counts, m_counts):
        lopsided = hooks[is_lopsided](gemm, counts[-1], across[-1], trace)
        if lopsided and (more := min(pool.tiles, side.uncovered)) > side.tiles:
            side.tiles = more
            trace(LOPSIDED, side=name, tiles=more)
        if lopsided or (uneven and len(counts) > 1):
            dealt.append(_over_loops(counts, side.waves, side.tiles, share))
        else:
            dealt.append(over_loops(counts, side.waves, side.tiles))
    (m_waves, m_tiles), (n_waves, n_tiles) = dealt
    return Schedule(
        intrinsic, m_tiles, n_tiles, k_step(gemm, intrinsic, k_tiles, trace), m_waves, n_waves
    )


@lru_cache(maxsize=1024)
def over_loops(counts: Sizes, waves: int, tiles: int) -> tuple[Sizes, Sizes]:
    """One side's waves and tiles for each of its loops. Each takes what divides it, inner first."""
    return _over_loops(counts, waves, tiles, gcd)


def _over_loops(
    counts: Sizes, waves_left: int, tiles_left: int, portion: Callable[[int, int], int]
) -> tuple[Sizes, Sizes]:
    waves: Sizes = ()
    tiles: Sizes = ()
    for count in reversed(counts):
        waves = (portion(count, waves_left), *waves)
        tiles = (portion(ceil_div(count, waves[0]), tiles_left), *tiles)
        waves_left //= waves[0]
        tiles_left //= tiles[0]
    return waves, tiles


def k_step(gemm: Gemm, intrinsic: Intrinsic, wanted: int, trace: Trace) -> Sizes:
    shape = intrinsic.k_shape
    counts = gemm.k[: -len(shape)] + tuple(map(ceil_div, gemm.k[-len(shape) :], shape))
    _, tiles = over_loops(counts, 1, wanted)
    trace(K_STEP, count=counts, wanted=wanted, chosen=tiles)
    return tiles
