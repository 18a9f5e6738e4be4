"""Any nest with a parallel loop: one wave's threads laid over the outputs, in TileAndFuse."""

from collections.abc import Mapping
from functools import cache
from itertools import repeat
from math import prod
from typing import NamedTuple

from iree_explorer.heuristics.policy import Policy
from iree_explorer.ir.arithmetic import ceil_div, power_of_two_above
from iree_explorer.ir.config import Config, LoweringConfig, Sizes
from iree_explorer.ir.dtypes import BITS, NOT_SCALARS
from iree_explorer.ir.nest import LINALG, Dispatch, Group, Loops, Nest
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
ELEMENTWISE = Rule(
    "generic.elementwise",
    _UPSTREAM,
    "rejected",
    "No TileAndFuse: elementwise ops are left to the default rule.",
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
    thread: dict[str, int]
    threads: int
    leaves_threads: bool = False  # some of those that it was offered found no work


def outer_reduction(
    dispatch: Dispatch, target: Target, policy: Policy, trace: Trace
) -> Config | None:
    nest = dispatch.group.root
    for operand in nest.inputs if nest.parallel and nest.kind in LINALG else ():
        if nest.spans(operand) and operand.axes[0] in nest.reduced:
            trace(OUTER, operand=operand.name)
            return over_outputs(dispatch, target, policy, trace)
    return None


def only_reductions(
    dispatch: Dispatch, target: Target, policy: Policy, trace: Trace
) -> Config | None:
    """`over_outputs`, but elementwise nests are passed on, as before this rule existed."""
    nest = dispatch.group.root
    if nest.kind == "generic" and not nest.reduced:
        trace(ELEMENTWISE)
        return None
    return over_outputs(dispatch, target, policy, trace)


def over_outputs(dispatch: Dispatch, target: Target, policy: Policy, trace: Trace) -> Config | None:
    nest = dispatch.group.root
    loops = _shared_loops(dispatch.group)
    if not loops or not (nest.kind in LINALG or nest.kind in ("relayout", "pack")):
        return None
    units = dict(zip(nest.loops, dispatch.group.tile_multiples or repeat(1)))
    if (
        dispatch.unknown
        and not dispatch.known_sizes(loops)
        and max(map(units.__getitem__, loops)) == 1
    ):
        single = dict.fromkeys(loops, 1)
        layout = _Layout(single | {loops[-1]: LANES}, single, LANES)
    else:
        layout = _lay_out(dispatch, units, LANES, None)
    if layout.leaves_threads:
        count = max(LANES, min(4 * LANES, prod(units.values())))
        for loss in (32, 16, 8, 4, 2, 1):
            layout = _lay_out(dispatch, units, count, loss)
            if not layout.leaves_threads:
                break
        trace(IDLE, loss=loss)

    steps = _reduction_steps(dispatch, loops)
    tiling = LoweringConfig(
        nest,
        workgroup=nest.per_loop(layout.tile),
        thread=nest.per_loop(layout.thread),
        reduction=nest.per_loop(steps) if steps else None,
        promote_operands=(0, 1) if _is_real_matmul(dispatch) else None,
    )
    trace(
        CHOSEN, threads=layout.threads, tile=tiling.elements(), vector=prod(layout.thread.values())
    )
    return Config("TileAndFuse", (layout.threads, 1, 1), LANES, None, (tiling,))


@cache
def _shared_loops(group: Group) -> Loops:
    """A fused input that is stored too must be cut along every loop that is shared out.

    Upstream: getSupportedPartitionableLoops.
    """
    makers = group.makers
    storing = [makers[name] for name in group.also_stored if makers[name].kind in LINALG]
    fed = [x for x in group.root.inputs if makers.get(x.name) in storing]
    return tuple(loop for loop in group.root.parallel if all(loop in x.axes for x in fed))


@cache
def _granularity(nest: Nest) -> tuple[int, int]:
    """The elements in a full vector, or 1 if the nest won't vectorise; and those in a byte.

    A vector is 128 bits of the widest input that isn't broadcast.
    Upstream: collectOpDistributionInfo.
    """
    whole = [x for x in nest.inputs if nest.spans(x)] or nest.operands[len(nest.inputs) :]
    bits = max(BITS[x.dtype] for x in whole)
    vectorizes = all(x.regular and x.dtype not in NOT_SCALARS for x in nest.operands)
    vector = max(4, LOAD_BITS // bits) if vectorizes or nest.kind == "pack" else 1
    return vector, max(1, 8 // min(BITS[x.dtype] for x in nest.operands))


def _lay_out(dispatch: Dispatch, units: Mapping[str, int], count: int, loss: int | None) -> _Layout:
    """Give each loop, innermost first, the most threads that leave at most 1/loss of them idle.

    There are `count` threads to give, and a loop's tile is a multiple of its unit.
    """
    loops = _shared_loops(dispatch.group)
    vector, packed = _granularity(dispatch.group.root)
    vector = 1 if loss else vector
    tile, thread = {loop: units[loop] for loop in loops}, dict.fromkeys(loops, 1)
    threads, free = 1, count
    for loop in reversed(loops):
        if loop in dispatch.unknown:
            continue
        size, unit = dispatch.sizes[loop], units[loop]
        while vector > 4 and vector * free > size:
            vector //= 2
        vector = 1 if vector * free % unit else vector
        for extent in _extents(free, unit, vector):
            whole = extent * packed
            # A lone loop takes more than a wave's worth only if that leaves it three workgroups.
            greedy = len(loops) == 1 and extent > LANES and size <= 2 * whole
            if greedy or not _tolerable(size % whole, extent, loss):
                continue
            if vector > 1 and extent % vector == 0 and not dispatch.group.reshapes:
                each = 1 if len(loops) == 1 and extent <= LANES else vector
                used = extent // each
            else:
                each = 1
                used = min(free, 1 << extent.bit_length() - 1) if free % extent else extent
                if extent % used > (extent // loss if loss else 0):
                    continue
            tile[loop], thread[loop] = whole, each * packed
            threads, free = threads * used, free // used
            break
        if free == 1:
            break
        vector = 1  # only the innermost loop has vectors
    return _Layout(tile, thread, threads, free > 1)


@cache
def _extents(threads: int, unit: int, vector: int) -> Sizes:
    """The tiles to try: a vector for each thread, then the unit times a falling power of two."""
    most = power_of_two_above(ceil_div(threads, unit))
    plain = tuple(unit * (most >> shift) for shift in range(most.bit_length()))
    return (vector * threads, *plain) if vector > 1 else plain


def _tolerable(last_tile: int, extent: int, loss: int | None) -> bool:
    return not last_tile or (loss is not None and extent - last_tile <= extent // loss)


def _reduction_steps(dispatch: Dispatch, shared: Loops) -> dict[str, int]:
    """Unroll each other loop by a small factor of it. Upstream: getReductionTilingFactor."""
    steps, unrolled = {}, 1
    for loop in reversed([x for x in dispatch.group.root.loops if x not in shared]):
        size = 0 if loop in dispatch.unknown else dispatch.sizes[loop]
        step = next(step for step in _STEPS if size % step == 0)
        steps[loop] = step if unrolled * step <= _MOST_UNROLLED else 1
        unrolled *= steps[loop]
    return steps


def _is_real_matmul(dispatch: Dispatch) -> bool:
    """Upstream: isNonMatvecContraction."""
    nest = dispatch.group.root
    return nest.kind == "contraction" and not any(
        all(map(dispatch.is_unit, side)) for side in (nest.roles.m, nest.roles.n)
    )
