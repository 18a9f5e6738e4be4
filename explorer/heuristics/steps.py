"""The steps of the heuristics that a patch can wrap, and what a hook on each must return."""

from collections.abc import Mapping
from math import prod
from typing import Any

from iree_explorer.heuristics import (
    attention_mma,
    dma,
    intrinsic_choice,
    mma,
    reduction,
    search,
    seeds,
    spread,
)
from iree_explorer.heuristics.gemm import Gemm, Schedule
from iree_explorer.heuristics.intrinsic_choice import Intrinsics
from iree_explorer.heuristics.wrapping import HookPoint
from iree_explorer.ir.intrinsic import Intrinsic
from iree_explorer.lowering import split
from iree_explorer.targets.known import LANES, MAX_THREADS

_MOST_WAVES = MAX_THREADS // LANES


def _is_bool(result: object, *_: object) -> bool:
    return isinstance(result, bool)


def _is_count(result: object, *_: object) -> bool:
    return isinstance(result, int) and result > 0


def _are_counts(result: object, length: int) -> bool:
    return isinstance(result, tuple) and len(result) == length and all(map(_is_count, result))


def _are_sizes(result: Any, gemm: Gemm) -> bool:
    pair = isinstance(result, tuple) and len(result) == 2
    return pair and all(map(_are_counts, result, (len(gemm.m), len(gemm.n))))


def _is_class(result: object, *_: object) -> bool:
    return result in ("small", "medium", "large", "very large")


def _are_seeds(result: object, *_: object) -> bool:
    if not (isinstance(result, seeds.Seeds) and _are_counts(result[:3], 3)):
        return False
    extras = isinstance(result.least_utilization, int | float | None) and (
        result.boosted_tiles is None or _is_count(result.boosted_tiles)
    )
    return extras and result.waves <= _MOST_WAVES and result.k_bits >= 64


def _are_among(result: object, gemm: Gemm, intrinsics: Intrinsics) -> bool:
    return isinstance(result, tuple) and all(x in intrinsics for x in result)


def _is_candidate(result: object, gemm: Gemm, size: str, candidates: Intrinsics) -> bool:
    return result in candidates


def _is_schedule(result: Any, gemm: Gemm, intrinsic: Intrinsic, *_: object) -> bool:
    loops = map(len, (gemm.m, gemm.n, gemm.k, gemm.m, gemm.n))
    counted = isinstance(result, Schedule) and all(map(_are_counts, result[1:], loops))
    return counted and result.intrinsic is intrinsic and result.waves <= _MOST_WAVES


def _is_share(result: Any, gemm: Gemm, count: int, budget: int) -> bool:
    return _is_count(result) and result <= budget


def _is_batch_tile(result: Any, gemm: Gemm, intrinsic: Intrinsic) -> bool:
    return _is_count(result) and prod(gemm.batch[-1:]) % result == result % intrinsic.batch == 0


def _are_swizzles(result: Any, *_: object) -> bool:
    pair = isinstance(result, tuple) and len(result) == 2
    return pair and all(x is None or (_are_counts(x, 2) and x[0] % x[1] == 0) for x in result)


def _are_threads(result: object, *_: object) -> bool:
    return isinstance(result, int) and result in range(LANES, MAX_THREADS + 1, LANES)


def _are_pieces(result: Any, reduction: split.Reduction) -> bool:
    if not isinstance(result, Mapping) or result.keys() != reduction.loops.keys():
        return result is None
    return all(_is_count(x) and reduction.loops[loop] % x == 0 for loop, x in result.items())


_BOOL = "True or False", _is_bool
_COUNT = "a positive integer", _is_count
_SEEDS = f"Seeds with 1 to {_MOST_WAVES} waves, 1 or more tiles and 64 or more k_bits", _are_seeds
_SCHEDULE = f"a Schedule for `intrinsic` and the loops, of up to {_MOST_WAVES} waves", _is_schedule
_SOME = "some of `intrinsics`", _are_among
_CONFIG = "getMatmulOrIGEMMLoweringConfigAndWorkgroupSize"
_PROBLEM = "getMmaScheduleFromProblemAndTarget"
_OPTIMAL = "getOptimalMMASchedule"
_SPLIT = "SetSplitReductionSizesPass"

