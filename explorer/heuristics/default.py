"""The first and the last resort: scalar kernels, and the rule for whatever is left."""

from iree_explorer.heuristics.policy import Policy
from iree_explorer.ir.config import Config, Tiling
from iree_explorer.ir.nest import Dispatch
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.targets.known import Target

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


def scalar(dispatch: Dispatch, target: Target, policy: Policy, trace: Trace) -> Config | None:
    for loop in dispatch.group.root.loops:
        if dispatch.sizes[loop] > 1:
            return None
    trace(SCALAR)
    return Config("BaseLowering", (1, 1, 1), None)


def default(dispatch: Dispatch, target: Target, policy: Policy, trace: Trace) -> Config | None:
    nest = dispatch.group.root
    if nest.parallel:
        return None
    trace(SERIAL)
    return Config("Distribute", (1, 1, 1), None, None, (Tiling(nest, tile_sizes=()),))
