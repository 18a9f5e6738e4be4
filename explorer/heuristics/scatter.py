"""A scatter with unique indices: one wave's threads laid over the updates, in TileAndFuse."""

from math import gcd

from iree_explorer.heuristics.policy import Policy, for_kinds
from iree_explorer.ir.config import Config, LoweringConfig
from iree_explorer.ir.dispatch import Dispatch
from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.targets.known import LANES, LOAD_BITS, Target

_UPSTREAM = "setScatterLoweringConfig"
NOT_UNIQUE = Rule(
    "scatter.not-unique",
    _UPSTREAM,
    "rejected",
    "No TileAndFuse: an index may come twice, so the updates must be made one after another.",
)
SINGLE_ELEMENTS = Rule(
    "scatter.single-elements",
    _UPSTREAM,
    "rejected",
    "No TileAndFuse: each index updates a single element.",
)
HALVED = Rule(
    "scatter.halved",
    _UPSTREAM,
    "noted",
    "A workgroup may not take an index's whole slice, so its tile of {loop} is halved.",
)
CHOSEN = Rule(
    "scatter.chosen",
    _UPSTREAM,
    "chosen",
    "TileAndFuse: one wave on a tile of {tile} updates, each thread with {vector} adjacent.",
)


@for_kinds("scatter")
def over_updates(dispatch: Dispatch, target: Target, policy: Policy, trace: Trace) -> Config | None:
    nest, sizes = dispatch.group.root, dispatch.sizes
    if nest.sequential:
        trace(NOT_UNIQUE)
        return None
    *outer, last = nest.loops
    known = dispatch.knows((last,))
    vector = LOAD_BITS // BITS[nest.output.dtype] if outer else 1
    vector = gcd(vector, sizes[last]) if known else vector
    lanes = min(LANES, sizes[last] // vector) if known else LANES
    tile, free = dict.fromkeys(outer, 1) | {last: lanes * vector}, LANES // lanes
    for loop in reversed(outer):
        tile[loop] = free if loop in dispatch.unknown else min(free, sizes[loop])
        free //= tile[loop]

    within = tuple(loop for loop in nest.loops if loop not in nest.inputs[1].axes)
    if dispatch.knows(within) and all(tile[loop] == sizes[loop] for loop in within):
        halved = next((loop for loop in within if tile[loop] > 1), None)
        if halved is None:
            trace(SINGLE_ELEMENTS)
            return None
        tile[halved] //= 2
        trace(HALVED, loop=halved)
    tiling = LoweringConfig(
        nest, workgroup=nest.per_loop(tile), thread=nest.per_loop({last: vector}, 1)
    )
    trace(CHOSEN, tile=tiling.elements(), vector=vector)
    return Config("TileAndFuse", (LANES, 1, 1), LANES, None, (tiling,))
