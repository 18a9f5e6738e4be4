"""Contractions on matrix instructions, in the TileAndFuse pipeline."""

from math import prod
from typing import NamedTuple

from iree_explorer.heuristics import dma
from iree_explorer.heuristics.gemm import Gemm, Schedule
from iree_explorer.heuristics.intrinsic_choice import Intrinsics
from iree_explorer.heuristics.policy import Policy
from iree_explorer.heuristics.search import Search
from iree_explorer.ir.arithmetic import ceil_div, round_up
from iree_explorer.ir.config import Config, LoweringConfig, PipelineOptions, Sizes
from iree_explorer.ir.nest import Dispatch, Loops, Nest
from iree_explorer.ir.trace import Rule, Trace, remembered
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
    "No MFMA: {arch} has no such matrix instruction for {dtype}.",
)
OTHER_TYPES = Rule(
    "mma.other-types",
    "canTargetIntrinsic",
    "rejected",
    "No MFMA in TileAndFuse: A, B and the result are {types}, where the instruction multiplies two"
    " {dtype} into {accumulator}.",
)
ROUNDED = Rule(
    "mma.round-up",
    _UPSTREAM,
    "noted",
    "M and N are planned as {m} and {n}: sizes over 128 round up to 128, those over 32 to 32.",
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
    "The sparse instruction takes half the time, so the K step doubles to {k} elements.",
)
CHOSEN = Rule(
    "mma.chosen",
    "setMatmulLoweringConfig",
    "chosen",
    "TileAndFuse with {intrinsic} on a tile of {tile}{padded}; waves: {waves}.",
)


def matmul(dispatch: Dispatch, target: Target, policy: Policy, trace: Trace) -> Config | None:
    nest = dispatch.group.root
    kind = _KINDS.get(nest.kind)
    return configure(nest, kind, dispatch, target, policy, trace) if kind else None


def configure(
    nest: Nest, kind: str, dispatch: Dispatch, target: Target, policy: Policy, trace: Trace
) -> Config | None:
    """`nest` is the dispatch's root, or the product that a convolution amounts to."""
    gemm = _planned(nest, dispatch, trace)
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
    rounded = False
    if not (gemm.lhs_transposed or unknown):
        m, n = _rounded(gemm.m), _rounded(gemm.n)
        if rounded := (m, n) != gemm[:2]:
            trace(ROUNDED, m=m, n=n)
            gemm = Gemm(m, n, *gemm[2:])

    settings = dispatch.splits, dispatch.group.updates_in_place, target, policy
    found = _searched(trace, nest, gemm, kind, intrinsics, rounded, unknown, *settings)
    if found is None:
        return None
    schedule, tiling, lds_bytes = found
    intrinsic = schedule.intrinsic
    use_dma = (
        lds_bytes is not None
        and dma.fits_scales(schedule, trace)
        and not dma.costs_occupancy(*lds_bytes, _workgroups(tiling, dispatch), target, trace)
    )
    if use_dma:
        tiling = tiling._replace(promotion_types=dma.copies(*transposed(nest), intrinsic, trace))
    elif kind == "scaled":
        tiling = tiling._replace(promotion_types=dma.scaled_copies(schedule))
    note, waves = ", to which the operands are padded" if tiling.padding else "", schedule.waves
    trace(CHOSEN, intrinsic=intrinsic, waves=waves, tile=tiling.elements(), padded=note)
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
    kind: str,
    intrinsics: Intrinsics,
    rounded: bool,
    unknown: Loops,
    splits: int,
    in_place: bool,
    target: Target,
    policy: Policy,
) -> _Found | None:
    """It sees only the planned sizes, which whole runs of a sweep share."""
    use_dma = policy.direct_load and target.arch.has_dma and dma.suits(gemm, kind, trace)
    buffers = max(policy.stages(STAGES), 1) if use_dma else 1
    search = Search(gemm, kind, intrinsics, splits, in_place, target, policy, trace)
    schedule = search.schedule(True, buffers)
    padded = rounded or schedule is None
    if padded and unknown:
        trace(NO_PADDING, loop=unknown[0])
        return None
    schedule = schedule or search.schedule(False, buffers)
    if schedule is None:
        return None
    unrolled = schedule
    if schedule.intrinsic.sparse:
        unrolled = schedule._replace(k_tiles=tuple(2 * tiles for tiles in schedule.k_tiles))
        trace(SPARSE, k=unrolled.tile()[2])
    tiling = lowering_config_of(
        nest, unrolled, search.batch_tile(schedule.intrinsic), padded, unknown
    )
    sizes = (
        (search.lds_bytes(schedule, buffers), search.lds_bytes(schedule, 1)) if use_dma else None
    )
    return _Found(schedule, tiling, sizes)


def _planned(nest: Nest, dispatch: Dispatch, trace: Trace) -> Gemm | None:
    """An outer loop of unknown size gets a tile of 1 and is left out of the planning."""
    roles = nest.roles
    for role, loops in (("M", roles.m), ("N", roles.n), ("K", roles.k[nest.kind == "scaled" :])):
        if not loops:
            trace(NOT_A_MATMUL, role=role)
            return None
        if loops[-1] in dispatch.unknown:
            trace(DYNAMIC, loop=loops[-1])
            return None
    batch, m, n, k = map(dispatch.known_sizes, roles)
    return Gemm(m, n, k, batch, nest.inputs[0].dtype, *transposed(nest))


def transposed(nest: Nest) -> tuple[bool, bool]:
    """Whether A's contiguous axis is another than K, and B's another than N."""
    inputs, roles = nest.inputs, nest.roles
    return inputs[0].axes[-1] != roles.k[-1], inputs[1].axes[-1] != roles.n[-1]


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
        # Here alone, IREE takes a block instruction's side for its K.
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
