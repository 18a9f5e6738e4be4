"""Transposes through LDS, so that both the loads and the stores are contiguous."""

from iree_explorer.heuristics.policy import Policy, for_kinds
from iree_explorer.ir.config import Config, LoweringConfig, PipelineOptions
from iree_explorer.ir.dispatch import Dispatch
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.targets.known import LANES, Target

RAGGED = Rule(
    "transpose.ragged",
    "setTransposeConfig",
    "rejected",
    "No transpose through LDS: the innermost sizes, {a} and {b}, aren't both multiples of 32.",
)
CHOSEN = Rule(
    "transpose.chosen",
    "setTransposeConfig",
    "chosen",
    "TileAndFuse, transposing {operands} through LDS in tiles of 32x32.",
)

_SIDE = 32


@for_kinds("generic")
def through_lds(dispatch: Dispatch, target: Target, policy: Policy, trace: Trace) -> Config | None:
    nest = dispatch.group.root
    if nest.reduced or len(nest.loops) not in (2, 3):
        return None
    if not (dispatch.knows(nest.loops) and all(operand.regular for operand in nest.inputs)):
        return None
    last = nest.loops[-1]
    operands = nest.inputs if nest.more_outputs else nest.operands
    across = {i: x for i, x in enumerate(operands) if nest.spans(x) and x.axes[-1] != last}
    innermost = {operand.axes[-1] for operand in across.values()}
    if len(innermost) != 1:
        return None
    [other] = innermost
    if dispatch.sizes[last] % _SIDE or dispatch.sizes[other] % _SIDE:
        trace(RAGGED, a=dispatch.sizes[last], b=dispatch.sizes[other])
        return None
    tiling = LoweringConfig(
        nest,
        workgroup=nest.per_loop({last: _SIDE, other: _SIDE}, 1),
        thread=nest.per_loop({last: 4}, 1),
        promote_operands=tuple(across),
    )
    trace(CHOSEN, operands=[operand.name for operand in across.values()])
    return Config("TileAndFuse", (8, _SIDE, 1), LANES, PipelineOptions(policy.stages(0)), (tiling,))
