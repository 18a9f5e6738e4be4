"""From a contraction's sizes to a valid schedule of matrix instructions.

Upstream: deduceMMASchedule.
"""

from math import prod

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
        self.offered = tuple(
            [x for x in intrinsics if self._is_listed(x) and (x.batch == 1 or self._fits_groups(x))]
        )

    def _is_listed(self, intrinsic: Intrinsic) -> bool:
        """Upstream: getMmaScheduleFromProblemAndTarget."""
        if intrinsic.virtual:
            return intrinsic.sparse and self.m <= intrinsic.m and self.k % (2 * intrinsic.k) == 0
        return intrinsic.batch == 1 or self.kind == "convolution"

    def _fits_groups(self, intrinsic: Intrinsic) -> bool:
        groups = self.gemm.batch
        narrow = min(self.m, self.n) <= 2 * self.policy.skinny
        return bool(groups) and narrow and groups[-1] % intrinsic.batch == 0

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
            field = tuple(filter(self._is_listed, self.target.arch.all_intrinsics))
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
