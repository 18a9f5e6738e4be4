"""What one workgroup of a configured kernel does: its tile, its steps and its waves."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import repeat
from math import prod

from iree_explorer.ir.arithmetic import ceil_div, round_up
from iree_explorer.ir.config import Config, Sizes
from iree_explorer.ir.dispatch import Dispatch
from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.nest import Loops, Nest, Operand
from iree_explorer.model.lanes import Product, products_of
from iree_explorer.targets.known import LANES, LOAD_BITS

LOAD_BYTES = LOAD_BITS // 8
ONE_VECTOR_A_LANE = 4 * LANES  # a wave's outputs; past this, IREE pads them in other ways
BUFFER_LIMIT = 2**31 - 1  # larger tensors can't be reached by buffer instructions


@dataclass(slots=True)
class Work:
    """A dispatch with its config applied. The rest of the model builds on this."""

    dispatch: Dispatch
    config: Config
    root: Nest  # as it was tiled: for a convolution, its implicit GEMM
    tile: Mapping[str, int]  # elements in one step, for each loop of the root
    extents: Sizes  # the same, in the order of the loops
    products: tuple[Product, ...]  # none if it uses no matrix intrinsic
    threads: int
    workgroups: int
    waves: int  # per workgroup
    steps: int  # of the reduction loop
    dma: bool  # asked for by the config, and still used after lowering
    ragged: frozenset[str]  # the loops that the tile doesn't divide
    cold: bool  # it runs within a large model. Else caches are warm, as in a benchmark loop

    @property
    def launched(self) -> int:
        """The workgroups of the grid. A pad's borders may need more of them than its body does.

        Upstream: gpuPadDistributionConfigFn.
        """
        borders = (prod(x[:-1]) * ceil_div(x[-1], LANES) for x in self.dispatch.borders)
        return max([self.workgroups, *borders])

    @property
    def padding_share(self) -> float:
        """The share of the tiles' points that lie outside the problem."""
        sizes = self.dispatch.sizes
        return 1 - prod([sizes[x] / round_up(sizes[x], tile) for x, tile in self.tile.items()])

    @property
    def copies_tile_in_each_thread(self) -> bool:
        """Whether each thread copies the whole output tile into its registers.

        IREE does so for a padded accumulator that it updates in place, unless the tile is small.
        """
        root = self.root
        if not (self.dispatch.group.updates_in_place and self.is_ragged(root.parallel)):
            return False
        large = self.wave_outputs > ONE_VECTOR_A_LANE or root.output.dtype == "f64"
        return large or self.has_cut_tile

    @property
    def copies_start(self) -> bool:
        """Whether a padded product starts from a tensor that the kernel computes, such as a bias.

        If the result is stored as it is, IREE computes that tensor in a copy of the output's tile.
        """
        group = self.dispatch.group
        start = group.root.start
        computed = start is not None and start.name in group.makers
        return computed and group.root.output in group.stores and self.is_ragged(self.root.parallel)

    @property
    def has_cut_tile(self) -> bool:
        """Whether some workgroup's tile of the output is cut short by the problem's edge."""
        return any(map(self.overhangs, self.root.parallel))

    @property
    def wave_outputs(self) -> int:
        """The elements of a product's result that one wave computes."""
        return volume(self.root.roles.m + self.root.roles.n, self.tile) // self.waves

    @property
    def is_unrolled(self) -> bool:
        """Whether a thread gets a whole reduction as straight-line code.

        TileAndFuse makes a loop only of its root's reduction, and never of an argmax's.
        """
        group = self.dispatch.group
        whole = group.several_reductions or group.root.kind == "argmax"
        return (
            whole
            and self.config.pipeline == "TileAndFuse"
            and self.dispatch.knows(group.root.reduced)
        )

    def covered(self) -> dict[str, int]:
        """The tile, less what lies outside a problem that is smaller than it."""
        sizes = self.dispatch.sizes
        return {loop: min(sizes[loop], extent) for loop, extent in self.tile.items()}

    def is_ragged(self, loops: Loops) -> bool:
        """Whether the tile fails to divide any of these loops."""
        return not self.ragged.isdisjoint(loops)

    def overhangs(self, loop: str) -> bool:
        """Whether the last tile is cut short, which gives all tiles a size unknown to IREE."""
        return loop in self.ragged and self.dispatch.sizes[loop] > self.tile[loop]


def operand_bytes(operand: Operand, extents: Mapping[str, int]) -> int:
    bits = BITS[operand.dtype]
    for axis in operand.axes:
        bits *= extents[axis]
    return bits // 8


def volume(loops: Loops, extents: Mapping[str, int]) -> int:
    points = 1
    for loop in loops:
        points *= extents[loop]
    return points


def work_of(dispatch: Dispatch, config: Config, cold: bool = False) -> Work:
    sizes, configs, threads = dispatch.sizes, config.lowering_configs, config.threads
    root = configs[0].nest if configs else dispatch.group.root
    tile, ragged, workgroups, steps, reduced = {}, [], dispatch.splits, 1, root.reduced
    for loop, extent in zip(root.loops, configs[0].elements() if configs else repeat(0)):
        size = sizes[loop]
        tile[loop] = extent = extent or size
        if size % extent:
            ragged.append(loop)
        if loop in reduced:
            steps *= -(-size // extent)
        else:
            workgroups *= -(-size // extent)
    extents, waves = tuple(tile.values()), -(-threads // LANES)
    products = products_of(configs, extents) if configs and configs[-1].intrinsic else ()
    work = Work(
        dispatch,
        config,
        root,
        tile,
        extents,
        products,
        threads,
        workgroups,
        waves,
        steps,
        False,
        frozenset(ragged),
        cold,
    )
    if configs and configs[0].uses_dma:
        work.dma = all(_dma_can_copy(work, x) for x in root.inputs)
    return work


def _dma_can_copy(work: Work, operand: Operand) -> bool:
    """DMA moves whole words, one wave at a time. Upstream: isCopyDMAConvertible."""
    sizes, row = work.dispatch.sizes, operand.axes[-1]
    return (
        not work.overhangs(row)
        and operand.name not in work.dispatch.group.assembled
        and work.dispatch.knows(operand.axes)
        and min(sizes[row], work.tile[row]) * BITS[operand.dtype] % 32 == 0
        and operand_bytes(operand, work.tile) % (4 * LANES) == 0
        and operand_bytes(operand, sizes) * work.dispatch.splits < BUFFER_LIMIT
    )
