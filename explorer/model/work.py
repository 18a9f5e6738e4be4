"""What one workgroup of a configured kernel does. The rest of the model builds on this."""

from collections.abc import Mapping
from math import prod
from typing import NamedTuple

from iree_explorer.ir.arithmetic import ceil_div, round_up
from iree_explorer.ir.config import Config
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
        and work.dispatch.dynamic not in operand.axes
        and min(sizes[row], work.tile[row]) * BITS[operand.dtype] % 32 == 0
        and operand_bytes(operand, work.tile) % (4 * LANES) == 0
        and operand_bytes(operand, sizes) * work.dispatch.splits < BUFFER_LIMIT
    )
