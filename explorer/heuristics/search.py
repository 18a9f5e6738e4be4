"""From a contraction's sizes to a valid schedule of matrix instructions.

Upstream: deduceMMASchedule.
"""

from functools import cache
from math import gcd, prod

from iree_explorer.heuristics.fit import fit, flaw
from iree_explorer.heuristics.gemm import Gemm, Schedule
from iree_explorer.heuristics.intrinsic_choice import Intrinsics, Shape, best, dividing
from iree_explorer.heuristics.policy import Policy
from iree_explorer.heuristics.seeds import size_class, tiles_for_chip
from iree_explorer.heuristics.spread import first_schedule
from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.intrinsic import Intrinsic
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.targets.known import LANES, Target

UNALIGNED = Rule(
    "mma.unaligned",
    "canTargetIntrinsic",
    "rejected",
    "No instruction tiles M={m}, N={n}, K={k} exactly.",
)
SKINNY = Rule(
    "mma.skinny",
    "canTargetIntrinsic",
    "rejected",
    "No MFMA: with M={m} and N={n}, one side is at most {skinny} and the other over 64, which"
    " counts as a matrix-vector product.",
)


# Sizes past these, or with the same common divisors with them, are offered the same instructions.
_SPARSE_ROWS, _SPARSE_STEP, _MOST_BLOCKS = 8, 128, 16


@cache
def _listed(intrinsics: Intrinsics, m: int, k: int, kind: str, groups: int) -> Intrinsics:
    """A block instruction must divide `groups`. Upstream: getMmaScheduleFromProblemAndTarget."""

    def is_listed(x: Intrinsic) -> bool:
        if x.virtual:
            return x.sparse and m <= x.m and k % (2 * x.k) == 0
        return x.batch == 1 or (kind == "convolution" and groups % x.batch == 0)

    return tuple(filter(is_listed, intrinsics))


class Search:
    """`kind` picks the seeds: "gemm", "scaled" or "convolution".

    The reduction is one of `splits` pieces. An accumulator that is updated `in_place` needs LDS.
    """

    def __init__(
        self,
        gemm: Gemm,
        kind: str,
        intrinsics: Intrinsics,
        splits: int,
        in_place: bool,
        target: Target,
        policy: Policy,
        trace: Trace,
    ) -> None:
        self.gemm, self.kind, self.splits, self.in_place = gemm, kind, splits, in_place
        self.target, self.policy, self.trace = target, policy, trace
        self.m, self.n, self.k = prod(gemm.m), prod(gemm.n), prod(gemm.k)
        self.size = size_class(
            self.m, self.n, self.k, intrinsics[0], target.chip, policy.cutoffs, trace
        )
        narrow = bool(gemm.batch) and min(self.m, self.n) <= 2 * policy.skinny
        self._listing = min(self.m, _SPARSE_ROWS + 1), gcd(self.k, _SPARSE_STEP), kind
        self.offered = _listed(
            intrinsics, *self._listing, gcd(gemm.batch[-1], _MOST_BLOCKS) if narrow else 1
        )

    def _candidates(self, aligned: bool) -> Intrinsics:
        gemm, skinny = self.gemm, self.policy.skinny
        if aligned:
            found = dividing(self.offered, gemm)
            if not found:
                self.trace(UNALIGNED, m=gemm.m, n=gemm.n, k=gemm.k)
            return found
        if max(self.m, self.n) <= LANES:
            return self.offered
        side = min(self.m, self.n)
        if side > skinny:
            return self.offered
        found = tuple([x for x in self.offered if x.batch > 1 and side > x.m // 2])
        if not found:
            self.trace(SKINNY, m=self.m, n=self.n, skinny=skinny)
        return found

    def schedule(self, aligned: bool, buffers: int) -> Schedule | None:
        gemm, trace, chip = self.gemm, self.trace, self.target.chip
        candidates = self._candidates(aligned)
        if not candidates:
            return None
        field: Intrinsics = ()
        shape = Shape.of(gemm)
        if len(candidates) > 1 and self.kind != "scaled" and shape.may_be_circular:
            field = _listed(self.target.arch.all_intrinsics, *self._listing, 0)
        intrinsic = best(trace, candidates, shape, self.size == "very large", field)

        seeds = self.policy.seeds[self.target.arch.name, self.kind][self.size]
        tiles = seeds.tiles
        if chip and self.size != "small":
            m, n, k = self.m, self.n, self.k
            area, splits = intrinsic.m * intrinsic.n, self.splits
            tiles = tiles_for_chip(
                seeds, m * n, area, splits, k > max(m, n), chip.compute_units, trace
            )
        k_tiles = ceil_div(seeds.k_bits // BITS[gemm.dtype], intrinsic.k)
        return fit(
            first_schedule(gemm, intrinsic, seeds.waves, tiles, k_tiles, trace),
            lambda schedule: flaw(gemm, schedule, aligned),
            lambda schedule: self.lds_bytes(schedule, buffers),
            self.target.arch.lds_bytes,
            trace,
        )

    def batch_tile(self, intrinsic: Intrinsic) -> int:
        """Matrices smaller than one instruction share a workgroup, up to four at a time."""
        gemm = self.gemm
        tiny = gemm.batch and gemm.m[-1] < intrinsic.m and gemm.n[-1] < intrinsic.n
        if intrinsic.batch > 1 or not tiny:
            return intrinsic.batch
        return next(tile for tile in (4, 2, 1) if gemm.batch[-1] % tile == 0)

    def lds_bytes(self, schedule: Schedule, buffers: int) -> int:
        """IREE's own guess, not what the kernel gets.

        Upstream: calculateTotalSharedMemoryUsedInBytes.
        """
        size = schedule.operand_bytes() * buffers
        if self.in_place:
            m, n, _ = schedule.tile()
            size += m * n * BITS[schedule.intrinsic.accumulator] // 8
        return size * self.batch_tile(schedule.intrinsic)
