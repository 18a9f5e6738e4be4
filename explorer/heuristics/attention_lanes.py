"""Memory-bound attention: a workgroup for each query, with its lanes and waves over the keys."""

from collections.abc import Mapping
from functools import lru_cache
from math import gcd, prod

from iree_explorer.heuristics.attention_mma import attention_config, products
from iree_explorer.heuristics.policy import Policy
from iree_explorer.ir.arithmetic import ceil_div, power_of_two_above
from iree_explorer.ir.config import Basis, Config, LoweringConfig
from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.nest import Dispatch, Loops, Nest
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.targets.known import LANES, LOAD_BITS, Target

LANE_SPLIT = Rule(
    "attention.lane-split",
    "setAttentionReductionConfig",
    "noted",
    "A head is {vectors} loads of 128 bits and a lane takes up to {most}, which leaves {lanes}"
    " lanes for the keys; the KV length lets it use {used}.",
)
CHOSEN = Rule(
    "attention.lanes-chosen",
    "setAttentionReductionConfig",
    "chosen",
    "VectorDistribute without MFMA: one query by {n} values a workgroup, keys in steps of {k2};"
    " waves: {waves}.",
)
RAGGED_HEAD = Rule(
    "attention.ragged-head",
    "setAttentionReductionConfig",
    "rejected",
    "No VectorDistribute: the head size, {size}, is no multiple of a load's {multiple} elements.",
)
RAGGED_VALUES = Rule(
    "attention.ragged-values",
    "setAttentionReductionConfig",
    "rejected",
    "No VectorDistribute: the value size, {size}, is no multiple of a lane's {multiple} elements.",
)
FEW_KEYS = Rule(
    "attention.few-keys",
    "setAttentionReductionConfig",
    "rejected",
    "No VectorDistribute: the keys number {size}, and up to {skinny} are too few.",
)


def unless_tiny(dispatch: Dispatch, target: Target, policy: Policy, trace: Trace) -> Config | None:
    """`across_lanes` behind the three bail-outs that it had for a day."""
    nest, sizes = dispatch.group.root, dispatch.sizes
    if nest.kind != "attention":
        return None
    _, _, [*_, n], [*_, k1], k2 = nest.attention_roles
    vector = LOAD_BITS // BITS[nest.inputs[0].dtype]
    share, keys = vector * policy.decode.value_loads, sizes[k2[-1]] if k2 else 1
    if sizes[k1] % vector:
        trace(RAGGED_HEAD, size=sizes[k1], multiple=vector)
    elif sizes[n] % share:
        trace(RAGGED_VALUES, size=sizes[n], multiple=share)
    elif keys <= policy.skinny and dispatch.knows(k2[-1:]):
        trace(FEW_KEYS, size=keys, skinny=policy.skinny)
    else:
        return across_lanes(dispatch, target, policy, trace)
    return None


def across_lanes(dispatch: Dispatch, target: Target, policy: Policy, trace: Trace) -> Config | None:
    nest, sizes = dispatch.group.root, dispatch.sizes
    if nest.kind != "attention":
        return None
    _, _, n, k1, k2 = nest.attention_roles
    vectors = LOAD_BITS // BITS[nest.inputs[1].dtype], LOAD_BITS // BITS[nest.inputs[2].dtype]
    head, values = _loads(k1, sizes, vectors[0]), _loads(n, sizes, vectors[1])
    head_loads, seeds = prod(head.values()), policy.decode
    sharing = min(LANES, power_of_two_above(ceil_div(head_loads, seeds.key_loads)))

    keys = {loop: 0 if loop in dispatch.unknown else sizes[loop] for loop in k2}
    key_lanes, waves = _dealt(LANES // sharing, keys), _dealt(seeds.waves, keys)
    used, count = prod(key_lanes.values()), prod(waves.values())
    trace(LANE_SPLIT, vectors=head_loads, most=seeds.key_loads, lanes=LANES // sharing, used=used)
    value_lanes, per_lane = _dealt(sharing, values), seeds.value_loads * vectors[1]
    trace(CHOSEN, n=prod(value_lanes.values()) * per_lane, k2=used * count, waves=count)
    lanes = frozendict(key_lanes | _dealt(sharing, head) | value_lanes)
    return _config(nest, vectors, per_lane, lanes, frozendict(waves))


def _loads(loops: Loops, sizes: Mapping[str, int], vector: int) -> dict[str, int]:
    """The size of each loop, with the innermost counted in vectors."""
    return {loop: ceil_div(sizes[loop], vector if loop == loops[-1] else 1) for loop in loops}


@lru_cache(maxsize=4096)
def _config(
    nest: Nest,
    vectors: tuple[int, int],
    values_per_lane: int,
    lanes: frozendict[str, int],
    waves: frozendict[str, int],
) -> Config:
    """`vectors` are the elements in one load of K and of V."""
    batch, m, n, k1, k2 = nest.attention_roles

    def inner(product: Nest, vector: int, own: Loops, other: Loops) -> LoweringConfig:
        counts = {loop: lanes[loop] for loop in own + k2}
        return LoweringConfig(
            product,
            thread=product.per_loop({own[-1]: vector}),
            lane_basis=_basis(product, m + batch + other + own + k2, counts),
            subgroup_basis=_basis(product, batch + m + k1 + n + k2, waves),
        )

    width = {loop: lanes[loop] for loop in n} | {n[-1]: lanes[n[-1]] * values_per_lane}
    outer = LoweringConfig(
        nest,
        workgroup=nest.per_loop(dict.fromkeys(nest.parallel, 1) | width),
        partial_reduction=nest.per_loop({loop: lanes[loop] * waves[loop] for loop in k2}),
    )
    qk, pv = products(nest)
    lowering_configs = outer, inner(qk, vectors[0], k1, n), inner(pv, vectors[1], n, k1)
    return attention_config(prod(waves.values()), lowering_configs)


def _dealt(count: int, left: dict[str, int]) -> dict[str, int]:
    """Deal lanes or waves over some loops, innermost first, using up their sizes in `left`.

    An unknown size is given as 0, which everything divides.
    """
    dealt: dict[str, int] = {}
    for loop in reversed(left):
        dealt[loop] = gcd(count // prod(dealt.values()), left[loop])
        left[loop] //= dealt[loop]
    return dealt


def _basis(product: Nest, order: Loops, counts: Mapping[str, int]) -> Basis:
    """`order` has all of the attention's loops; neighbouring lanes differ in the last."""
    return Basis(tuple([counts.get(x, 1) for x in order]), tuple(map(order.index, product.loops)))
