"""A schedule written as TileAndFuse's lowering config, whose lists have an entry for each loop."""

from collections.abc import Callable
from functools import lru_cache
from operator import itemgetter

from iree_explorer.heuristics.gemm import Schedule
from iree_explorer.ir.config import LoweringConfig, Sizes
from iree_explorer.ir.nest import Loops, Nest


def lowering_config_of(
    nest: Nest, schedule: Schedule, batch_tile: int, padded: bool, unknown: Loops = ()
) -> LoweringConfig:
    per_loop = _arrangement(nest, unknown)
    workgroup, reduction, subgroup, padding = _lists(schedule, batch_tile)
    return LoweringConfig(
        nest,
        workgroup=per_loop(workgroup),
        reduction=per_loop(reduction),
        subgroup=per_loop(subgroup),
        padding=per_loop(padding) if padded else None,
        intrinsic=schedule.intrinsic,
        promote_operands=tuple(range(len(nest.inputs))),
    )


@lru_cache(maxsize=4096)
def _lists(schedule: Schedule, batch_tile: int) -> tuple[Sizes, Sizes, Sizes, Sizes]:
    """`workgroup`, `reduction`, `subgroup` and `padding`, as `_arrangement` takes them."""
    intrinsic, m_tiles, n_tiles, steps, _, _ = schedule
    m, n, _ = schedule.extents()
    tile, no_steps, elements = (batch_tile, *m, *n), (0,) * len(steps), [*steps]
    # Here alone, IREE takes a block intrinsic's side for its K.
    unit = intrinsic.m if intrinsic.batch > 1 else intrinsic.k_shape[0]
    elements[-len(intrinsic.k_shape)] *= unit
    return (
        (0, 1, 0, *tile, *no_steps),
        (0, 0, 1, *(0,) * len(tile), *steps),
        (0, 0, 0, int(intrinsic.batch > 1), *m_tiles, *n_tiles, *no_steps),
        (0, 1, 1, *tile, *elements),
    )


@lru_cache(maxsize=4096)
def _arrangement(nest: Nest, unknown: Loops) -> Callable[[Sizes], Sizes]:
    """A function that puts values into the order of the loops.

    It takes three values for the loops that no schedule covers: reductions that aren't K, parallel
    loops, and K loops. Then come the innermost batch loop's, and the schedule's M, N and K.
    """
    roles = nest.roles
    batch = roles.batch[-1] if roles.batch and roles.batch[-1] not in unknown else ""
    covered = [batch, *(x for x in roles.m + roles.n + roles.k if x not in unknown)]

    def place(loop: str) -> int:
        if loop in covered:
            return 3 + covered.index(loop)
        return 2 if loop in roles.k else int(loop in nest.parallel)

    return itemgetter(*map(place, nest.loops))
