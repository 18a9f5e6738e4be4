"""An argmax whose length doesn't suit lanes: each thread walks one whole row."""

from math import prod

from iree_explorer.heuristics.policy import Policy
from iree_explorer.ir.config import Config, LoweringConfig
from iree_explorer.ir.nest import Dispatch
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.targets.known import LANES, Target

CHOSEN = Rule(
    "argmax.chosen",
    "setArgCompareConfig",
    "chosen",
    "TileAndFuse, a thread a row: {rows} of them in a workgroup of {threads} threads. Rows are"
    " packed only by sizes that divide 128 or that it divides.",
)


def thread_per_row(
    dispatch: Dispatch, target: Target, policy: Policy, trace: Trace
) -> Config | None:
    nest = dispatch.group.root
    if nest.kind != "argmax":
        return None
    single = dict.fromkeys(nest.parallel, 1)
    tile, free = dict(single), 2 * LANES
    for loop in reversed(nest.parallel):
        size = dispatch.sizes[loop]
        if loop not in dispatch.unknown and (free % size == 0 or size % free == 0):
            tile[loop] = min(size, free)
            free //= tile[loop]
    rows = prod(tile.values())
    threads = max(rows, LANES) if tile else 1
    trace(CHOSEN, rows=rows, threads=threads)
    tiling = LoweringConfig(nest, workgroup=nest.per_loop(tile), thread=nest.per_loop(single))
    return Config("TileAndFuse", (threads, 1, 1), LANES, None, (tiling,))
