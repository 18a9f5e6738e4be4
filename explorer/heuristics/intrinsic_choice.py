"""Which matrix intrinsic a contraction gets. Upstream: sortMMAIntrinsics."""

from functools import lru_cache
from math import gcd
from typing import NamedTuple

from iree_explorer.heuristics.cxx_sort import stable_sort
from iree_explorer.heuristics.gemm import Gemm
from iree_explorer.ir.intrinsic import Intrinsic
from iree_explorer.ir.trace import Rule, Trace

OUTRANKED = Rule(
    "intrinsic.outranked",
    "compareIntrinsics",
    "rejected",
    "{winner} is preferred to {loser}: it {reason}.",
)
_BY_CHANCE = "is sorted first, though it ranks lower, because IREE's comparison is circular here"
_LARGEST_SIDE, _LONGEST_K = 32, 128

type Intrinsics = tuple[Intrinsic, ...]


class Shape(NamedTuple):
    """A GEMM's innermost sizes, cut down to what the ranking of intrinsics can tell apart.

    Many GEMMs have one shape, and so share a cached ranking.
    """

    m: int
    n: int
    k: int

    @classmethod
    def of(cls, gemm: Gemm) -> Shape:
        m, n = gemm.m[-1], gemm.n[-1]
        return cls(
            m if m < _LARGEST_SIDE else _LARGEST_SIDE + gcd(m, _LARGEST_SIDE),
            n if n < _LARGEST_SIDE else _LARGEST_SIDE + gcd(n, _LARGEST_SIDE),
            gcd(gemm.k[-1], _LONGEST_K),
        )

    @staticmethod
    def may_be_circular(gemm: Gemm) -> bool:
        """Intrinsics that exceed both M and N are compared by other criteria than the rest."""
        return gemm.m[-1] < _LARGEST_SIDE and gemm.n[-1] < _LARGEST_SIDE


def dividing(offered: Intrinsics, m: int, n: int, k: int) -> Intrinsics:
    """The sizes are the innermost. Upstream: canTargetIntrinsic, when alignment is required."""
    return tuple([x for x in offered if not (m % x.m or n % x.n or k % x.k_shape[0])])


def best_intrinsic(
    gemm: Gemm, size: str, candidates: Intrinsics, /, trace: Trace, field: Intrinsics = ()
) -> Intrinsic:
    """IREE sorts the intrinsics of all types, the `field`, and takes the first candidate in it.

    That is simply the best candidate unless the order `may_be_circular`; only then give a field.
    """
    shape, very_large = (gemm.m[-1], gemm.n[-1], gemm.k[-1]), size == "very large"
    if field:
        order = (*_sorted(field, Shape.of(gemm), very_large), *candidates)
        candidates = tuple(sorted(candidates, key=order.index))
    winner = candidates[0]
    for other in candidates[1:]:
        margin, reason = compare(other, winner, shape, very_large)
        if margin > 0 and field:
            reason = _BY_CHANCE
        elif margin > 0:
            winner, other = other, winner
        trace(OUTRANKED, loser=other, winner=winner, reason=reason)
    return winner


@lru_cache(maxsize=4096)
def _sorted(field: Intrinsics, shape: Shape, very_large: bool) -> Intrinsics:
    verdicts = {x.size: {x.size: False} for x in field}  # a field has few distinct sizes

    def before(a: Intrinsic, b: Intrinsic) -> bool:
        if (verdict := verdicts[a.size].get(b.size)) is None:
            margin, _ = compare(a, b, shape, very_large)
            verdicts[a.size][b.size] = verdict = margin > 0
            verdicts[b.size][a.size] = margin < 0
        return verdict

    return tuple(stable_sort(field, before))


def compare(
    a: Intrinsic, b: Intrinsic, shape: tuple[int, int, int], very_large: bool
) -> tuple[float, str]:
    """A positive margin if `a` is better, and the first criterion that told them apart."""
    m, n, k = shape
    undersized = (m < a.m or m < b.m) and (n < a.n or n < b.n)
    if undersized:
        use_a = (m / a.m if m < a.m else 1) * (n / a.n if n < a.n else 1)
        use_b = (m / b.m if m < b.m else 1) * (n / b.n if n < b.n else 1)
        if use_a >= 2 * use_b or use_b >= 2 * use_a:
            return use_a - use_b, "is at least twice as well filled by M and N"
    margin: int
    if margin := (k % a.k_shape[-1] == 0) - (k % b.k_shape[-1] == 0):
        return margin, "divides K"
    if margin := (m % a.m == n % a.n == 0) - (m % b.m == n % b.n == 0):
        return margin, "divides M and N"
    more_work = a.m * a.n * a.k - b.m * b.n * b.k
    if undersized and use_a == use_b:
        if margin := b.m * b.n - a.m * a.n:
            return margin, "pads fewer outputs"
        if more_work and use_a >= 0.1:
            return -more_work, "spends less work on padding"
    more_input = (a.m + a.n) * a.k - (b.m + b.n) * b.k
    if very_large:
        if more_work:
            return more_work, "has the greater M*N*K, which counts first for a very large GEMM"
        return -more_input or b.k - a.k, "has smaller operands"
    if more_input:
        return more_input, "has the larger operands, (M+N)*K"
    return a.k - b.k, "has the longer K"
