"""The first schedule: the seeds' waves and intrinsic tiles, distributed over M, N and K."""

from collections.abc import Callable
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
    "M and N take {counts} MFMA tiles. Of the seeds (waves: {waves}, tiles per wave: {tiles}),"
    " {how}. As waves x tiles per wave, M gets {m} and N gets {n}.",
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


type Share = tuple[int, int]  # waves, and tiles per wave


def instruction_counts(sizes: Sizes, extent: int) -> Sizes:
    return (*sizes[:-1], -(-sizes[-1] // extent))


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

    # Square roots as powers of two: rounded up for waves, down for tiles.
    roots = 1 << waves.bit_length() // 2, 1 << (tiles.bit_length() - 1) // 2
    root, uneven = roots[0] * roots[1], False
    if m_count > root and m_count % root == 0:
        how, m, n = _ROOT_TO_M, roots, _divisors(n_count, waves // roots[0], tiles // roots[1])
    elif n_count > root and n_count % root == 0:
        how, n, m = _ROOT_TO_N, roots, _divisors(m_count, waves // roots[0], tiles // roots[1])
    else:
        how, n = _DIVISORS, _divisors(n_count, waves, tiles)
        m = _divisors(m_count, waves // n[0], tiles // n[1])
        if m == n == (1, 1) and waves * tiles > 1 and hooks[distributes_unevenly](gemm, trace):
            how, uneven, m = _UNEVENLY, True, _what_fits(m_counts, waves, tiles)
            n = _what_fits(n_counts, waves // m[0], tiles // m[1])
    trace(SPREAD, counts=(m_count, n_count), waves=waves, tiles=tiles, how=how, m=m, n=n)

    def share(count: int, budget: int) -> int:
        return hooks[uneven_share](gemm, count, budget, trace)

    spare, lopsided, dealt = tiles // m[1] // n[1], hooks[is_lopsided], []
    for name, (own_waves, own_tiles), counts, across in (
        ("M", m, m_counts, n_counts[-1]),
        ("N", n, n_counts, m_counts[-1]),
    ):
        if lopsided(gemm, counts[-1], across, trace):
            if (more := min(spare, ceil_div(prod(counts), own_waves * own_tiles))) > own_tiles:
                own_tiles = more
                trace(LOPSIDED, side=name, tiles=more)
        elif not (uneven and len(counts) > 1):
            dealt.append(over_loops(counts, own_waves, own_tiles))
            continue
        dealt.append(_over_loops(counts, own_waves, own_tiles, share))
    (m_waves, m_tiles), (n_waves, n_tiles) = dealt
    steps = k_step(gemm, intrinsic, k_tiles, trace)
    return Schedule(intrinsic, m_tiles, n_tiles, steps, m_waves, n_waves)


def _divisors(count: int, waves: int, tiles: int) -> Share:
    waves = gcd(count, waves)
    return waves, gcd(count // waves, tiles)


def _what_fits(counts: Sizes, waves: int, tiles: int) -> Share:
    """A side with one loop takes a seed only if that leaves it two workgroups or more."""
    count, several = prod(counts), len(counts) > 1
    waves = min(count, waves) if several or count >= 2 * waves else 1
    count = ceil_div(count, waves)
    return waves, min(count, tiles) if several or count >= 2 * tiles else 1


@lru_cache(maxsize=4096)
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
    counts, shape = [*gemm.k], intrinsic.k_shape
    for place in range(-len(shape), 0):
        counts[place] = ceil_div(counts[place], shape[place])
    _, tiles = over_loops(tuple([gcd(x, wanted) for x in counts]), 1, wanted)
    trace(K_STEP, count=tuple(counts), wanted=wanted, chosen=tiles)
    return tiles
