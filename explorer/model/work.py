"""What one workgroup of a configured kernel does. The rest of the model builds on this."""

from collections.abc import Mapping
from math import prod
from typing import NamedTuple

from iree_explorer.ir.arithmetic import ceil_div, round_up
from iree_explorer.ir.config import Config, Tiling
from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.nest import Dispatch, Nest, Operand
from iree_explorer.targets.known import LANES, LOAD_BITS

LOAD_BYTES = LOAD_BITS // 8
BUFFER_LIMIT = 2**31 - 1  # larger tensors can't be reached by buffer instructions


class Work(NamedTuple):
    dispatch: Dispatch
    config: Config
    root: Nest  # as it was tiled: for a convolution, its implicit GEMM
    tile: Mapping[str, int]  # elements in one step, for each loop of the root
    workgroups: int
    waves: int  # a workgroup
    steps: int  # of the reduction loop
    dma: bool  # asked for by the config, and still used after lowering

    @property
    def padding_share(self) -> float:
        """Of the tiles' points, those that lie outside the problem."""
        sizes = self.dispatch.sizes
        return 1 - prod([sizes[x] / round_up(sizes[x], tile) for x, tile in self.tile.items()])

    @property
    def copies_tile_in_each_thread(self) -> bool:
        """Of a padded accumulator that is updated in place. Only the smallest go through LDS."""
        root = self.root
        if not (self.dispatch.group.updates_in_place and any(map(self.is_ragged, root.parallel))):
            return False
        share = prod([self.tile[loop] for loop in root.roles.m + root.roles.n]) // self.waves
        return share > 256 or root.output.dtype == "f64" or any(map(self.overhangs, root.parallel))

    @property
    def is_unrolled(self) -> bool:
        """TileAndFuse loops over its root's reduction only, and never over an argmax's."""
        group = self.dispatch.group
        whole = group.several_reductions or group.root.kind == "argmax"
        return whole and self.config.pipeline == "TileAndFuse"

    @property
    def fragment_words(self) -> float:
        """A lane's share of the operands that its wave multiplies in one step."""
        return sum([_fragment_words(x, self.tile) for x in self.config.tilings if x.intrinsic])

    def covered(self) -> dict[str, int]:
        """The tile, less what lies outside a problem that is smaller than it."""
        sizes = self.dispatch.sizes
        return {loop: min(sizes[loop], extent) for loop, extent in self.tile.items()}

    def is_ragged(self, loop: str) -> bool:
        return self.dispatch.sizes[loop] % self.tile[loop] != 0

    def overhangs(self, loop: str) -> bool:
        """Whether the last tile is cut short, which gives all tiles a size unknown to IREE."""
        size, tile = self.dispatch.sizes[loop], self.tile[loop]
        return size > tile and size % tile != 0


def operand_bytes(operand: Operand, extents: Mapping[str, int]) -> int:
    bits = BITS[operand.dtype]
    for axis in operand.axes:
        bits *= extents[axis]
    return bits // 8


def tensor_bytes(operand: Operand, sizes: Mapping[str, int]) -> int:
    """Each element once, however many windows it is in."""
    size = operand_bytes(operand, sizes)
    for position, within, *_ in operand.windows:
        size //= min(sizes[position], sizes[within])
    return size


def _fragment_words(tiling: Tiling, tile: Mapping[str, int]) -> float:
    intrinsic, nest = tiling.intrinsic, tiling.nest
    assert intrinsic
    _, m, n, k = nest.roles
    if tiling.subgroup:
        counts = dict(zip(nest.loops, tiling.subgroup))
        rows, columns = (prod([counts[loop] or 1 for loop in side]) for side in (m, n))
        sides = intrinsic.batch * (rows * intrinsic.m + columns * intrinsic.n)
    else:
        waves, places = tiling.subgroup_basis or ((), ())
        share = {loop: tile[loop] // waves[place] for loop, place in zip(nest.loops, places)}
        sides = prod([share[loop] for loop in m]) + prod([share[loop] for loop in n])
    return sides * prod([tile[loop] for loop in k]) * BITS[intrinsic.dtype] / (32 * LANES)


def load_width(work: Work, operand: Operand) -> int:
    """In bytes, the widest load that the operand's rows allow."""
    axis = operand.axes[-1]
    elements = work.dispatch.sizes[axis] | work.tile.get(axis, 0)
    return min(LOAD_BYTES, max(1, (elements & -elements) * BITS[operand.dtype] // 8))


def work_of(dispatch: Dispatch, config: Config) -> Work:
    sizes = dispatch.sizes
    root = config.tilings[0].nest if config.tilings else dispatch.group.root
    elements = config.tilings[0].elements() if config.tilings else (0,) * len(root.loops)
    tile = {loop: extent or sizes[loop] for loop, extent in zip(root.loops, elements)}
    workgroups = dispatch.splits * prod([ceil_div(sizes[x], tile[x]) for x in root.parallel])
    steps = prod([ceil_div(sizes[x], tile[x]) for x in root.reduced])
    waves = ceil_div(config.threads, LANES)
    work = Work(dispatch, config, root, tile, workgroups, waves, steps, False)
    if config.tilings and config.tilings[0].uses_dma:
        return work._replace(dma=all(_dma_can_copy(work, x) for x in root.inputs))
    return work


def _dma_can_copy(work: Work, operand: Operand) -> bool:
    """DMA moves whole words, a wave at a time. Upstream: isCopyDMAConvertible."""
    sizes, row = work.dispatch.sizes, operand.axes[-1]
    return (
        not work.overhangs(row)
        and work.dispatch.knows(operand.axes)
        and min(sizes[row], work.tile[row]) * BITS[operand.dtype] % 32 == 0
        and operand_bytes(operand, work.tile) % (4 * LANES) == 0
        and operand_bytes(operand, sizes) * work.dispatch.splits < BUFFER_LIMIT
    )
