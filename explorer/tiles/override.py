"""The config that a user's tile stands for, in place of the heuristics' pick.

Only what can't be written as a config is refused here. model/legality.py checks the rest.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from math import gcd, prod

from iree_explorer.heuristics import attention_mma, dma, igemm, mma
from iree_explorer.heuristics.gemm import Schedule
from iree_explorer.heuristics.mma_config import lowering_config_of
from iree_explorer.heuristics.policy import Policy
from iree_explorer.heuristics.spread import instruction_counts, over_loops
from iree_explorer.ir.arithmetic import round_up
from iree_explorer.ir.config import Config, Copy, LoweringConfig, PipelineOptions, Sizes
from iree_explorer.ir.dispatch import Dispatch
from iree_explorer.ir.errors import CompilerFault, Failure
from iree_explorer.ir.intrinsic import Intrinsic
from iree_explorer.ir.nest import Loops, Nest
from iree_explorer.ir.trace import SILENT, Rule, Trace, remembered
from iree_explorer.targets.known import LANES, Target
from iree_explorer.tiles.tile import Tile, shape_of, sides_of
lazy from iree_explorer.heuristics.attention_pairs import Pair, best_pair

STRATEGY = "given tile"
NO_TILE = (
    "A tile needs a matmul, a convolution or an attention whose innermost M, N and K loops are"
    " all there, with sizes known when compiling."
)

_UPSTREAM = "MaterializeUserConfigsPass"
GIVEN = Rule("override.tile", _UPSTREAM, "chosen", "The tile was given: {tile}.")
NO_INSTRUCTION = Rule(
    "tile.instruction",
    _UPSTREAM,
    "rejected",
    "Unknown {dtype} {field} on {arch}: {given}. Choose from: {known}.",
)
LOOP_COUNT = Rule(
    "tile.loops",
    _UPSTREAM,
    "rejected",
    "The tile's {side} has {count} sizes. It takes one, or one for each of: {loops}.",
)
RAGGED = Rule(
    "tile.multiple",
    _UPSTREAM,
    "rejected",
    "The tile's {side} must be a multiple of {multiple} ({waves}an instruction of {unit}), and is"
    " {size}.",
)
NOT_HERE = Rule("tile.field", _UPSTREAM, "rejected", "{field} is only for {where}.")
ROUNDED = Rule("tile.rounded", _UPSTREAM, "noted", "Rounded up, the tile is {tile}.")
MALFORMED = (NO_INSTRUCTION, LOOP_COUNT, RAGGED, NOT_HERE)


def with_tile(policy: Policy, tile: Tile) -> Policy:
    return policy.adding(STRATEGY, partial(configure, tile), before=next(iter(policy.strategies)))


def tiled_nest(dispatch: Dispatch) -> Nest | None:
    """The nest that a tile would be for. Instructions need innermost loops of known size."""
    nest = dispatch.group.root
    if nest.kind == "convolution" and nest.roles.n:
        nest = igemm.as_gemm(nest)
    if nest.kind not in ("contraction", "attention"):
        return None
    m, n, k = sides_of(nest)
    return nest if m and n and k and dispatch.knows((m[-1], n[-1], k[-1])) else None


@lru_cache(maxsize=256)
def instructions(nest: Nest, target: Target) -> Mapping[str, Intrinsic]:
    """TileAndFuse lowers no virtual instruction but the sparse one, and attention all but that."""
    types = nest.inputs[1].dtype, nest.output.dtype
    listed = target.arch.intrinsics.get(nest.inputs[0].dtype, ())
    offered = [x for x in listed if (x.dtype, x.accumulator) == types]
    if nest.kind == "attention":
        return {shape_of(x): x for x in offered if x.batch == 1 and not x.sparse}
    batched = nest.roles.batch
    return {shape_of(x): x for x in offered if x.virtual == x.sparse and (x.batch == 1 or batched)}


def configure(
    tile: Tile, dispatch: Dispatch, target: Target, policy: Policy, trace: Trace
) -> Config | None:
    nest = tiled_nest(dispatch)
    if nest is None:
        return None
    offered, sides = instructions(nest, target), sides_of(nest, dispatch.unknown)
    broken = Trace()
    _check_fields(tile, nest, sides, offered, target, broken)
    schedule = None
    if not broken.steps:
        shape = (tile.m, tile.n, tile.k), tile.subgroups, offered[tile.mfma]
        problem = tuple([dispatch.known_sizes(side) for side in sides])
        schedule = _schedule(SILENT, *shape, problem)
        if schedule is None:
            _schedule(broken, *shape, problem)
            nearest = {str(x["side"]): x["nearest"] for _, x in broken.steps}
            broken(ROUNDED, tile=tile.changed(**nearest))
    if schedule is None:
        for rule, values in broken.steps:
            trace(rule, **values)
        raise CompilerFault(Failure("error", " ".join(map(str, broken.steps)), ""))
    trace(GIVEN, tile=tile)
    if nest.kind != "attention":
        return _contraction(tile, schedule, nest, dispatch, policy)
    qk = offered[tile.qk] if tile.qk else _best_qk(dispatch, schedule.intrinsic, offered)
    config = attention_mma.scheduled(nest, dispatch.unknown, Pair(qk, schedule.intrinsic), schedule)
    outer, *inner = config.lowering_configs
    return config._replace(
        options=PipelineOptions(tile.prefetch) if tile.prefetch else None,
        lowering_configs=(outer._replace(promotion_types=(Copy(tile.dma),) * 3), *inner),
    )


def _contraction(
    tile: Tile, schedule: Schedule, nest: Nest, dispatch: Dispatch, policy: Policy
) -> Config:
    batch = tile.batch or schedule.intrinsic.batch
    sizes = tuple([dispatch.sizes[x] for x in nest.loops])
    tiling = _tiling(nest, sizes, dispatch.unknown, schedule, batch, tile.dma)
    convolution = nest is not dispatch.group.root
    stages = policy.stages(mma.STAGES) if tile.prefetch is None else tile.prefetch
    options = PipelineOptions(stages, not tile.dma, convolution)
    config = Config("TileAndFuse", (LANES * schedule.waves, 1, 1), LANES, options, (tiling,))
    return igemm.with_image_padding(config, dispatch, policy) if convolution else config


def _dma_copies(nest: Nest, intrinsic: Intrinsic) -> tuple[Copy, ...]:
    if intrinsic.dtype in ("f16", "bf16") and not intrinsic.sparse:
        return dma.copies(*mma.transposed(nest), intrinsic, SILENT)
    return (Copy(dma=True),) * 2


@lru_cache(maxsize=16)  # a search tries each schedule with several ways of loading
def _tiling(
    nest: Nest, sizes: Sizes, unknown: Loops, schedule: Schedule, batch: int, dma: bool
) -> LoweringConfig:
    if dma:
        plain = _tiling(nest, sizes, unknown, schedule, batch, False)
        return plain._replace(promotion_types=_dma_copies(nest, schedule.intrinsic))
    tiling = lowering_config_of(nest, schedule, batch, False, unknown)
    if any(size % (extent or 1) for size, extent in zip(sizes, tiling.elements())):
        return lowering_config_of(nest, schedule, batch, True, unknown)
    return tiling


def _check_fields(
    tile: Tile,
    nest: Nest,
    sides: Sequence[Loops],
    offered: Mapping[str, Intrinsic],
    target: Target,
    broken: Trace,
) -> None:
    attention = nest.kind == "attention"
    for field, given in (("mfma", tile.mfma), ("qk", tile.qk if attention else None)):
        if given is not None and given not in offered:
            where = {"dtype": nest.inputs[0].dtype, "arch": target.arch.name}
            broken(NO_INSTRUCTION, field=field, given=given[:40], known=list(offered), **where)
    for side, sizes, loops in zip("mnk", (tile.m, tile.n, tile.k), sides):
        if len(sizes) not in (1, len(loops)):
            broken(LOOP_COUNT, side=side, count=len(sizes), loops=loops)
    if tile.qk and not attention:
        broken(NOT_HERE, field="qk", where="attention")
    if tile.batch and (attention or not nest.roles.batch):
        broken(NOT_HERE, field="batch", where="a batch of matmuls or a grouped convolution")


@remembered
def _schedule(
    broken: Trace,
    tile: tuple[Sizes, ...],
    subgroups: Sizes,
    intrinsic: Intrinsic,
    problem: tuple[Sizes, ...],
) -> Schedule | None:
    dealt, units = [], (intrinsic.m, intrinsic.n, intrinsic.k)
    for side, (*outer, inner), unit, waves, sizes in zip(
        "mnk", tile, units, (*subgroups, 1), problem
    ):
        inner_waves = waves // gcd(waves, prod(outer))
        if inner % (multiple := unit * inner_waves):
            words = f"{inner_waves} waves, each with " if inner_waves > 1 else ""
            numbers = {"size": inner, "multiple": multiple, "unit": unit, "waves": words}
            broken(RAGGED, side=side, nearest=(*outer, round_up(inner, multiple)), **numbers)
            continue
        counts = (*outer, inner // unit)
        if len(counts) < len(sizes):
            counts = _over(instruction_counts(sizes, unit), counts[0])
        dealt.append(over_loops(counts, waves, prod(counts)))
    if len(dealt) < len(tile):
        return None
    (m_waves, m_tiles), (n_waves, n_tiles), (_, k_tiles) = dealt
    return Schedule(intrinsic, m_tiles, n_tiles, k_tiles, m_waves, n_waves)


def _over(problem: Sizes, count: int) -> Sizes:
    """Deal instructions over a side's loops: what divides them, then where it pads least."""
    counts = list(over_loops(problem, 1, count)[1])
    rest = count // prod(counts)

    def padded(place: int) -> float:
        return round_up(problem[place], counts[place] * rest) / problem[place]

    counts[min(reversed(range(len(counts))), key=padded)] *= rest
    return tuple(counts)


def _best_qk(dispatch: Dispatch, pv: Intrinsic, offered: Mapping[str, Intrinsic]) -> Intrinsic:
    [head] = dispatch.known_sizes(dispatch.group.root.attention_roles.k1)
    pair = best_pair(tuple([x for x in offered.values() if head % x.k == 0]), (pv,))
    return pair.qk if pair else pv
