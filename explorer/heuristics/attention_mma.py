"""Online attention on matrix instructions: a schedule for PV, from which QK's follows."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache
from math import prod

from iree_explorer.heuristics.fit import fit, flaw
from iree_explorer.heuristics.gemm import Gemm, Schedule
from iree_explorer.heuristics.intrinsic_choice import dividing
from iree_explorer.heuristics.policy import AttentionSeeds, Policy, for_kinds
from iree_explorer.heuristics.spread import instruction_counts, k_step, over_loops
from iree_explorer.ir.config import Basis, Config, Copy, LoweringConfig, Sizes
from iree_explorer.ir.dispatch import Dispatch
from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.errors import CompilerFault, Failure
from iree_explorer.ir.intrinsic import Intrinsic
from iree_explorer.ir.nest import Loops, Nest, Operand
from iree_explorer.ir.trace import Rule, Trace, remembered
from iree_explorer.targets.known import LANES, Target
lazy from iree_explorer.heuristics.attention_pairs import Pair, best_pair

_UPSTREAM = "setAttentionIntrinsicBasedVectorDistributionConfig"
FEW_QUERIES = Rule(
    "attention.few-queries",
    _UPSTREAM,
    "rejected",
    "No MFMA: the query rows for each KV head number {rows}; up to {skinny} count as decoding.",
)
DYNAMIC = Rule(
    "attention.dynamic",
    _UPSTREAM,
    "rejected",
    "No MFMA: the size of {loop} is unknown when compiling.",
)
UNALIGNED = Rule(
    "attention.unaligned",
    "deduceAttentionSchedule",
    "rejected",
    "No MFMA: attention is never padded, and no pair of instructions divides {m} queries, {k2}"
    " keys, a head of {k1} and values of {n}.",
)
PAIRED = Rule(
    "attention.pair",
    "deduceAttentionSchedule",
    "noted",
    "QK gets {qk} and PV gets {pv}; the scores pass between them {how}.",
)
UNSET = Rule(
    "attention.unset-value",
    "isScheduleAligned",
    "noted",
    "With several key loops IREE divides by a value that it never set. Sometimes that crashes it.",
)
NO_FIT = Rule(
    "attention.no-fit",
    "deduceAttentionSchedule",
    "rejected",
    "No MFMA: even the smallest tile of that pair is invalid, and no other pair is tried.",
)
CHOSEN = Rule(
    "attention.chosen",
    _UPSTREAM,
    "chosen",
    "VectorDistribute with MFMA: {m} queries by {n} values a workgroup, {k2} keys a step; waves:"
    " {waves}.",
)


@for_kinds("attention")
def on_matrix_instructions(
    dispatch: Dispatch, target: Target, policy: Policy, trace: Trace
) -> Config | None:
    nest = dispatch.group.root
    roles = nest.attention_roles
    m, n, k1, k2 = [dispatch.known_sizes(loops) for loops in roles[1:]]
    if dispatch.knows(roles.m) and prod(m) <= policy.skinny:
        trace(FEW_QUERIES, rows=prod(m), skinny=policy.skinny)
        return None
    if not roles.k2:
        cause = "a KV length of 1 is dropped as a unit loop, whose size its MFMA rule then reads."
        raise CompilerFault(Failure("crash", cause, "With one key the result is V itself."))
    for loop in (roles.m[-1], roles.k2[-1]):
        if loop in dispatch.unknown:
            trace(DYNAMIC, loop=loop)
            return None

    offered = tuple(
        [x for x in target.arch.intrinsics.get(nest.inputs[0].dtype, ()) if x.batch == 1]
    )
    for_qk = dividing(offered, m[-1], k2[-1], k1[-1])
    pair = best_pair(for_qk, dividing(offered, m[-1], n[-1], k2[-1])) if for_qk else None
    if pair is None:
        trace(UNALIGNED, m=m[-1], k2=k2[-1], k1=k1[-1], n=n[-1])
        return None
    trace(PAIRED, qk=pair.qk, pv=pair.pv, how="in registers" if pair.chains else "through LDS")
    start = policy.hooks[pv_schedule]
    schedule = _fitted(trace, nest, (m, n, k1, k2), pair, target, start, policy.attention)
    if schedule is None:
        trace(NO_FIT)
        return None
    rows, width, keys = schedule.tile()
    trace(CHOSEN, m=rows, n=width, k2=keys, waves=schedule.waves)
    return scheduled(nest, dispatch.unknown, pair, schedule)


@remembered
def _fitted(
    trace: Trace,
    nest: Nest,
    sizes: tuple[Sizes, ...],
    pair: Pair,
    target: Target,
    start: Callable[[Gemm, Intrinsic, AttentionSeeds, Trace], Schedule],
    seeds: AttentionSeeds,
) -> Schedule | None:
    """PV's schedule, shrunk until it is valid for both products."""
    (m, n, k1, k2), roles, dtype = sizes, nest.attention_roles, nest.inputs[0].dtype
    q, k, v = [operand.axes[-1] for operand in nest.inputs[:3]]
    qk = Gemm(m, k2[:1], k1, (), dtype, q != roles.k1[-1], k != roles.k1[-1])
    hardware = target.arch.name, target.chip.compute_units if target.chip else None
    pv = Gemm(m, n, k2, (), dtype, False, v != roles.k2[-1], "attention", 1, False, *hardware)
    tried: list[Schedule] = []

    def find_flaw(schedule: Schedule) -> str | None:
        if schedule.tile()[2] % pair.qk.n:
            return "has a key step that QK's instruction doesn't divide"
        if k2[1:] and not _passes_by_chance(k2, tried, trace):
            return "fails IREE's check of several key loops, which reads past the end of a list"
        return flaw(qk, _qk_schedule(qk, pair, schedule), True) or flaw(pv, schedule, True)

    def lds_bytes(schedule: Schedule) -> int:
        tried.append(schedule)
        rows, width, keys = schedule.tile()
        scores = 0 if pair.chains else rows
        return ((rows + keys) * prod(k1) + (scores + width) * keys) * BITS[dtype] // 8

    first = start(pv, pair.pv, seeds, trace)
    schedule = fit(first, find_flaw, lds_bytes, target.arch.lds_bytes, trace)
    if schedule is None and k2[1:]:  # IREE always tries twice, which only here can end otherwise
        schedule = fit(first, find_flaw, lds_bytes, target.arch.lds_bytes, trace)
    return schedule


