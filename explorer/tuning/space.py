"""The tiles that a problem can take under a setup."""

from collections.abc import Iterator

from iree_explorer.ir.errors import CompilerFault, InputError
from iree_explorer.ir.program import Problem, Program
from iree_explorer.ir.trace import SILENT
from iree_explorer.predict.choices import Choice, kernels_of
from iree_explorer.predict.dispatches import dispatches_of
from iree_explorer.predict.kernel import Kernel
from iree_explorer.predict.outcome import outcome_of
from iree_explorer.predict.setup import Setup
from iree_explorer.support.bulk import batches
from iree_explorer.tiles.override import NO_TILE, STRATEGY, configure, tiled_nest
from iree_explorer.tiles.space import Space
from iree_explorer.tiles.tile import Tile


def legal_tiles(space: Space, setup: Setup, cold: bool = False) -> Iterator[tuple[Tile, Kernel]]:
    """Those that break no rule, and whose DMA is used if they ask for it."""
    dispatch, target, policy = space.dispatch, space.target, setup.policy
    for tiles in batches(space.tiles()):
        configs = [
            (x, found) for x in tiles if (found := configure(x, dispatch, target, policy, SILENT))
        ]
        kernels = kernels_of([Choice(STRATEGY, dispatch, x, cold) for _, x in configs], setup)
        for (tile, _), kernel in zip(configs, kernels):
            if not kernel.failure and tile.dma == kernel.work.dma:
                yield tile, kernel


def space_of(op: Problem, setup: Setup) -> Space:
    try:
        dispatches, not_ported = dispatches_of(op, setup)
    except CompilerFault as fault:
        raise InputError(f"No tile can help. {fault.failure}") from None
    if not_ported and not dispatches:
        raise InputError(f"This kernel is not ported: {not_ported[0].reason}.")
    spaces = [Space(x, nest, setup.target) for x in dispatches if (nest := tiled_nest(x))]
    if len(spaces) > 1:
        how = "Choose one with kernel=NAME" if isinstance(op, Program) else "Give each as a matmul"
        raise InputError(f"{len(spaces)} kernels here take a tile. {how}.")
    if not spaces:
        raise InputError(NO_TILE)
    if setup.policy.tensor_ukernels and any(
        x.config.ukernel for x in outcome_of(op, setup.with_tile(None)).dispatches
    ):
        raise InputError("A tensor ukernel takes this op, and a tuning spec can't undo that.")
    if not spaces[0].instructions:
        a, b, *_, c = (operand.dtype for operand in spaces[0].nest.operands)
        raise InputError(f"{setup.target} has no matrix instruction for {a} by {b} into {c}.")
    return spaces[0]
