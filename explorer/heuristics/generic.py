"""Any nest with a parallel loop: one wave's threads laid over the outputs, in TileAndFuse."""

from functools import cache, lru_cache
from itertools import repeat
from math import prod
from typing import NamedTuple

from iree_explorer.heuristics.policy import Policy
from iree_explorer.ir.arithmetic import ceil_div, power_of_two_above
from iree_explorer.ir.config import Config, LoweringConfig, Sizes
from iree_explorer.ir.dispatch import Dispatch, Group
from iree_explorer.ir.dtypes import BITS, NOT_SCALARS
from iree_explorer.ir.nest import LINALG, Loops, Nest, Operand
from iree_explorer.ir.trace import SILENT, Rule, Trace, remembered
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
    """The sizes are for each of the loops that are shared out."""

    tile: Sizes
    thread: Sizes
    threads: int
    leaves_threads: bool = False  # some of those that it was offered found no work


class _Outputs(NamedTuple):
    """What the layout of the threads depends on, but for sizes."""

    loops: Loops  # those that are shared out
    others: Loops
    units: Sizes  # each loop's tile is a multiple of its unit
    vector: int  # elements in a full vector, or 1 if the nest won't vectorise
    packed: int  # elements in a byte
    reshapes: bool
    most_threads: int


def outer_reduction(
    dispatch: Dispatch, target: Target, policy: Policy, trace: Trace
) -> Config | None:
    if operand := _reduced_outermost(dispatch.group.root):
        trace(OUTER, operand=operand.name)
        return over_outputs(dispatch, target, policy, trace)
    return None


def _reduced_outermost(nest: Nest) -> Operand | None:
    for operand in nest.inputs if nest.reduced and nest.parallel and nest.kind in LINALG else ():
        if nest.spans(operand) and operand.axes[0] in nest.reduced:
            return operand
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
    nest, outputs = dispatch.group.root, _outputs(dispatch.group)
    if outputs is None:
        return None
    sizes, unknown = dispatch.sizes, dispatch.unknown
    shape = tuple([0 if loop in unknown else sizes[loop] for loop in outputs.loops])
    layout = _layout(trace, shape, *outputs[2:])
    steps = _reduction_steps([0 if loop in unknown else sizes[loop] for loop in outputs.others])
    config = _config(nest, outputs.loops, layout, steps, _is_real_matmul(dispatch))
    if trace is not SILENT:
        tile = config.lowering_configs[0].elements()
        trace(CHOSEN, threads=layout.threads, tile=tile, vector=prod(layout.thread))
    return config


@lru_cache(maxsize=4096)
def _config(nest: Nest, shared: Loops, layout: _Layout, steps: Sizes, promotes: bool) -> Config:
    others = [loop for loop in nest.loops if loop not in shared]
    tiling = LoweringConfig(
        nest,
        workgroup=nest.per_loop(dict(zip(shared, layout.tile))),
        thread=nest.per_loop(dict(zip(shared, layout.thread))),
        reduction=nest.per_loop(dict(zip(others, steps))) if steps else None,
        promote_operands=(0, 1) if promotes else None,
    )
    return Config("TileAndFuse", (layout.threads, 1, 1), LANES, None, (tiling,))


@lru_cache(maxsize=4096)
def _outputs(group: Group) -> _Outputs | None:
    nest, loops = group.root, _shared_loops(group)
    if not loops or not (nest.kind in LINALG or nest.kind in ("relayout", "pack")):
        return None
    units = dict(zip(nest.loops, group.tile_multiples or repeat(1)))
    return _Outputs(
        loops,
        tuple([loop for loop in nest.loops if loop not in loops]),
        tuple([units[loop] for loop in loops]),
        *_granularity(nest),
        group.reshapes,
        max(LANES, min(4 * LANES, prod(units.values()))),
    )


def _shared_loops(group: Group) -> Loops:
    """A fused input that is stored too must be cut along every loop that is shared out.

    Upstream: getSupportedPartitionableLoops.
    """
    makers = group.makers
    storing = [makers[name] for name in group.also_stored if makers[name].kind in LINALG]
    fed = [x for x in group.root.inputs if makers.get(x.name) in storing]
    return tuple(loop for loop in group.root.parallel if all(loop in x.axes for x in fed))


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


@remembered
def _layout(
    trace: Trace,
    shape: Sizes,
    units: Sizes,
    vector: int,
    packed: int,
    reshapes: bool,
    most_threads: int,
) -> _Layout:
    """`shape` has 0 for an unknown size."""
    if not any(shape) and max(units) == 1:
        return _Layout((*units[:-1], LANES), units, LANES)
    layout = _lay_out(shape, units, vector, packed, reshapes, LANES, 0)
    if layout.leaves_threads:
        for loss in (32, 16, 8, 4, 2, 1):
            layout = _lay_out(shape, units, 1, packed, reshapes, most_threads, loss)
            if not layout.leaves_threads:
                break
        trace(IDLE, loss=loss)
    return layout


def _lay_out(
    shape: Sizes, units: Sizes, vector: int, packed: int, reshapes: bool, free: int, loss: int
) -> _Layout:
    """Give each loop, innermost first, the most of the `free` threads that it can use.

    With a `loss`, up to 1/loss of a tile may overhang.
    """
    tile, thread, threads, lone = list(units), [1] * len(units), 1, len(units) == 1
    for place in range(len(shape) - 1, -1, -1):
        if not (size := shape[place]):
            continue
        unit = units[place]
        while vector > 4 and vector * free > size:
            vector //= 2
        vector = 1 if vector * free % unit else vector
        for extent in _extents(free, unit, vector):
            whole, slack = extent * packed, loss and extent // loss
            if (last := size % whole) and not (loss and extent - last <= slack):
                continue
            # A lone loop takes more than a wave's worth only if that leaves it three workgroups.
            if lone and extent > LANES and size <= 2 * whole:
                continue
            if vector > 1 and extent % vector == 0 and not reshapes:
                each = 1 if lone and extent <= LANES else vector
                used = extent // each
            else:
                each = 1
                used = min(free, 1 << extent.bit_length() - 1) if free % extent else extent
                if extent % used > slack:
                    continue
            tile[place], thread[place] = whole, each * packed
            threads, free = threads * used, free // used
            break
        if free == 1:
            break
        vector = 1  # only the innermost loop has vectors
    return _Layout(tuple(tile), tuple(thread), threads, free > 1)


@cache
def _extents(threads: int, unit: int, vector: int) -> Sizes:
    """The tiles to try: a vector for each thread, then the unit times a falling power of two."""
    most = power_of_two_above(ceil_div(threads, unit))
    plain = tuple(unit * (most >> shift) for shift in range(most.bit_length()))
    return (vector * threads, *plain) if vector > 1 else plain


def _reduction_steps(sizes: list[int]) -> Sizes:
    """Unroll each other loop by a small factor of it. Upstream: getReductionTilingFactor."""
    steps: Sizes = ()
    unrolled = 1
    for size in reversed(sizes):
        for step in _STEPS:
            if size % step == 0:
                break
        step = step if unrolled * step <= _MOST_UNROLLED else 1
        steps, unrolled = (step, *steps), unrolled * step
    return steps


def _is_real_matmul(dispatch: Dispatch) -> bool:
    """Upstream: isNonMatvecContraction."""
    nest = dispatch.group.root
    return nest.kind == "contraction" and not any(
        all(map(dispatch.is_unit, side)) for side in (nest.roles.m, nest.roles.n)
    )
