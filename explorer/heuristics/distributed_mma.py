"""The older way onto matrix instructions, in VectorDistribute, which never pads.

It gets what TileAndFuse declines: contractions fused side by side, two kinds of f8, an accumulator
that is narrower than the instruction's, and everything when a flag turns TileAndFuse off.
"""

from iree_explorer.heuristics.fit import fit, flaw
from iree_explorer.heuristics.gemm import Gemm, Schedule
from iree_explorer.heuristics.intrinsic_choice import best_intrinsic, dividing
from iree_explorer.heuristics.policy import Policy, for_kinds
from iree_explorer.heuristics.spread import first_schedule
from iree_explorer.ir.config import Basis, Config, Copy, LoweringConfig, PipelineOptions
from iree_explorer.ir.dispatch import Dispatch
from iree_explorer.ir.dtypes import BITS, accumulator, is_integer
from iree_explorer.ir.hooks import Hooks
from iree_explorer.ir.nest import Loops, Nest
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.targets.known import LANES, Target

CHOSEN = Rule(
    "distributed-mma.chosen",
    "setMatmulVectorDistributionConfig",
    "chosen",
    "VectorDistribute with {intrinsic} on a tile of {tile}; waves: {waves}.",
)
SIDE_BY_SIDE = Rule(
    "distributed-mma.side-by-side",
    "setMatmulVectorDistributionConfig",
    "noted",
    "{products} contractions share the kernel, so the seed of {before} instructions per wave"
    " becomes {after} for each.",
)

_SMALL_OUTPUT = 512 * 512


@for_kinds("contraction", "horizontal", "convolution")
def matmul_or_convolution(
    dispatch: Dispatch, target: Target, policy: Policy, trace: Trace
) -> Config | None:
    nest = dispatch.group.root
    loops = _tiled_loops(nest)
    if not loops or not dispatch.knows(loops):
        return None
    m, n, k = (dispatch.sizes[loop] for loop in loops)

    lhs, rhs, *_ = nest.inputs
    products = len(nest.inputs) - 1
    gemm = Gemm((m,), (n,), (k,), (), lhs.dtype)
    is_matmul = nest.kind != "convolution"
    given, wanted = nest.output.dtype, accumulator(lhs.dtype)
    upcast = not is_integer(given) and not is_integer(wanted) and BITS[given] < BITS[wanted]
    if not (given == wanted or upcast):
        return None
    if upcast and is_matmul:  # only on this second try is IREE told the layouts
        transposed = lhs.axes[-1] != loops[2], rhs.axes[-1] != loops[1]
        gemm = Gemm((m,), (n,), (k,), (), lhs.dtype, *transposed)
    tiles, k_tiles = (8, 2) if not is_matmul else (4, 8) if m * n <= _SMALL_OUTPUT else (8, 4)
    if products > 1:
        trace(SIDE_BY_SIDE, products=products, before=tiles, after=tiles // products)
    schedule = _schedule(
        gemm, rhs.dtype, products, (tiles // products, k_tiles), target, policy.hooks, trace
    )
    if schedule is None:
        return None

    tile_m, tile_n, tile_k = schedule.tile()
    waves = dict(zip(loops, schedule.m_waves + schedule.n_waves))
    workgroup = dict.fromkeys(nest.parallel, 1) | dict(zip(loops, (tile_m, tile_n)))
    tiling = LoweringConfig(
        nest,
        workgroup=nest.per_loop(workgroup),
        reduction=nest.per_loop(dict.fromkeys(nest.reduced, 1) | {loops[2]: tile_k}),
        intrinsic=schedule.intrinsic,
        promote_operands=tuple(range(len(nest.inputs))),
        promotion_types=(Copy(),) * len(nest.inputs) if is_matmul else None,
        subgroup_basis=Basis(nest.per_loop(waves, 1), tuple(range(len(nest.loops)))),
    )
    trace(CHOSEN, intrinsic=schedule.intrinsic, tile=tiling.elements(), waves=schedule.waves)
    options = PipelineOptions(policy.stages(0))
    return Config("VectorDistribute", (LANES * schedule.waves, 1, 1), LANES, options, (tiling,))


def _tiled_loops(nest: Nest) -> Loops:
    """The one M, N and K loop that get instructions; the others get tiles of 1.

    Upstream, for convolutions: setConvolutionVectorDistributionConfig.
    """
    batch, m, n, k = nest.roles
    if nest.kind == "convolution":
        windows = nest.inputs[0].windows
        m = (windows[-1].position,)
        channels_last = n and nest.loops.index(m[0]) < nest.loops.index(n[-1])
        if batch or not channels_last or not all(window.dense for window in windows):
            return ()
    return (m[-1], n[-1], k[-1]) if m and n and k else ()


def _schedule(
    gemm: Gemm,
    rhs_dtype: str,
    products: int,
    seeds: tuple[int, int],
    target: Target,
    hooks: Hooks,
    trace: Trace,
) -> Schedule | None:
    """`seeds` are the instructions that a wave should have over M and N, and over K."""
    plain = (x for x in target.arch.all_intrinsics if not x.virtual and x.batch == 1)
    typed = [x for x in plain if (x.dtype, x.other_dtype or x.dtype) == (gemm.dtype, rhs_dtype)]
    candidates = dividing(tuple(typed), *gemm.m, *gemm.n, *gemm.k)
    if not candidates:
        return None

    def lds_bytes(schedule: Schedule) -> int:
        m, n, k = schedule.tile()
        return (m + products * n) * k * BITS[gemm.dtype] // 8

    units = target.chip.compute_units if target.chip else None
    gemm = gemm._replace(arch=target.arch.name, compute_units=units)
    intrinsic = hooks[best_intrinsic](gemm, "medium", candidates, trace)
    return fit(
        hooks[first_schedule](gemm, intrinsic, 4, *seeds, trace, hooks),
        lambda schedule: flaw(gemm, schedule, aligned=True),
        lds_bytes,
        target.arch.lds_bytes,
        trace,
    )
