"""A kernel's tiling, flattened to two sides so that it can be drawn."""

from math import prod

from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.ir.config import LoweringConfig
from iree_explorer.ir.nest import Loops
from iree_explorer.model.work import Work
from iree_explorer.predict.rows import kind_of_kernel
from iree_explorer.present.markup.blocks import Picture, Side
from iree_explorer.present.markup.palette import colour_of
from iree_explorer.targets.known import LANES

_LONGEST_NAME = 14

PerLoop = dict[str, int]


def picture_of(work: Work) -> Picture | None:
    """The innermost loop goes across, and the others down. Lanes that share a reduction are drawn
    on the input, since they have one element of the output between them."""
    config, root = work.config, work.root
    if not config.lowering_configs:
        return None
    tiling = config.lowering_configs[-1 if config.intrinsic else 0]
    on_input = bool(tiling.lane_basis and tiling.partial_reduction and root.reduced)
    loops = root.parallel + root.reduced if on_input else root.parallel
    if not loops:
        return None
    pieces = _pieces(tiling)
    waves = _waves(work, tiling, pieces, loops[-1])
    across = _side(work, loops[-1:], pieces, waves.get(loops[-1], 1))
    down = prod(waves.get(loop, 1) for loop in loops[:-1])
    if not (tiling.subgroup or tiling.subgroup_basis):
        down = max(1, work.waves // across.waves)
    return Picture(
        _side(work, loops[:-1], pieces, down),
        across,
        "input" if on_input else "output",
        "instruction" if config.intrinsic else "thread" if tiling.thread else "",
        colour_of(kind_of_kernel(config.pipeline, config.intrinsic)),
    )


def _side(work: Work, loops: Loops, pieces: PerLoop, waves: int) -> Side:
    sizes, tile = work.dispatch.sizes, work.tile
    name = "·".join(loops).replace("*", "·")
    return Side(
        name if len(name) <= _LONGEST_NAME else f"…{name[name.rfind('·') + 1 :]}",
        prod(sizes[loop] for loop in loops),
        prod(tile[loop] for loop in loops),
        prod(ceil_div(sizes[loop], tile[loop]) for loop in loops),
        waves,
        prod(pieces.get(loop) or 1 for loop in loops),
    )


def _pieces(tiling: LoweringConfig) -> PerLoop:
    """What one instruction, or else one thread, covers of each loop."""
    if intrinsic := tiling.intrinsic:
        extents = zip(tiling.nest.roles, (intrinsic.batch, intrinsic.m, intrinsic.n))
        return {loops[-1]: extent for loops, extent in extents if loops}
    return dict(zip(tiling.nest.loops, tiling.thread or ()))


def _waves(work: Work, tiling: LoweringConfig, pieces: PerLoop, innermost: str) -> PerLoop:
    loops = tiling.nest.loops
    if basis := tiling.subgroup_basis:
        return {loop: basis.counts[place] for loop, place in zip(loops, basis.mapping)}
    if tiling.subgroup:
        each = zip(loops, tiling.subgroup)
        return {x: max(1, work.tile[x] // (count * pieces.get(x, 1))) for x, count in each if count}
    threads = work.tile[innermost] // (pieces.get(innermost) or 1)
    return {innermost: min(work.waves, max(1, threads // LANES))}
