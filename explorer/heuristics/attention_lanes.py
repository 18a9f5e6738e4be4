"""Memory-bound attention: a workgroup for each query, with its lanes and waves over the keys."""

from collections.abc import Mapping
from functools import lru_cache
from math import gcd, prod
from operator import floordiv, mul
from typing import NamedTuple

from iree_explorer.heuristics.attention_mma import attention_config, products
from iree_explorer.heuristics.policy import DecodeSeeds, Policy, for_kinds
from iree_explorer.heuristics.spread import over_loops
from iree_explorer.ir.arithmetic import ceil_div, power_of_two_above
from iree_explorer.ir.config import Basis, Config, LoweringConfig, Sizes
from iree_explorer.ir.dispatch import Dispatch
from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.nest import Loops, Nest
from iree_explorer.ir.trace import Rule, Trace, remembered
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


@for_kinds("attention")
def unless_tiny(dispatch: Dispatch, target: Target, policy: Policy, trace: Trace) -> Config | None:
    """`across_lanes` behind the three bail-outs that it had for a day."""
    nest, sizes = dispatch.group.root, dispatch.sizes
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


@for_kinds("attention")
def across_lanes(dispatch: Dispatch, target: Target, policy: Policy, trace: Trace) -> Config | None:
    nest, sizes, seeds = dispatch.group.root, dispatch.sizes, policy.decode
    _, _, n, k1, k2 = nest.attention_roles
    vectors = LOAD_BITS // BITS[nest.inputs[1].dtype], LOAD_BITS // BITS[nest.inputs[2].dtype]
    head, values = _loads(k1, sizes, vectors[0]), _loads(n, sizes, vectors[1])
    # Only what a size has in common with the threads matters. All divide an unknown one.
    keys = [gcd(0 if x in dispatch.unknown else sizes[x], LANES * seeds.waves) for x in k2]
    return _config(nest, _split(trace, head, values, tuple(keys), vectors, seeds))


def _loads(loops: Loops, sizes: Mapping[str, int], vector: int) -> Sizes:
    """The size of each loop, with the innermost counted in vectors."""
    return tuple([ceil_div(sizes[loop], vector if loop == loops[-1] else 1) for loop in loops])


class _Split(NamedTuple):
    """The lanes along each loop of the head, the values and the keys, and the keys' waves."""

    head: Sizes
    values: Sizes
    keys: Sizes
    waves: Sizes
    vectors: tuple[int, int]  # the elements in one load of K and of V
    values_per_lane: int


@remembered
def _split(
    trace: Trace,
    head: Sizes,
    values: Sizes,
    keys: Sizes,
    vectors: tuple[int, int],
    seeds: DecodeSeeds,
) -> _Split:
    sharing = min(LANES, power_of_two_above(ceil_div(prod(head), seeds.key_loads)))
    key_lanes = _dealt(LANES // sharing, keys)
    waves = _dealt(seeds.waves, tuple(map(floordiv, keys, key_lanes)))
    used, count = prod(key_lanes), prod(waves)
    trace(LANE_SPLIT, vectors=prod(head), most=seeds.key_loads, lanes=LANES // sharing, used=used)
    value_lanes, per_lane = _dealt(sharing, values), seeds.value_loads * vectors[1]
    trace(CHOSEN, n=prod(value_lanes) * per_lane, k2=used * count, waves=count)
    return _Split(_dealt(sharing, head), value_lanes, key_lanes, waves, vectors, per_lane)


@lru_cache(maxsize=4096)
def _config(nest: Nest, split: _Split) -> Config:
    _, _, n, k1, k2 = nest.attention_roles
    width = dict(zip(n, split.values))
    width[n[-1]] *= split.values_per_lane
    outer = LoweringConfig(
        nest,
        workgroup=nest.per_loop(dict.fromkeys(nest.parallel, 1) | width),
        partial_reduction=nest.per_loop(dict(zip(k2, map(mul, split.keys, split.waves)))),
    )
    qk, pv = products(nest)
    lowering_configs = (
        outer,
        _inner(nest, qk, k1, split.vectors[0], split.head + split.keys, split.waves),
        _inner(nest, pv, n, split.vectors[1], split.values + split.keys, split.waves),
    )
    return attention_config(prod(split.waves), lowering_configs)


def _inner(
    nest: Nest, product: Nest, own: Loops, vector: int, lanes: Sizes, waves: Sizes
) -> LoweringConfig:
    """`lanes` are along the product's `own` loops and the keys, and `waves` along the keys."""
    thread, lane_places, wave_places = _arrangement(nest, product, own, vector)
    ones = (1,) * len(nest.loops)
    return LoweringConfig(
        product,
        thread=thread,
        lane_basis=Basis(ones[len(lanes) :] + lanes, lane_places),
        subgroup_basis=Basis(ones[len(waves) :] + waves, wave_places),
    )


@lru_cache(maxsize=1024)
def _arrangement(nest: Nest, product: Nest, own: Loops, vector: int) -> tuple[Sizes, Sizes, Sizes]:
    """A thread's tile, and each loop's place among lanes and waves, the last being fastest."""
    batch, m, n, k1, k2 = nest.attention_roles
    lanes, waves = m + batch + (k1 if own == n else n) + own + k2, batch + m + k1 + n + k2
    return (
        product.per_loop({own[-1]: vector}),
        tuple(map(lanes.index, product.loops)),
        tuple(map(waves.index, product.loops)),
    )


def _dealt(count: int, sizes: Sizes) -> Sizes:
    """Deal lanes or waves over some loops, innermost first. Each takes what divides it."""
    return over_loops(sizes, count, 1)[0]
