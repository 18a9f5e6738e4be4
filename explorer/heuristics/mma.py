"""Contractions on matrix intrinsics, in the TileAndFuse pipeline."""

from math import prod
from typing import NamedTuple

from iree_explorer.heuristics import dma
from iree_explorer.heuristics.gemm import Gemm, Schedule
from iree_explorer.heuristics.intrinsic_choice import Intrinsics
from iree_explorer.heuristics.policy import Policy
from iree_explorer.heuristics.search import Search, lds_bytes
from iree_explorer.ir.arithmetic import ceil_div, round_up
from iree_explorer.ir.config import Config, Copy, LoweringConfig, PipelineOptions, Sizes
from iree_explorer.ir.nest import Dispatch, Loops, Nest
from iree_explorer.ir.trace import SILENT, Rule, Trace, remembered
from iree_explorer.targets.known import LANES, Target

STAGES = 2
_KINDS = {"contraction": "gemm", "scaled": "scaled"}
_UPSTREAM = "getMatmulOrIGEMMLoweringConfigAndWorkgroupSize"
NOT_A_MATMUL = Rule(
    "mma.no-role", _UPSTREAM, "rejected", "No MFMA: the contraction has no {role} loop."
)
DYNAMIC = Rule(
    "mma.dynamic", _UPSTREAM, "rejected", "No MFMA: the size of {loop} is unknown when compiling."
)
NO_INSTRUCTION = Rule(
    "mma.no-instruction",
    "canTargetIntrinsic",
    "rejected",
    "No MFMA: {arch} has no such intrinsic for {dtype}.",
)
OTHER_TYPES = Rule(
    "mma.other-types",
    "canTargetIntrinsic",
    "rejected",
    "No MFMA in TileAndFuse: A, B and the result are {types}, but the intrinsic multiplies two"
    " {dtype} into {accumulator}.",
)
ROUNDED = Rule(
    "mma.round-up",
    _UPSTREAM,
    "noted",
    "The tile is chosen for M={m} and N={n}: sizes over 128 are rounded up to a multiple of 128,"
    " and those over 32 to a multiple of 32.",
)
NO_PADDING = Rule(
    "mma.no-padding",
    _UPSTREAM,
    "rejected",
    "No MFMA: operands can't be padded while the size of {loop} is unknown.",
)
SPARSE = Rule(
    "mma.sparse-step",
    _UPSTREAM,
    "noted",
    "With the sparse intrinsic, IREE doubles the K step to {k} elements.",
)
CHOSEN = Rule(
    "mma.chosen",
    "setMatmulLoweringConfig",
    "chosen",
    "TileAndFuse with {intrinsic} on a tile of {tile}{padded}. Waves per workgroup: {waves}.",
)


def matmul(dispatch: Dispatch, target: Target, policy: Policy, trace: Trace) -> Config | None:
    nest = dispatch.group.root
    kind = _KINDS.get(nest.kind)
    return configure(nest, kind, dispatch, target, policy, trace) if kind else None


def configure(
    nest: Nest, kind: str, dispatch: Dispatch, target: Target, policy: Policy, trace: Trace
) -> Config | None:
    """`nest` is the dispatch's root, or the product that a convolution amounts to."""
    gemm = _gemm(nest, kind, dispatch, target, trace)
    if gemm is None:
        return None
    arch = target.arch
    intrinsics = (arch.scaled_intrinsics if kind == "scaled" else arch.intrinsics).get(gemm.dtype)
    if not intrinsics:
        trace(NO_INSTRUCTION, arch=arch.name, dtype=gemm.dtype)
        return None
    types = gemm.dtype, nest.inputs[1].dtype, nest.output.dtype
    if types != (gemm.dtype, gemm.dtype, intrinsics[0].accumulator):
        trace(OTHER_TYPES, types=types, dtype=gemm.dtype, accumulator=intrinsics[0].accumulator)
        return None
    unknown = dispatch.unknown and tuple([x for x in dispatch.unknown if x in nest.loops])
    hooks, rounded = policy.hooks, False
    if not unknown:
        m, n = hooks[rounded_sizes](gemm, trace)
        if rounded := (m, n) != gemm[:2]:
            gemm = Gemm(m, n, *gemm[2:])

    found = _searched(trace, nest, gemm, intrinsics, rounded, unknown, target, policy)
    if found is None:
        return None
    schedule, tiling, lds = found
    use_dma = (
        lds is not None
        and dma.fits_scales(schedule, trace)
        and not hooks[dma.costs_occupancy](
            gemm, *lds, _workgroups(tiling, dispatch), trace, arch.lds_bytes
        )
    )
    a, b = hooks[dma.swizzles](gemm, schedule, use_dma, trace)
    if use_dma or a or b:
        scales = (Copy(use_dma),) * (len(nest.inputs) - 2)
        tiling = tiling._replace(promotion_types=(Copy(use_dma, a), Copy(use_dma, b), *scales))
    note, waves = ", to which the operands are padded" if tiling.padding else "", schedule.waves
    trace(CHOSEN, intrinsic=schedule.intrinsic, waves=waves, tile=tiling.elements(), padded=note)
    pads_rows = not use_dma and kind != "scaled"
    options = PipelineOptions(policy.stages(STAGES), pads_rows, kind == "convolution")
    return Config("TileAndFuse", (LANES * waves, 1, 1), LANES, options, (tiling,))


