"""From a contraction's sizes to a valid schedule of matrix instructions.

Upstream: deduceMMASchedule.
"""

from collections.abc import Sequence
from math import prod

from iree_explorer.heuristics import intrinsic_choice
from iree_explorer.heuristics.fit import fit, flaw
from iree_explorer.heuristics.gemm import Gemm, Schedule
from iree_explorer.heuristics.policy import Policy
from iree_explorer.heuristics.seeds import size_class, tiles_for_chip
from iree_explorer.heuristics.spread import first_schedule
from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.intrinsic import Intrinsic
from iree_explorer.ir.nest import Dispatch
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
    """`kind` picks the seeds: "gemm", "scaled" or "convolution"."""

    def __init__(
        self,
        gemm: Gemm,
        kind: str,
        intrinsics: Sequence[Intrinsic],
        dispatch: Dispatch,
        target: Target,
        policy: Policy,
        trace: Trace,
    ) -> None:
        self.gemm, self.kind, self.dispatch = gemm, kind, dispatch
        self.target, self.policy, self.trace = target, policy, trace
        self.m, self.n, self.k = prod(gemm.m), prod(gemm.n), prod(gemm.k)
        self.size = size_class(
            self.m, self.n, self.k, intrinsics[0], target.chip, policy.cutoffs, trace
        )
        self.offered = [x for x in intrinsics if self._is_listed(x) and self._fits_groups(x)]

    def _is_listed(self, intrinsic: Intrinsic) -> bool:
        """Upstream: getMmaScheduleFromProblemAndTarget."""
        if intrinsic.virtual:
            return intrinsic.sparse and self.m <= intrinsic.m and self.k % (2 * intrinsic.k) == 0
        return intrinsic.batch == 1 or self.kind == "convolution"

    def _fits_groups(self, intrinsic: Intrinsic) -> bool:
        if intrinsic.batch == 1:
            return True
        groups = self.gemm.batch
        narrow = min(self.m, self.n) <= 2 * self.policy.skinny
        return bool(groups) and narrow and groups[-1] % intrinsic.batch == 0

    def _candidates(self, aligned: bool) -> list[Intrinsic]:
        gemm, skinny = self.gemm, self.policy.skinny
        if aligned:
            found = [x for x in self.offered if intrinsic_choice.divides(x, gemm)]
            if not found:
                self.trace(UNALIGNED, m=gemm.m, n=gemm.n, k=gemm.k)
            return found
        if max(self.m, self.n) <= LANES:
            return self.offered
        side = min(self.m, self.n)
        found = [
            x for x in self.offered if side > (min(skinny, x.m // 2) if x.batch > 1 else skinny)
        ]
        if not found:
            self.trace(SKINNY, m=self.m, n=self.n, skinny=skinny)
        return found

    def schedule(self, aligned: bool, buffers: int) -> Schedule | None:
        gemm, trace, chip = self.gemm, self.trace, self.target.chip
        candidates = self._candidates(aligned)
        if not candidates:
            return None
        field: Sequence[Intrinsic] = ()
        if len(candidates) > 1 and self.kind != "scaled" and intrinsic_choice.may_be_circular(gemm):
            field = list(filter(self._is_listed, self.target.arch.all_intrinsics))
        very_large = self.size == "very large"
        intrinsic = intrinsic_choice.best(candidates, gemm, very_large, trace, field)

        seeds = self.policy.seeds[self.target.arch.name, self.kind][self.size]
        tiles = seeds.tiles
        if chip and self.size != "small":
            m, n, k = self.m, self.n, self.k
            area, splits = intrinsic.m * intrinsic.n, self.dispatch.splits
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
        if self.dispatch.group.updates_in_place:
            m, n, _ = schedule.tile()
            size += m * n * BITS[schedule.intrinsic.accumulator] // 8
        return size * self.batch_tile(schedule.intrinsic)
