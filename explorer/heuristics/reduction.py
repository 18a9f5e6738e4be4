"""Reductions across the lanes of a workgroup, in the VectorDistribute pipeline."""

from collections.abc import Mapping
from functools import lru_cache
from math import gcd, prod
from typing import Literal

from iree_explorer.heuristics.policy import Policy, ReductionSeeds, for_kinds
from iree_explorer.heuristics.reduction_tiling import lane_tiling, needs_config
from iree_explorer.ir.config import Config, PipelineOptions
from iree_explorer.ir.dispatch import Dispatch, Group
from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.nest import Nest, Operand
from iree_explorer.ir.trace import SILENT, Rule, Trace
from iree_explorer.targets.known import LANES, LOAD_BITS, MAX_THREADS, SIMDS, Target

UNSUITED = Rule(
    "reduction.unsuited",
    "checkDispatchForVectorDistribution",
    "rejected",
    "No reduction across lanes: {why}.",
)
RAGGED = Rule(
    "reduction.ragged",
    "setReductionConfig",
    "rejected",
    "No reduction across lanes: its length, {length}, is not a multiple of 64.",
)
VECTOR = Rule(
    "reduction.vector",
    "setReductionConfig",
    "noted",
    "A thread loads {vector} elements at once, of the {widest} that fit 128 bits: the most that"
    " shares {length} out among whole waves.",
)
ONE_WAVE = Rule(
    "reduction.one-wave",
    "setReductionConfig",
    "noted",
    "{rows} outputs are more than the {simds} SIMDs that IREE counts on, so a workgroup is one"
    " wave.",
)
FEWER_THREADS = Rule(
    "reduction.fewer-threads",
    "setReductionConfig",
    "noted",
    "There are over {rows} outputs and a thread would make under {loads} loads, so {before}"
    " threads become {after}.",
)
ROWS = Rule(
    "reduction.rows",
    "getVectorDistributeReductionConfig",
    "noted",
    "A workgroup takes {rows} of {loop}: the largest power of two that divides {size} and is"
    " under a quarter of its {threads} threads.",
)
MISFIT = Rule(
    "reduction.misfit",
    "getVectorDistributeReductionConfig",
    "rejected",
    "No reduction across lanes: in {nest}, {loop} has size {size}, which the root's thread tile of"
    " {vector} doesn't divide.",
)
SHRUNK = Rule(
    "reduction.shrunk",
    "setReductionConfig",
    "noted",
    "In {nest}, {loop} has size {size}, which shrinks every op's thread tile from {before} to"
    " {after}.",
)
CHOSEN = Rule(
    "reduction.chosen",
    "setReductionConfig",
    "chosen",
    "VectorDistribute: {threads} threads share each reduction, on a tile of {tile}.",
)

# What is done when the root's thread tile doesn't divide another op's innermost loop.
Narrowing = Literal["each", "together", "never"]

_UNITS_WITHOUT_CHIP = 512
_LENGTH_IF_DYNAMIC = 2**31


def across_lanes(
    dispatch: Dispatch, target: Target, policy: Policy, trace: Trace, narrowing: Narrowing = "each"
) -> Config | None:
    root = dispatch.group.root
    suits = root.reduced and root.kind in ("generic", "contraction", "scaled", "softmax")
    return _configure(dispatch, target, policy, trace, narrowing) if suits else None


@for_kinds("argmax")
def argmax_across_lanes(
    dispatch: Dispatch, target: Target, policy: Policy, trace: Trace
) -> Config | None:
    """The same rule, which no flag turns off for an argmax, and which a split one never gets."""
    suits = not dispatch.group.root.partial
    return _configure(dispatch, target, policy, trace, "each") if suits else None


