"""Contractions on matrix instructions, in the TileAndFuse pipeline.

Upstream: getMatmulOrIGEMMLoweringConfigAndWorkgroupSize.
"""

from collections.abc import Mapping, Sequence
from math import prod

from iree_explorer.heuristics import dma, intrinsic_choice
from iree_explorer.heuristics.fit import fit, flaw
from iree_explorer.heuristics.gemm import Gemm, Schedule
from iree_explorer.heuristics.policy import Policy
from iree_explorer.heuristics.seeds import size_class, tiles_for_chip
from iree_explorer.heuristics.spread import first_schedule
from iree_explorer.ir.arithmetic import ceil_div, round_up
from iree_explorer.ir.config import Config, PipelineOptions, Sizes, Tiling
from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.intrinsic import Intrinsic
from iree_explorer.ir.nest import Dispatch, Nest
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.targets.known import LANES, Target

_UPSTREAM = "getMatmulOrIGEMMLoweringConfigAndWorkgroupSize"
NOT_A_MATMUL = Rule(
    "mma.no-role", _UPSTREAM, "rejected", "No MFMA: the contraction has no {role} loop."
)
NO_INSTRUCTION = Rule(
    "mma.no-instruction",
    "canTargetIntrinsic",
    "rejected",
    "No MFMA: {arch} has no matrix instruction for {dtype}.",
)
ROUNDED = Rule(
    "mma.round-up",
    _UPSTREAM,
    "noted",
    "M and N are planned as {m} and {n}: sizes over 128 round up to 128, those over 32 to 32.",
)
UNALIGNED = Rule(
    "mma.unaligned",
    "canTargetIntrinsic",
    "rejected",
    "No instruction tiles M={m}, N={n}, K={k} exactly; padding is tried next.",
)
SKINNY = Rule(
    "mma.skinny",
    "canTargetIntrinsic",
    "rejected",
    "No MFMA: with M={m} and N={n}, one side is at most {skinny} and the other over 64, which"
    " counts as a matrix-vector product.",
)
SPARSE = Rule(
    "mma.sparse-step",
    _UPSTREAM,
    "noted",
    "The sparse instruction takes half the time, so the K step doubles to {k} elements.",
)
CHOSEN = Rule(
    "mma.chosen",
    "setMatmulLoweringConfig",
    "chosen",
    "TileAndFuse with {intrinsic}: {waves} waves on a tile of {tile}{padded}.",
)


def matmul(dispatch: Dispatch, target: Target, policy: Policy, trace: Trace) -> Config | None:
    nest, sizes = dispatch.group.root, dispatch.sizes
    if nest.kind != "contraction":
        return None
    roles = nest.roles
    if not (roles.m and roles.n):
        trace(NOT_A_MATMUL, role="N" if roles.m else "M")
        return None
    lhs, rhs = nest.inputs[:2]
    available = target.arch.intrinsics.get(lhs.dtype)
    if not available:
        trace(NO_INSTRUCTION, arch=target.arch.name, dtype=lhs.dtype)
        return None

    batch, m, n, k = [tuple([sizes[loop] for loop in role]) for role in roles]
    lhs_transposed = lhs.axes[-1] != roles.k[-1]
    planned = (m, n) if lhs_transposed else (_rounded(m), _rounded(n))
    if rounded := planned != (m, n):
        trace(ROUNDED, m=planned[0], n=planned[1])
    gemm = Gemm(*planned, k, batch, lhs.dtype, lhs_transposed, rhs.axes[-1] != roles.n[-1])

    stages = policy.stages(2)
    use_dma = policy.direct_load and target.arch.has_dma and dma.suits(gemm, trace)
    buffers = max(stages, 1) if use_dma else 1
    search = _Search(gemm, available, dispatch, target, policy, trace)
    schedule = search.schedule(True, buffers)
    padded = rounded or schedule is None
    schedule = schedule or search.schedule(False, buffers)
    if schedule is None:
        return None

    tiling = tiling_of(nest, schedule, search.batch_tile(schedule.intrinsic), padded)
    if schedule.intrinsic.sparse:
        trace(SPARSE, k=2 * schedule.tile()[2])
        longer = schedule._replace(k_tiles=tuple(2 * tiles for tiles in schedule.k_tiles))
        tiling = tiling_of(nest, longer, search.batch_tile(schedule.intrinsic), padded)
    use_dma = use_dma and not dma.costs_occupancy(
        search.lds_bytes(schedule, buffers),
        search.lds_bytes(schedule, 1),
        _workgroups(tiling, sizes),
        target,
        trace,
    )
    if use_dma:
        tiling = tiling._replace(promotion_types=dma.copies(gemm, schedule.intrinsic, trace))
    trace(
        CHOSEN,
        intrinsic=schedule.intrinsic,
        waves=schedule.waves,
        tile=tiling.elements(),
        padded=", with the operands padded to it" if padded else "",
    )
    options = PipelineOptions(stages, pads_lds_rows=not use_dma)
    return Config("TileAndFuse", (LANES * schedule.waves, 1, 1), LANES, options, (tiling,))


