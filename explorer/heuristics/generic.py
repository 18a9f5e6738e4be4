"""Any nest with a parallel loop: one wave's threads laid over the outputs, in TileAndFuse."""

from collections.abc import Mapping
from typing import NamedTuple

from iree_explorer.heuristics.policy import Policy
from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.ir.config import Config, Tiling
from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.nest import Dispatch, Loops, Nest
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.targets.known import LANES, LOAD_BITS, Target

_UPSTREAM = "setTileAndFuseLoweringConfig"
OUTER = Rule(
    "generic.outer-reduction",
    "isOuterReduction",
    "noted",
    "{operand} is reduced along its outermost axis, so threads take outputs, not the reduction.",
)
IDLE = Rule(
    "generic.idle-threads",
    _UPSTREAM,
    "noted",
    "No exact tiling uses all 64 threads, so up to 1/{loss} of a tile may overhang.",
)
CHOSEN = Rule(
    "generic.chosen",
    _UPSTREAM,
    "chosen",
    "TileAndFuse, a thread an output: {threads} threads on a tile of {tile}, each with {vector}"
    " adjacent.",
)

_STEPS = (4, 2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 1)
_MOST_UNROLLED = 32


class _Layout(NamedTuple):
    tile: dict[str, int]
    vector: int  # elements a thread, along the innermost loop
    threads: int


def outer_reduction(
    dispatch: Dispatch, target: Target, policy: Policy, trace: Trace
) -> Config | None:
    nest = dispatch.group.root
    for operand in nest.inputs:
        if nest.parallel and nest.spans(operand) and operand.axes[0] in nest.reduced:
            trace(OUTER, operand=operand.name)
            return over_outputs(dispatch, target, policy, trace)
    return None


def over_outputs(dispatch: Dispatch, target: Target, policy: Policy, trace: Trace) -> Config | None:
    nest, sizes = dispatch.group.root, dispatch.sizes
    loops = nest.parallel
    if not loops:
        return None
    layout = _lay_out(loops, sizes, _vector(nest, sizes[loops[-1]]), None)
    if layout.threads < LANES:
        for loss in (32, 16, 8, 4, 2, 1):
            layout = _lay_out(loops, sizes, 1, loss)
            if layout.threads == LANES:
                break
        trace(IDLE, loss=loss)

    tiling = Tiling(
        nest,
        workgroup=nest.per_loop(layout.tile),
        thread=nest.per_loop(dict.fromkeys(loops, 1) | {loops[-1]: layout.vector}),
        reduction=nest.per_loop(_reduction_steps(nest, sizes)) if nest.reduced else None,
        promote_operands=(0, 1) if _is_real_matmul(nest, sizes) else None,
    )
    trace(CHOSEN, threads=layout.threads, tile=tiling.elements(), vector=layout.vector)
    return Config("TileAndFuse", (layout.threads, 1, 1), LANES, None, (tiling,))


def _vector(nest: Nest, innermost: int) -> int:
    """128 bits of the widest input that isn't broadcast; less if a wave wouldn't fill with it.

    Upstream: getRepresentativeBitWidth.
    """
    bits = max([BITS[x.dtype] for x in nest.inputs if nest.spans(x)] or [BITS[nest.output.dtype]])
    vector = max(4, LOAD_BITS // bits)
    while vector > 4 and vector * LANES > innermost:
        vector //= 2
    return vector


def _lay_out(loops: Loops, sizes: Mapping[str, int], vector: int, loss: int | None) -> _Layout:
    """Give each loop, innermost first, the most threads that leave at most 1/loss of them idle."""
    tile = dict.fromkeys(loops, 1)
    free, chosen = LANES, 1
    for loop in reversed(loops):
        size = sizes[loop]
        if loss is None:
            extent = min(free, size & -size)
        else:
            extent = free
            while size % extent and extent - size % extent > extent // loss:
                extent //= 2
        if vector > 1 and loop == loops[-1]:
            wide = vector * LANES
            # A lone loop keeps to single elements unless that leaves it three wide workgroups.
            if size % wide == 0 and (len(loops) > 1 or ceil_div(size, wide) > 2):
                extent, chosen = wide, vector
            elif extent >= vector and len(loops) > 1:
                chosen = vector
            free *= chosen
        tile[loop] = extent
        free //= extent
        if free == 1:
            break
    return _Layout(tile, chosen, LANES // free)


def _reduction_steps(nest: Nest, sizes: Mapping[str, int]) -> dict[str, int]:
    """Unroll each reduction by a small factor of it. Upstream: getReductionTilingFactor."""
    steps, unrolled = {}, 1
    for loop in reversed(nest.reduced):
        step = next(step for step in _STEPS if sizes[loop] % step == 0)
        steps[loop] = step if unrolled * step <= _MOST_UNROLLED else 1
        unrolled *= steps[loop]
    return steps


def _is_real_matmul(nest: Nest, sizes: Mapping[str, int]) -> bool:
    """Upstream: isNonMatvecContraction."""
    return nest.kind == "contraction" and all(
        any(sizes[loop] > 1 for loop in side) for side in (nest.roles.m, nest.roles.n)
    )
