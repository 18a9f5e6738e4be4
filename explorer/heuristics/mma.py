"""Contractions on matrix intrinsics, in the TileAndFuse pipeline."""

from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import NamedTuple

from iree_explorer.heuristics import dma
from iree_explorer.heuristics.gemm import Gemm, Schedule
from iree_explorer.heuristics.intrinsic_choice import Intrinsics
from iree_explorer.heuristics.mma_config import lowering_config_of
from iree_explorer.heuristics.policy import Policy, for_kinds
from iree_explorer.heuristics.search import Search, lds_bytes
from iree_explorer.ir.arithmetic import ceil_div, round_up
from iree_explorer.ir.config import Config, Copy, LoweringConfig, PipelineOptions, Sizes
from iree_explorer.ir.dispatch import Dispatch
from iree_explorer.ir.nest import Loops, Nest, Roles
from iree_explorer.ir.trace import SILENT, Rule, Step, Trace, remembered
from iree_explorer.targets.known import LANES, Target

STAGES = 2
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


@for_kinds("contraction", "scaled")
def matmul(dispatch: Dispatch, target: Target, policy: Policy, trace: Trace) -> Config | None:
    nest = dispatch.group.root
    kind = "scaled" if nest.kind == "scaled" else "gemm"
    return configure(nest, kind, dispatch, target, policy, trace)


def configure(
    nest: Nest, kind: str, dispatch: Dispatch, target: Target, policy: Policy, trace: Trace
) -> Config | None:
    """`nest` is the dispatch's root, or the product that a convolution amounts to."""
    product = _product(nest, kind, dispatch.unknown, target)
    if isinstance(product, Step):
        trace(product.rule, **product.values)
        return None
    sizes, hooks = dispatch.sizes, policy.hooks
    batch, m, n, k = [tuple([sizes[loop] for loop in loops]) for loops in product.loops]
    in_place = dispatch.group.updates_in_place
    rest = (k, batch, *product.operands, kind, dispatch.splits, in_place, *product.hardware)
    gemm, rounded = Gemm._make((m, n, *rest)), False
    if not product.unknown and (planned := hooks[rounded_sizes](gemm, trace)) != (m, n):
        gemm, rounded = Gemm._make(planned + rest), True

    plan = _planned(trace, product, gemm, rounded, policy)
    if plan is None:
        return None
    schedule, tiling, lds, configs = plan
    use_dma = lds is not None and not hooks[dma.costs_occupancy](
        gemm, *lds, _workgroups(tiling, dispatch), trace, target.arch.lds_bytes
    )
    if use_dma not in configs:
        configs[use_dma] = _config(gemm, schedule, tiling, use_dma, policy, trace)
    return configs[use_dma]


@dataclass(frozen=True, eq=False, slots=True)
class _Product:
    """What is the same for a contraction at all sizes."""

    nest: Nest
    target: Target
    loops: Roles  # an outer loop of unknown size gets a tile of 1, and is left out
    unknown: Loops
    intrinsics: Intrinsics
    operands: tuple[str, bool, bool]  # a `Gemm`'s type and layouts
    hardware: tuple[str, int | None]  # and its architecture and compute units


@lru_cache(maxsize=4096)
def _product(nest: Nest, kind: str, unknown: Loops, target: Target) -> _Product | Step:
    """Or why no size of it can use MFMA here."""
    roles, arch, dtype = nest.roles, target.arch, nest.inputs[0].dtype
    k = roles.k[:-1] if kind == "scaled" else roles.k  # its last loop is within a block
    for role, loops in (("M", roles.m), ("N", roles.n), ("K", k)):
        if not loops:
            return Step(NOT_A_MATMUL, {"role": role})
        if loops[-1] in unknown:
            return Step(DYNAMIC, {"loop": loops[-1]})
    intrinsics = (arch.scaled_intrinsics if kind == "scaled" else arch.intrinsics).get(dtype)
    if not intrinsics:
        return Step(NO_INSTRUCTION, {"arch": arch.name, "dtype": dtype})
    types, sums = (dtype, nest.inputs[1].dtype, nest.output.dtype), intrinsics[0].accumulator
    if types != (dtype, dtype, sums):
        return Step(OTHER_TYPES, {"types": types, "dtype": dtype, "accumulator": sums})
    if unknown := tuple([x for x in unknown if x in nest.loops]):
        roles = Roles._make(tuple(x for x in loops if x not in unknown) for loops in roles)
    hardware = arch.name, target.chip.compute_units if target.chip else None
    return _Product(nest, target, roles, unknown, intrinsics, (dtype, *transposed(nest)), hardware)


class _Plan(NamedTuple):
    """All but the last word on DMA, which depends on the exact number of workgroups."""

    schedule: Schedule
    tiling: LoweringConfig
    lds_bytes: tuple[int, int] | None  # with DMA and without, if DMA suits
    configs: dict[bool, Config]  # with DMA and without, each made when first needed


@remembered
def _planned(
    trace: Trace, product: _Product, gemm: Gemm, rounded: bool, policy: Policy
) -> _Plan | None:
    """It sees only the rounded sizes, which whole runs of a sweep share."""
    hooks, target, unknown = policy.hooks, product.target, product.unknown
    use_dma = policy.direct_load and target.arch.has_dma and hooks[dma.suits](gemm, trace)
    buffers = max(policy.stages(STAGES), 1) if use_dma else 1
    search = Search(gemm, product.intrinsics, target, policy, trace)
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
    tiling = lowering_config_of(product.nest, unrolled, matrices, padded, unknown)
    if not (use_dma and dma.fits_scales(schedule, trace)):
        return _Plan(schedule, tiling, None, {})
    with_dma, without = (hooks[lds_bytes](gemm, schedule, x, SILENT) for x in (buffers, 1))
    return _Plan(schedule, tiling, (matrices * with_dma, matrices * without), {})


def _config(
    gemm: Gemm,
    schedule: Schedule,
    tiling: LoweringConfig,
    use_dma: bool,
    policy: Policy,
    trace: Trace,
) -> Config:
    a, b = policy.hooks[dma.swizzles](gemm, schedule, use_dma, trace)
    if use_dma or a or b:
        scales = (Copy(use_dma),) * (len(tiling.nest.inputs) - 2)
        tiling = tiling._replace(promotion_types=(Copy(use_dma, a), Copy(use_dma, b), *scales))
    waves = schedule.waves
    if trace is not SILENT:  # only the trace needs the tile in elements
        note = ", to which the operands are padded" if tiling.padding else ""
        trace(CHOSEN, intrinsic=tiling.intrinsic, waves=waves, tile=tiling.elements(), padded=note)
    pads_rows = not use_dma and gemm.kind != "scaled"
    options = PipelineOptions(policy.stages(STAGES), pads_rows, gemm.kind == "convolution")
    return Config("TileAndFuse", (LANES * waves, 1, 1), LANES, options, (tiling,))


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
