"""A schedule written as TileAndFuse's lowering config, whose lists have an entry for each loop."""

from collections.abc import Callable
from functools import cache
from operator import itemgetter

from iree_explorer.heuristics.gemm import Schedule
from iree_explorer.ir.config import LoweringConfig, Sizes
from iree_explorer.ir.nest import Loops, Nest, Roles


def lowering_config_of(
    nest: Nest, schedule: Schedule, batch_tile: int, padded: bool, unknown: Loops = ()
) -> LoweringConfig:
    per_loop = _arrangement(nest.loops, nest.parallel, nest.roles, unknown)
    intrinsic, m_tiles, n_tiles, steps, _, _ = schedule
    m, n, _ = schedule.extents()
    tile, no_steps = (batch_tile, *m, *n), (0,) * len(steps)
    padding = None
    if padded:
        inner = -len(intrinsic.k_shape)
        # Here alone, IREE takes a block intrinsic's side for its K.
        unit = intrinsic.m if intrinsic.batch > 1 else intrinsic.k_shape[0]
        elements = [*steps]
        elements[inner] *= unit
        padding = per_loop((0, 1, 1, *tile, *elements))
    return LoweringConfig(
        nest,
        workgroup=per_loop((0, 1, 0, *tile, *no_steps)),
        reduction=per_loop((0, 0, 1, *(0,) * len(tile), *steps)),
        subgroup=per_loop((0, 0, 0, int(intrinsic.batch > 1), *m_tiles, *n_tiles, *no_steps)),
        padding=padding,
        intrinsic=intrinsic,
        promote_operands=tuple(range(len(nest.inputs))),
    )


@cache
def _arrangement(
    loops: Loops, parallel: Loops, roles: Roles, unknown: Loops
) -> Callable[[Sizes], Sizes]:
    """A function that puts values into the order of the loops.

    It takes three values for the loops that no schedule covers: reductions that aren't K, parallel
    loops, and K loops. Then come the innermost batch loop's, and the schedule's M, N and K.
    """
    batch = roles.batch[-1] if roles.batch and roles.batch[-1] not in unknown else ""
    covered = [batch, *(x for x in roles.m + roles.n + roles.k if x not in unknown)]

    def place(loop: str) -> int:
        if loop in covered:
            return 3 + covered.index(loop)
        return 2 if loop in roles.k else int(loop in parallel)

    return itemgetter(*map(place, loops))
