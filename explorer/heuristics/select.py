"""The strategies in IREE's order: the first that accepts a dispatch configures it."""

from iree_explorer.heuristics import (
    attention_lanes,
    attention_mma,
    data_tiled,
    default,
    distributed_mma,
    generic,
    given,
    igemm,
    mma,
    reduction,
    rows,
    scatter,
    simt,
    transforms,
    transpose,
    ukernels,
)
from iree_explorer.heuristics.policy import Policy
from iree_explorer.heuristics.steps import HOOKS
from iree_explorer.ir.config import Config
from iree_explorer.ir.dispatch import Dispatch
from iree_explorer.ir.errors import CompilerFault, Failure
from iree_explorer.ir.trace import SILENT, Trace
from iree_explorer.targets.known import Target

# Upstream: setRootConfig.
DEFAULT_POLICY = Policy(
    hook_points=HOOKS,
    strategies={
        "given": given.as_dictated,
        "tensor-ukernel": ukernels.tensor_ukernel,
        "scalar": default.scalar,
        "data-tiled": data_tiled.matmul,
        "mma": mma.matmul,
        "implicit-gemm": igemm.convolution,
        "distributed-mma": distributed_mma.matmul_or_convolution,
        "attention-mma": attention_mma.on_matrix_instructions,
        "attention-lanes": attention_lanes.across_lanes,
        "simt": simt.contraction,
        "outer-reduction": generic.outer_reduction,
        "reduction": reduction.across_lanes,
        "transpose": transpose.through_lds,
        "argmax-ukernel": ukernels.argmax,
        "generic": generic.over_outputs,
        "argmax-lanes": reduction.argmax_across_lanes,
        "argmax": rows.argmax,
        "sort": rows.sort,
        "scatter": scatter.over_updates,
        "fft": transforms.fft,
        "winograd": transforms.winograd,
        "default": default.default,
    },
)


def select(
    dispatch: Dispatch, target: Target, policy: Policy, trace: Trace = SILENT
) -> tuple[str, Config]:
    """The name of the strategy that decided, and its config."""
    for name, strategy in policy.active[dispatch.group.root.kind]:
        if config := strategy(dispatch, target, policy, trace):
            return name, config
    raise CompilerFault(Failure("error", "no strategy accepts the dispatch.", ""))
