"""Which matrix instruction a contraction gets."""

from collections.abc import Sequence

from iree_explorer.heuristics.cxx_sort import stable_sort
from iree_explorer.heuristics.gemm import Gemm
from iree_explorer.ir.intrinsic import Intrinsic
from iree_explorer.ir.trace import Rule, Trace

OUTRANKED = Rule(
    "intrinsic.outranked",
    "compareIntrinsics",
    "rejected",
    "{loser} loses to {winner}, which {reason}.",
)
_BY_CHANCE = "ranks lower but is sorted first: with other types' instructions the order is circular"
_LARGEST_SIDE = 32


def divides(intrinsic: Intrinsic, gemm: Gemm) -> bool:
    """Upstream: canTargetIntrinsic, when alignment is required."""
    m, n, k = gemm.m[-1], gemm.n[-1], gemm.k[-1]
    return not (m % intrinsic.m or n % intrinsic.n or k % intrinsic.k_shape[0])


def may_be_circular(gemm: Gemm) -> bool:
    """Instructions too large on both sides are compared by other criteria than the rest."""
    return gemm.m[-1] < _LARGEST_SIDE and gemm.n[-1] < _LARGEST_SIDE


def best(
    candidates: Sequence[Intrinsic],
    gemm: Gemm,
    very_large: bool,
    trace: Trace,
    field: Sequence[Intrinsic] = (),
) -> Intrinsic:
    """IREE sorts a whole `field` and takes its first candidate. Upstream: sortMMAIntrinsics.

    That is simply the best candidate unless the order `may_be_circular`; only then give a field.
    """
    if field:
        ranked = stable_sort(field, lambda a, b: compare(a, b, gemm, very_large)[0] > 0)
        candidates = [x for x in ranked if x in candidates]
    winner = candidates[0]
    for other in candidates[1:]:
        margin, reason = compare(other, winner, gemm, very_large)
        if margin > 0 and field:
            reason = _BY_CHANCE
        elif margin > 0:
            winner, other = other, winner
        trace(OUTRANKED, loser=other, winner=winner, reason=reason)
    return winner


def compare(a: Intrinsic, b: Intrinsic, gemm: Gemm, very_large: bool) -> tuple[float, str]:
    """A positive margin if `a` is better, and the first criterion that told them apart."""
    m, n, k = gemm.m[-1], gemm.n[-1], gemm.k[-1]
    undersized = (m < a.m or m < b.m) and (n < a.n or n < b.n)
    if undersized:
        use_a, use_b = (min(m / x.m, 1) * min(n / x.n, 1) for x in (a, b))
        if use_a >= 2 * use_b or use_b >= 2 * use_a:
            return use_a - use_b, "has at least twice the share of real outputs"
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
            return more_work, "does more work at once, as a very large GEMM wants"
        return -more_input or b.k - a.k, "holds smaller operands"
    if more_input:
        return more_input, "reads more input at once"
    return a.k - b.k, "has the longer K"
