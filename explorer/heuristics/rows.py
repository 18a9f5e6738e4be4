"""A sort, or an argmax whose length doesn't suit lanes: each thread walks one whole row."""

from math import prod

from iree_explorer.heuristics.policy import Policy, for_kinds
from iree_explorer.ir.config import Config, LoweringConfig
from iree_explorer.ir.dispatch import Dispatch
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.targets.known import LANES, Target

_SENTENCE = (
    "TileAndFuse, one thread per row: {rows} rows in a workgroup of {threads} threads. Rows are"
    " packed only by sizes that divide 128 or that it divides."
)
ARGMAX = Rule("argmax.chosen", "setArgCompareConfig", "chosen", _SENTENCE)
SORT = Rule("sort.chosen", "setSortConfig", "chosen", _SENTENCE)


@for_kinds("argmax")
def argmax(dispatch: Dispatch, target: Target, policy: Policy, trace: Trace) -> Config | None:
    return _thread_per_row(dispatch, LANES, ARGMAX, trace)


@for_kinds("sort")
def sort(dispatch: Dispatch, target: Target, policy: Policy, trace: Trace) -> Config | None:
    return _thread_per_row(dispatch, 2 * LANES, SORT, trace)


def _thread_per_row(dispatch: Dispatch, least_threads: int, rule: Rule, trace: Trace) -> Config:
    nest = dispatch.group.root
    single = dict.fromkeys(nest.parallel, 1)
    tile, free = dict(single), 2 * LANES
    for loop in reversed(nest.parallel):
        size = dispatch.sizes[loop]
        if loop not in dispatch.unknown and (free % size == 0 or size % free == 0):
            tile[loop] = min(size, free)
            free //= tile[loop]
    rows = prod(tile.values())
    threads = max(rows, least_threads) if tile else 1
    trace(rule, rows=rows, threads=threads)
    tiling = LoweringConfig(nest, workgroup=nest.per_loop(tile), thread=nest.per_loop(single))
    return Config("TileAndFuse", (threads, 1, 1), LANES, None, (tiling,))