def _passes_by_chance(keys: Sizes, tried: list[Schedule], trace: Trace) -> bool:
    """QK has one tile for all key loops, and IREE checks it against the outermost.

    For the others it reads what earlier checks left on the stack: the tiles of the queries, or else
    those of the keys in the schedule before. On the first try it may be neither. That is mostly a
    large number, which fails; with f32 it has been 0 in every compile tried, which crashes.
    Upstream: isScheduleAligned.
    """
    queries = tried[-1].extents()[0]
    before = tried[-2].extents()[2] if tried[1:] else ()
    left = queries + before[len(queries) :]
    if len(left) >= len(keys):
        return not any(size % extent for size, extent in zip(keys[1:], left[1:]))
    if keys[0] % tried[-1].tile()[2] == 0:
        if tried[-1].intrinsic.dtype == "f32":
            cause = "with several key loops it divides by a value that it never set."
            raise CompilerFault(Failure("crash", cause, "Use f16 or bf16."))
        trace(UNSET)
    return False


def attention_config(waves: int, lowering_configs: tuple[LoweringConfig, ...]) -> Config:
    size = (LANES * waves, 1, 1)
    return Config("VectorDistribute", size, LANES, None, lowering_configs, flushes_denormals=True)


@cache
def products(nest: Nest) -> tuple[Nest, Nest]:
    """The QK and the PV contraction that an attention is decomposed into."""
    roles, (q, k, v, *_) = nest.attention_roles, nest.inputs
    qk_loops = tuple(loop for loop in nest.loops if loop not in roles.n)
    pv_loops = tuple(loop for loop in nest.loops if loop not in roles.k1)
    scores = Operand("scores", "f32", tuple(loop for loop in qk_loops if loop not in roles.k1))
    weights = scores._replace(dtype=v.dtype)
    return (
        Nest("QK", "contraction", qk_loops, (q, k), scores),
        replace(nest, name="PV", kind="contraction", loops=pv_loops, inputs=(weights, v), cost=1),
    )


def pv_schedule(pv: Gemm, intrinsic: Intrinsic, seeds: AttentionSeeds, /, trace: Trace) -> Schedule:
    """Instructions go to the values first; waves only to queries.

    Upstream: getOptimalAttentionPVSchedule.
    """
    n_waves, n_tiles = over_loops(instruction_counts(pv.n, intrinsic.n), 1, seeds.tiles)
    waves, tiles = over_loops(
        instruction_counts(pv.m, intrinsic.m), seeds.waves, seeds.tiles // prod(n_tiles)
    )
    return Schedule(
        intrinsic, tiles, n_tiles, k_step(pv, intrinsic, seeds.k_tiles, trace), waves, n_waves
    )


def _qk_schedule(qk: Gemm, pair: Pair, pv: Schedule) -> Schedule:
    """The same queries and keys as PV, over the whole head."""
    n_tiles, k_tiles = (pv.tile()[2] // pair.qk.n,), instruction_counts(qk.k, pair.qk.k)
    return Schedule(pair.qk, pv.m_tiles, n_tiles, k_tiles, pv.m_waves, (1,))


@lru_cache(maxsize=4096)
def scheduled(nest: Nest, unknown: Loops, pair: Pair, schedule: Schedule) -> Config:
    roles = nest.attention_roles
    rows = tuple(loop for loop in roles.m if loop not in unknown)
    keys = tuple(loop for loop in roles.k2 if loop not in unknown)
    m, n, k2 = schedule.extents()
    waves = nest.per_loop(dict(zip(rows + roles.n, schedule.m_waves + schedule.n_waves)), 1)

    def inner(product: Nest, intrinsic: Intrinsic, promoted: Sizes) -> LoweringConfig:
        return LoweringConfig(
            product,
            intrinsic=intrinsic,
            column_major=pair.chains,
            promote_operands=promoted,
            promotion_types=(Copy(),) * len(promoted),
            subgroup_basis=Basis(waves, tuple(map(nest.loops.index, product.loops))),
        )

    qk, pv = products(nest)
    outer = LoweringConfig(
        nest,
        workgroup=nest.per_loop(dict.fromkeys(nest.parallel, 1) | dict(zip(rows + roles.n, m + n))),
        reduction=nest.per_loop(dict.fromkeys(roles.k2, 1) | dict(zip(keys, k2))),
        promote_operands=(0, 1, 2),
        promotion_types=(Copy(),) * 3,
    )
    lowering_configs = outer, inner(qk, pair.qk, (0, 1)), inner(pv, pair.pv, (1,))
    return attention_config(schedule.waves, lowering_configs)
