"""From a GEMM's sizes to a valid schedule of matrix intrinsics. Upstream: deduceMMASchedule."""

from functools import cache
from math import gcd, prod

from iree_explorer.heuristics import seeds
from iree_explorer.heuristics.fit import fit, flaw
from iree_explorer.heuristics.gemm import Gemm, Schedule
from iree_explorer.heuristics.intrinsic_choice import Intrinsics, Shape, best_intrinsic, dividing
from iree_explorer.heuristics.policy import Policy
from iree_explorer.heuristics.spread import first_schedule
from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.intrinsic import Intrinsic
from iree_explorer.ir.trace import SILENT, Rule, Trace
from iree_explorer.targets.known import LANES, Target

UNALIGNED = Rule(
    "mma.unaligned",
    "canTargetIntrinsic",
    "rejected",
    "No intrinsic divides M={m}, N={n} and K={k}, so MFMA needs padding.",
)
SKINNY = Rule(
    "mma.skinny",
    "canTargetIntrinsic",
    "rejected",
    "No MFMA: with M={m} and N={n}, one side is at most {skinny} and the other over 64, which"
    " counts as a matrix-vector product.",
)

# Sizes past these, or with the same common divisors with them, are offered the same intrinsics.
_SPARSE_ROWS, _SPARSE_STEP, _MOST_BLOCKS = 8, 128, 16


def offered(gemm: Gemm, intrinsics: Intrinsics, /, trace: Trace, groups: int) -> Intrinsics:
    """A block intrinsic must divide `groups`, and a sparse one must suit M and K."""
    m, k = min(prod(gemm.m), _SPARSE_ROWS + 1), gcd(prod(gemm.k), _SPARSE_STEP)
    return _offered(intrinsics, m, k, groups if gemm.kind == "convolution" else 1)


@cache
def _offered(intrinsics: Intrinsics, m: int, k: int, groups: int) -> Intrinsics:
    def is_offered(x: Intrinsic) -> bool:
        return x.sparse and m <= x.m and k % (2 * x.k) == 0 if x.virtual else groups % x.batch == 0

    return tuple(filter(is_offered, intrinsics))


def paddable(gemm: Gemm, intrinsics: Intrinsics, /, trace: Trace, skinny: int) -> Intrinsics:
    """A matrix-vector product is not padded, unless it fills over half of a block intrinsic."""
    m, n = prod(gemm.m), prod(gemm.n)
    side = min(m, n)
    if side > skinny or max(m, n) <= LANES:
        return intrinsics
    found = tuple([x for x in intrinsics if x.batch > 1 and side > x.m // 2])
    if not found:
        trace(SKINNY, m=m, n=n, skinny=skinny)
    return found


def batch_tile(gemm: Gemm, intrinsic: Intrinsic, /, trace: Trace) -> int:
    """Matrices smaller than one intrinsic share a workgroup, up to four at a time."""
    tiny = gemm.batch and gemm.m[-1] < intrinsic.m and gemm.n[-1] < intrinsic.n
    return gcd(gemm.batch[-1], 4) if tiny and intrinsic.batch == 1 else intrinsic.batch


def lds_bytes(gemm: Gemm, schedule: Schedule, buffers: int, /, trace: Trace) -> int:
    """IREE's own guess for one matrix of a batch, which is not what the kernel gets."""
    size = schedule.operand_bytes() * buffers
    if gemm.in_place:
        m, n, _ = schedule.tile()
        size += m * n * BITS[schedule.intrinsic.accumulator] // 8
    return size


class Search:
    """What IREE's two tries share: the one without padding, and the one with."""

    def __init__(
        self, gemm: Gemm, intrinsics: Intrinsics, target: Target, policy: Policy, trace: Trace
    ) -> None:
        self.gemm, self.target, self.policy, self.trace = gemm, target, policy, trace
        hooks = policy.hooks
        intensity, cutoffs = seeds.intensity(gemm, intrinsics[0], target.chip, policy.cutoffs)
        self.size = hooks[seeds.size_class](gemm, intensity, cutoffs, trace)
        narrow = gemm.batch and min(prod(gemm.m), prod(gemm.n)) <= 2 * policy.skinny
        groups = gcd(gemm.batch[-1], _MOST_BLOCKS) if narrow else 1
        self.offered = hooks[offered](gemm, intrinsics, trace, groups)
        if policy.wrapped:  # a hook may offer a block intrinsic that the batch doesn't suit
            self.offered = tuple([x for x in self.offered if prod(gemm.batch[-1:]) % x.batch == 0])

    def schedule(self, aligned: bool, buffers: int) -> tuple[Schedule, int] | None:
        """The schedule, and how many matrices of the batch share a workgroup."""
        gemm, policy, trace, hooks = self.gemm, self.policy, self.trace, self.policy.hooks
        intrinsic = self._intrinsic(aligned)
        if intrinsic is None:
            return None
        start = hooks[seeds.seeds_for](gemm, self.size, trace, policy.seeds)
        if gemm.compute_units and self.size != "small":
            start = hooks[seeds.adjusted](gemm, intrinsic, start, trace)
        k_tiles = ceil_div(start.k_bits // BITS[gemm.dtype], intrinsic.k)
        first = hooks[first_schedule](
            gemm, intrinsic, start.waves, start.tiles, k_tiles, trace, hooks
        )
        matrices, guess = hooks[batch_tile](gemm, intrinsic, trace), hooks[lds_bytes]
        schedule = fit(
            first,
            lambda schedule: flaw(gemm, schedule, aligned),
            lambda schedule: matrices * guess(gemm, schedule, buffers, trace),
            self.target.arch.lds_bytes,
            trace,
        )
        return schedule and (schedule, matrices)

    def _intrinsic(self, aligned: bool) -> Intrinsic | None:
        gemm, trace, hooks = self.gemm, self.trace, self.policy.hooks
        if not aligned:
            candidates = hooks[paddable](gemm, self.offered, trace, self.policy.skinny)
        elif not (candidates := dividing(self.offered, gemm.m[-1], gemm.n[-1], gemm.k[-1])):
            trace(UNALIGNED, m=gemm.m, n=gemm.n, k=gemm.k)
        if not candidates:
            return None
        field: Intrinsics = ()
        if len(candidates) > 1 and gemm.kind != "scaled" and Shape.may_be_circular(gemm):
            field = hooks[offered](gemm, self.target.arch.all_intrinsics, SILENT, 0)
        return hooks[best_intrinsic](gemm, self.size, candidates, trace, field)