# In the order in which they run.
# fmt: off
HOOKS = frozendict({point.name: point for point in (
    HookPoint("worth-splitting", split.worth_splitting, _SPLIT,
              "whether the reduction is split", *_BOOL),
    HookPoint("most-splits", split.most_splits, _SPLIT,
              "the most pieces that the reduction may have", *_COUNT),
    HookPoint("split-sizes", split.split_sizes, _SPLIT,
              "the size of a piece", "None, or a divisor of each of `reduction.loops`, by name",
              _are_pieces),
    HookPoint("rounded-sizes", mma.rounded_sizes, _CONFIG,
              "the M and N that the tile is chosen for", "two tuples like `gemm.m` and `gemm.n`",
              _are_sizes),
    HookPoint("dma", dma.suits, "shouldRejectDirectLoadDMA",
              "whether DMA is considered", *_BOOL),
    HookPoint("size-class", seeds.size_class, "computeGemmCutoffsForAI",
              "the size class", '"small", "medium", "large" or "very large"', _is_class),
    HookPoint("offered-intrinsics", search.offered, _PROBLEM,
              "the intrinsics on offer", *_SOME),
    HookPoint("padded-intrinsics", search.paddable, "canTargetIntrinsic",
              "the intrinsics that may be used with padding", *_SOME),
    HookPoint("best-intrinsic", intrinsic_choice.best_intrinsic, "compareIntrinsics",
              "the intrinsic", "one of `candidates`", _is_candidate),
    HookPoint("seeds", seeds.seeds_for, "getArchSeedSet",
              "the seeds", *_SEEDS),
    HookPoint("adjusted-seeds", seeds.adjusted, "adjustSeedsForTarget",
              "the adjusted seeds", *_SEEDS),
    HookPoint("first-schedule", spread.first_schedule, _OPTIMAL,
              "the first schedule that is tried", *_SCHEDULE),
    HookPoint("uneven-fallback", spread.distributes_unevenly, _OPTIMAL,
              "whether seeds that divide nothing are still spread over several loops", *_BOOL),
    HookPoint("lopsided", spread.is_lopsided, _OPTIMAL,
              "whether a long side may take tiles that don't divide it", *_BOOL),
    HookPoint("uneven-share", spread.uneven_share, _OPTIMAL,
              "a loop's share of waves or tiles that need not divide it",
              "an integer from 1 to `budget`", _is_share),
    HookPoint("batch-tile", search.batch_tile, "deduceMMASchedule",
              "the matrices of the batch per workgroup",
              "a divisor of the innermost batch size that `intrinsic.batch` divides",
              _is_batch_tile),
    HookPoint("lds-bytes", search.lds_bytes, "calculateTotalSharedMemoryUsedInBytes",
              "the bytes of LDS that IREE expects a schedule to need", *_COUNT),
    HookPoint("dma-costs-occupancy", dma.costs_occupancy, "shouldRejectDMAForOccupancy",
              "whether DMA is turned down for occupancy", *_BOOL),
    HookPoint("swizzles", dma.swizzles, "getXorShuffleAttr",
              "the XOR swizzles of A and B",
              "two swizzles, each None or (elements per row, a divisor of it per access)",
              _are_swizzles),
    HookPoint("attention-schedule", attention_mma.pv_schedule, "getOptimalAttentionPVSchedule",
              "the first schedule that is tried for attention's PV", *_SCHEDULE),
    HookPoint("reduction-threads", reduction.threads_for, "setReductionConfig",
              "the threads of a reduction across lanes",
              f"a multiple of {LANES} up to {MAX_THREADS}", _are_threads),
)})
# fmt: on