class _Found(NamedTuple):
    schedule: Schedule
    tiling: LoweringConfig
    lds_bytes: tuple[int, int] | None  # with DMA and without, if DMA suits


@remembered
def _searched(
    trace: Trace,
    nest: Nest,
    gemm: Gemm,
    intrinsics: Intrinsics,
    rounded: bool,
    unknown: Loops,
    target: Target,
    policy: Policy,
) -> _Found | None:
    """It sees only the rounded sizes, which whole runs of a sweep share."""
    hooks = policy.hooks
    use_dma = policy.direct_load and target.arch.has_dma and hooks[dma.suits](gemm, trace)
    buffers = max(policy.stages(STAGES), 1) if use_dma else 1
    search = Search(gemm, intrinsics, target, policy, trace)
    found = search.schedule(True, buffers)
    padded = rounded or found is None
    if padded and unknown:
        trace(NO_PADDING, loop=unknown[0])
        return None
    found = found or search.schedule(False, buffers)
    if found is None:
        return None
    schedule, matrices = found
    unrolled = schedule
    if schedule.intrinsic.sparse:
        unrolled = schedule._replace(k_tiles=tuple(2 * tiles for tiles in schedule.k_tiles))
        trace(SPARSE, k=unrolled.tile()[2])
    tiling = lowering_config_of(nest, unrolled, matrices, padded, unknown)
    if not use_dma:
        return _Found(schedule, tiling, None)
    with_dma, without = (hooks[lds_bytes](gemm, schedule, x, SILENT) for x in (buffers, 1))
    return _Found(schedule, tiling, (matrices * with_dma, matrices * without))


def _gemm(nest: Nest, kind: str, dispatch: Dispatch, target: Target, trace: Trace) -> Gemm | None:
    """An outer loop of unknown size gets a tile of 1, and is left out of the GEMM."""
    roles = nest.roles
    for role, loops in (("M", roles.m), ("N", roles.n), ("K", roles.k[nest.kind == "scaled" :])):
        if not loops:
            trace(NOT_A_MATMUL, role=role)
            return None
        if loops[-1] in dispatch.unknown:
            trace(DYNAMIC, loop=loops[-1])
            return None
    batch, m, n, k = map(dispatch.known_sizes, roles)
    return Gemm(
        *(m, n, k, batch, nest.inputs[0].dtype, *transposed(nest)),
        *(kind, dispatch.splits, dispatch.group.updates_in_place),
        *(target.arch.name, target.chip.compute_units if target.chip else None),
    )


def transposed(nest: Nest) -> tuple[bool, bool]:
    """Whether A's contiguous axis is another than K, and B's another than N."""
    inputs, roles = nest.inputs, nest.roles
    return inputs[0].axes[-1] != roles.k[-1], inputs[1].axes[-1] != roles.n[-1]


def rounded_sizes(gemm: Gemm, /, trace: Trace) -> tuple[Sizes, Sizes]:
    """The M and N that the tile is chosen for. Padding is too costly if A is transposed."""
    if gemm.lhs_transposed:
        return gemm.m, gemm.n
    m, n = _rounded(gemm.m), _rounded(gemm.n)
    if m != gemm.m or n != gemm.n:
        trace(ROUNDED, m=m, n=n)
    return m, n


def _rounded(sizes: Sizes) -> Sizes:
    return tuple([round_up(x, 128 if x > 128 else 32) if x > 32 else x for x in sizes])


def _workgroups(tiling: LoweringConfig, dispatch: Dispatch) -> int:
    """IREE marks a dynamic size with 2^63 and multiplies on, so the count mostly wraps to 0."""
    sizes = dispatch.sizes
    if dispatch.unknown:
        sizes = sizes.changed(dict.fromkeys(dispatch.unknown, 2**63))
    tiles = zip(tiling.nest.loops, tiling.workgroup or ())
    return prod(ceil_div(sizes[loop], tile) for loop, tile in tiles if tile) % 2**64


def lowering_config_of(
    nest: Nest, schedule: Schedule, batch_tile: int, padded: bool, unknown: Loops = ()
) -> LoweringConfig:
    batch, m, n, k = nest.roles
    intrinsic = schedule.intrinsic
    m_extent, n_extent, _ = schedule.extents()
    sides = [loop for loop in m + n if loop not in unknown]
    workgroup = dict.fromkeys(nest.parallel, 1)
    workgroup.update(zip(sides, m_extent + n_extent))
    subgroup = dict(zip(sides, schedule.m_tiles + schedule.n_tiles))
    if batch and batch[-1] not in unknown:
        workgroup[batch[-1]] = batch_tile
        subgroup[batch[-1]] = int(intrinsic.batch > 1)
    steps = dict.fromkeys(k, 1)
    steps.update(zip([loop for loop in k if loop not in unknown], schedule.k_tiles))
    padding = None
    if padded:
        inner = k[-len(intrinsic.k_shape)]
        # Here alone, IREE takes a block intrinsic's side for its K.
        unit = intrinsic.m if intrinsic.batch > 1 else intrinsic.k_shape[0]
        padding = nest.per_loop(workgroup | steps | {inner: steps[inner] * unit})
    return LoweringConfig(
        nest,
        workgroup=nest.per_loop(workgroup),
        reduction=nest.per_loop(steps),
        subgroup=nest.per_loop(subgroup),
        padding=padding,
        intrinsic=intrinsic,
        promote_operands=tuple(range(len(nest.inputs))),
    )