def _rounded(sizes: Sizes) -> Sizes:
    return tuple([round_up(x, 128 if x > 128 else 32) if x > 32 else x for x in sizes])


def _workgroups(tiling: Tiling, sizes: Mapping[str, int]) -> int:
    tiles = zip(tiling.nest.loops, tiling.workgroup or ())
    return prod(ceil_div(sizes[loop], tile) for loop, tile in tiles if tile)


def tiling_of(nest: Nest, schedule: Schedule, batch_tile: int, padded: bool) -> Tiling:
    batch, m, n, k = nest.roles
    m_extent, n_extent, k_extent = schedule.extents()
    workgroup = dict(zip(m + n, m_extent + n_extent))
    for loop in batch:
        workgroup[loop] = batch_tile if loop == batch[-1] else 1
    return Tiling(
        nest,
        workgroup=nest.per_loop(workgroup),
        reduction=nest.per_loop(dict(zip(k, schedule.k_tiles))),
        subgroup=nest.per_loop(dict(zip(m + n, schedule.m_tiles + schedule.n_tiles))),
        padding=nest.per_loop(workgroup | dict(zip(k, k_extent))) if padded else None,
        intrinsic=schedule.intrinsic,
        promote_operands=(0, 1),
    )


class _Search:
    """Upstream: getMmaScheduleFromProblemAndTarget and deduceMMASchedule."""

    def __init__(
        self,
        gemm: Gemm,
        available: Sequence[Intrinsic],
        dispatch: Dispatch,
        target: Target,
        policy: Policy,
        trace: Trace,
    ) -> None:
        self.gemm, self.dispatch, self.target = gemm, dispatch, target
        self.policy, self.trace = policy, trace
        self.m, self.n, self.k = prod(gemm.m), prod(gemm.n), prod(gemm.k)
        self.size = size_class(self.m, self.n, self.k, gemm.dtype, target.chip, trace)
        self.available = [
            x for x in available if not x.sparse or (self.m <= x.m and self.k % (2 * x.k) == 0)
        ]

    def schedule(self, aligned: bool, buffers: int) -> Schedule | None:
        gemm, trace, chip = self.gemm, self.trace, self.target.chip
        m, n, k = self.m, self.n, self.k
        candidates = self.available
        if aligned:
            candidates = [x for x in candidates if intrinsic_choice.divides(x, gemm)]
            if not candidates:
                trace(UNALIGNED, m=gemm.m, n=gemm.n, k=gemm.k)
                return None
        elif min(m, n) <= self.policy.skinny and max(m, n) > LANES:
            trace(SKINNY, m=m, n=n, skinny=self.policy.skinny)
            return None
        intrinsic = intrinsic_choice.best(candidates, gemm, self.size == "very large", trace)

        seeds = self.policy.seeds[self.target.arch.name, "gemm"][self.size]
        tiles = seeds.tiles
        if chip and self.size != "small":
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
        if not (gemm.batch and gemm.m[-1] < intrinsic.m and gemm.n[-1] < intrinsic.n):
            return 1
        return next(tile for tile in (4, 2, 1) if gemm.batch[-1] % tile == 0)

    def lds_bytes(self, schedule: Schedule, buffers: int) -> int:
        """IREE's own guess, not what the kernel gets.

        Upstream: calculateTotalSharedMemoryUsedInBytes.
        """
        m, n, k = schedule.tile()
        bits = (m + n) * k * BITS[self.gemm.dtype] * buffers
        if self.dispatch.group.updates_in_place:
            bits += m * n * BITS[schedule.intrinsic.accumulator]
        return bits // 8 * self.batch_tile(schedule.intrinsic)
