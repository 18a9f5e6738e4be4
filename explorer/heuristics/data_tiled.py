"""Contractions whose operands data tiling has packed: the layout has already fixed the tile."""

from math import prod

from iree_explorer.heuristics.gemm import Schedule
from iree_explorer.heuristics.mma_config import lowering_config_of
from iree_explorer.heuristics.policy import Policy, for_kinds
from iree_explorer.ir import attributes
from iree_explorer.ir.config import Config, LoweringConfig, PipelineOptions
from iree_explorer.ir.dispatch import Dispatch
from iree_explorer.ir.errors import CompilerFault, Failure
from iree_explorer.ir.nest import Nest, TileLayout
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.targets.known import LANES, Arch, Target

CHOSEN = Rule(
    "data-tiled.chosen",
    "setDataTiledMmaInnerTiledLoweringConfig",
    "chosen",
    "TileAndFuse on packed operands: a workgroup takes one packed tile of {tile}, with"
    " {intrinsic}; waves: {waves}.",
)
UKERNEL = Rule(
    "data-tiled.ukernel",
    "selectUKernel",
    "noted",
    "The ukernel {name} runs the whole reduction.",
)

_UKERNEL_INTRINSIC = "MFMA_I32_16x16x32_I8"


@for_kinds("data_tiled")
def matmul(dispatch: Dispatch, target: Target, policy: Policy, trace: Trace) -> Config | None:
    nest = dispatch.group.root
    if not (layout := nest.layout):
        return None
    ukernel = None
    built = layout.intrinsic == _UKERNEL_INTRINSIC and target.arch.name == "gfx942"
    if built and "multi_mma" in policy.ukernels:
        ukernel = f"iree_uk_amdgpu_multi_mma_{layout.intrinsic.lower()}"
        trace(UKERNEL, name=ukernel)
    in_tiles = LoweringConfig(
        nest,
        workgroup=nest.per_loop(dict.fromkeys(nest.parallel, 1)),
        reduction=nest.per_loop(dict.fromkeys(nest.reduced, 0 if ukernel else 1)),
        promote_operands=None if ukernel else (0, 1),
    )
    tiling, waves = in_elements(nest, layout, in_tiles, target.arch), prod(layout.subgroups)
    trace(CHOSEN, tile=tiling.elements(), intrinsic=tiling.intrinsic, waves=waves)
    options = PipelineOptions(policy.stages(0), pads_lds_rows=False)
    return Config("TileAndFuse", (LANES * waves, 1, 1), LANES, options, (tiling,), ukernel=ukernel)


def in_elements(
    nest: Nest, layout: TileLayout, written: LoweringConfig, arch: Arch
) -> LoweringConfig:
    """A config that prints as `written`, with the fields of a plain matmul's of the same tile."""
    intrinsic = arch.intrinsic_named(layout.intrinsic, nest.inputs[0].dtype)
    if intrinsic is None:
        cause = f"its operands are packed for {layout.intrinsic}, which {arch.name} lacks."
        raise CompilerFault(Failure("error", cause, "Import it for this target."))
    (m, n, k), (m_waves, n_waves, k_waves) = layout.intrinsics, layout.subgroups
    steps = (k * k_waves, 1)[: len(intrinsic.k_shape)]
    schedule = Schedule(intrinsic, (m,), (n,), steps, (m_waves,), (n_waves,))
    outer = nest.roles.m[:-1] + nest.roles.n[:-1]
    tiling = lowering_config_of(nest, schedule, 1, False, outer)
    return tiling._replace(
        reordering=written.reordering, written=attributes.lowering_config(written)
    )