def _configure(
    dispatch: Dispatch, target: Target, policy: Policy, trace: Trace, narrowing: Narrowing
) -> Config | None:
    group, sizes = dispatch.group, dispatch.sizes
    root = group.root
    if obstacle := _obstacle(group):
        trace(UNSUITED, why=obstacle)
        return None
    if dispatch.unknown:
        sizes = sizes.changed(dict.fromkeys(dispatch.unknown, _LENGTH_IF_DYNAMIC))
    length, known = sizes[root.reduced[-1]], dispatch.knows(root.reduced)
    if length % LANES:
        length = prod([sizes[loop] for loop in root.reduced]) if known else _LENGTH_IF_DYNAMIC
    if length % LANES:
        trace(RAGGED, length=length)
        return None

    widest = LOAD_BITS // _largest_operand_bits(dispatch)
    vector = gcd(widest, length // LANES) if known else widest
    trace(VECTOR, vector=vector, widest=widest, length=length)
    for nest in () if narrowing == "each" else group.nests:
        loop = (None, *(nest.reduced or nest.loops))[-1]
        if loop is None or (size := sizes[loop]) % vector == 0:
            continue
        if narrowing == "together":
            after = gcd(vector, size)
            trace(SHRUNK, nest=nest.name, loop=loop, size=size, before=vector, after=after)
            vector = after
        elif needs_config(nest, group):
            trace(MISFIT, nest=nest.name, loop=loop, size=size, vector=vector)
            return None
    # An unknown number of outputs counts as few.
    rows = prod([sizes[x] for x in root.parallel]) if dispatch.knows(root.parallel) else 0
    threads = policy.hooks[threads_for](length // vector, rows, trace, target, policy.reduction)

    shared = dict.fromkeys(root.parallel, 1)
    if root.kind == "contraction" and dispatch.knows(root.loops):
        _share_rows(shared, sizes, threads, trace)
    lowering_configs = [
        lane_tiling(x, shared, sizes, threads, vector, trace) for x in _tiled(group)
    ]
    lowering_configs[0] = lowering_configs[0]._replace(workgroup=root.per_loop(shared))
    if trace is not SILENT:
        trace(CHOSEN, threads=threads, tile=lowering_configs[0].elements())
    return Config(
        "VectorDistribute", (threads, 1, 1), LANES, PipelineOptions(), tuple(lowering_configs)
    )


@lru_cache(maxsize=4096)
def _tiled(group: Group) -> list[Nest]:
    """The nests that get a config, the root first."""
    others = [nest for nest in group.nests if nest is not group.root]
    return [nest for nest in (group.root, *others) if needs_config(nest, group)]


@lru_cache(maxsize=4096)
def _obstacle(group: Group) -> str | None:
    """Upstream: checkDispatchForVectorDistribution."""
    if group.returns:
        return "the function returns its result, and stores none"
    for nest in group.nests:
        if nest.kind == "convolution":
            return "a convolution is fused with it"
        if nest.reduced and not nest.one_combiner:
            return f"{nest.name} doesn't combine into one result by one operation"
        for operand in nest.inputs:
            maker = group.makers.get(operand.name)
            if maker and maker.reduced and any(loop in nest.reduced for loop in operand.axes):
                return f"{nest.name} reduces the result of another reduction"
    return None


def _largest_operand_bits(dispatch: Dispatch) -> int:
    """More dynamic axes count as larger, and a widened operand as it was. Upstream: getBitWidth."""

    def size(operand: Operand) -> tuple[int, int, int]:
        if (maker := dispatch.group.makers.get(operand.name)) and maker.widens:
            operand = maker.inputs[0]
        static = dispatch.known_sizes(operand.axes)
        return len(operand.axes) - len(static), prod(static), BITS[operand.dtype]

    return max(map(size, dispatch.group.root.operands))[2]


def threads_for(
    loads: int, rows: int, /, trace: Trace, target: Target, seeds: ReductionSeeds
) -> int:
    simds = SIMDS * (target.chip.compute_units if target.chip else _UNITS_WITHOUT_CHIP)
    if rows > simds:
        trace(ONE_WAVE, rows=rows, simds=simds)
        return LANES
    before = threads = loads if loads <= MAX_THREADS else gcd(loads, MAX_THREADS)
    while rows > seeds.rows and threads % (2 * LANES) == 0 and loads // threads < seeds.loads:
        threads //= 2
        rows //= 2
    if threads != before:
        trace(FEWER_THREADS, rows=seeds.rows, loads=seeds.loads, before=before, after=threads)
    return threads


def _share_rows(
    shared: dict[str, int], sizes: Mapping[str, int], threads: int, trace: Trace
) -> None:
    """A matrix-vector product reuses its vector over several rows of its first real loop."""
    loop = next((loop for loop in shared if sizes[loop] > 1), None)
    if loop is not None:
        ceiling = 1 << (threads // 4 - 1).bit_length() - 1
        shared[loop] = gcd(sizes[loop], ceiling)
        trace(ROWS, rows=shared[loop], loop=loop, size=sizes[loop], threads=threads)
