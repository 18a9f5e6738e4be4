"""The config of each nest in a reduction across lanes."""

from collections.abc import Mapping
from math import gcd

from iree_explorer.ir.config import Basis, LoweringConfig
from iree_explorer.ir.dispatch import Group
from iree_explorer.ir.nest import Nest
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.targets.known import LANES

NARROWED = Rule(
    "reduction.narrowed",
    "getVectorDistributeReductionConfig",
    "noted",
    "In {nest}, {loop} has size {size}, which narrows the thread tile from {before} to {after}.",
)


def needs_config(nest: Nest, group: Group) -> bool:
    """A nest can do without if the workgroup tile or a consumer settles all its loops.

    Upstream: populateConfigInfo.
    """
    used = [x for x in (nest.output, *nest.more_outputs) if x.name in group.used]
    settled = group.root.parallel + tuple(loop for x in used for loop in x.axes)
    return any(loop not in settled for loop in nest.loops)


def lane_tiling(
    nest: Nest,
    shared: Mapping[str, int],
    sizes: Mapping[str, int],
    threads: int,
    vector: int,
    trace: Trace,
) -> LoweringConfig:
    """Lanes and waves go on the innermost loop that the workgroups don't share out."""
    own = nest.reduced or tuple(loop for loop in nest.loops if loop not in shared)
    loop, size = own[-1], sizes[own[-1]]
    narrow = gcd(vector, size)
    if narrow != vector:
        trace(NARROWED, nest=nest.name, loop=loop, size=size, before=vector, after=narrow)
    step = gcd(threads * narrow, size)
    lanes = gcd(LANES, step // narrow)
    steps = nest.per_loop(dict.fromkeys(own, 1) | {loop: step})
    order = tuple(range(len(nest.loops)))
    return LoweringConfig(
        nest,
        thread=nest.per_loop(dict.fromkeys(nest.reduced, 1) | {loop: narrow}),
        partial_reduction=steps if nest.reduced else None,
        serial=None if nest.reduced else steps,
        lane_basis=Basis(nest.per_loop({loop: lanes}, 1), order),
        subgroup_basis=Basis(nest.per_loop({loop: step // (lanes * narrow)}, 1), order),
    )
