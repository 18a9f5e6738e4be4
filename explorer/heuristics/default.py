"""The first and the last resort: scalar kernels, and the rule for whatever is left."""

from math import prod

from iree_explorer.heuristics.policy import Policy
from iree_explorer.ir.config import Config, LoweringConfig
from iree_explorer.ir.dispatch import Dispatch
from iree_explorer.ir.trace import SILENT, Rule, Trace
from iree_explorer.targets.known import LANES, Target

SCALAR = Rule(
    "default.scalar",
    "initGPULaunchConfig",
    "chosen",
    "BaseLowering: every tensor has one element, so one thread does the work.",
)
SERIAL = Rule(
    "default.serial",
    "setRootDefaultConfig",
    "chosen",
    "Distribute with one thread: there is no parallel loop to share out.",
)
SPREAD = Rule(
    "default.small-inner-sizes",
    "setRootDefaultConfig",
    "noted",
    "The innermost size, {size}, is too small for {count} threads with vectors, so they spread"
    " outward as {threads}.",
)
CHOSEN = Rule(
    "default.chosen",
    "setRootDefaultConfig",
    "chosen",
    "{pipeline}, the rule for whatever is left: {threads} threads on a tile of {tile}.",
)


def scalar(dispatch: Dispatch, target: Target, policy: Policy, trace: Trace) -> Config | None:
    formed = dispatch.group.scalar
    if not (_forms_as_scalar(dispatch) if formed is None else formed):
        return None
    trace(SCALAR)
    return Config("BaseLowering", (1, 1, 1), None)


def _forms_as_scalar(dispatch: Dispatch) -> bool:
    root = dispatch.group.root
    for loop in root.loops:
        if not dispatch.is_unit(loop):
            return False
    if root.kind in ("scan", "argmax", "copy"):
        return False
    return all(operand.regular for operand in root.inputs)  # else it picks from a larger tensor


def default(
    dispatch: Dispatch,
    target: Target,
    policy: Policy,
    trace: Trace,
    *,
    spreads: bool = True,
    lanes: int = LANES,
) -> Config | None:
    """A loop's tile is 0 where it isn't shared out among workgroups.

    It `spreads` threads over outer loops when the innermost is short. CUDA has 32 `lanes`.
    """
    nest = dispatch.group.root
    elementwise = nest.kind in ("copy", "generic")
    shared = [loop for loop in nest.parallel if not (elementwise and dispatch.is_unit(loop))]
    if not shared or (nest.kind == "scatter" and nest.sequential):
        trace(SERIAL)
        return Config("Distribute", (1, 1, 1), None, None, (LoweringConfig(nest, tile_sizes=()),))

    threads, whole, vector = [2 * lanes], 0, 1
    if elementwise and dispatch.knows(nest.output.axes):
        shape = [dispatch.sizes[loop] for loop in nest.output.axes]
        vector = 2 if shape[-1] % (8 * lanes) == 4 * lanes else 4
        if prod(shape) < 64 * lanes * vector:
            vector = 1
        elif spreads and shape[-1] < 2 * lanes * vector:
            (threads, whole), vector = _over_small_sizes(shape, 2 * lanes, trace), 1
    vectorizes = nest.kind == "generic" and all(operand.regular for operand in nest.operands)
    pipeline, vector = ("Vectorize", vector) if vectorizes else ("Distribute", 1)

    tile = dict.fromkeys(shared, 1)
    for loop, extent in zip(reversed(shared), [0] * whole + (threads + [1] * 3)[whole:3][:1]):
        tile[loop] = extent * vector
    tiling = LoweringConfig(
        nest, tile_sizes=nest.per_loop(tile)[: nest.loops.index(shared[-1]) + 1]
    )
    x, y, z, *_ = *threads, 1, 1
    if trace is not SILENT:
        extents = [x or dispatch.sizes[loop] for loop, x in zip(nest.loops, tiling.elements())]
        trace(CHOSEN, pipeline=pipeline, threads=(x, y, z), tile=extents)
    return Config(pipeline, (x, y, z), lanes, None, (tiling,))


def _over_small_sizes(shape: list[int], count: int, trace: Trace) -> tuple[list[int], int]:
    """Threads along x, y and z, and how many inner axes they cover whole."""
    threads: list[int] = []
    free, whole = count, 0
    for size in reversed(shape):
        if size > 1 and free > 1 and len(threads) < 3:
            threads.append(min(size, free))
            whole += size < free
            free //= size
    trace(SPREAD, size=shape[-1], count=count, threads=threads)
    return threads, whole
