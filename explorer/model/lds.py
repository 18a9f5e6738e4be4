"""LDS as the compiled kernel has it, which is not what the heuristics budget for."""

from math import prod
from typing import NamedTuple

from iree_explorer.ir.dtypes import BITS
from iree_explorer.model.work import Work, operand_bytes

_ROW_PADDING = 8  # bytes, against bank conflicts
_LEAST_PIPELINED_STEPS = 3


class Buffer(NamedTuple):
    name: str
    bytes: int


def lds_buffers(work: Work, capacity: int) -> list[Buffer]:
    """Rows are padded only if all the padding fits. Upstream: GPUReduceBankConflictsPass."""
    wanted = _unpadded(work)
    options = work.config.options
    if options is None or options.pads_lds_rows:
        padded = [Buffer(name, size + size // row * _ROW_PADDING) for name, size, row in wanted]
        if sum([size for _, size in padded]) <= capacity:
            return padded
    return [Buffer(name, size) for name, size, _ in wanted]


def _unpadded(work: Work) -> list[tuple[str, int, int]]:
    """Each buffer's name, its bytes, and the bytes of one row."""
    config, tile, group = work.config, work.tile, work.dispatch.group
    if not config.tilings:
        return []
    tiling, root = config.tilings[0], group.root
    copies = 1
    if work.dma and config.options and work.steps >= _LEAST_PIPELINED_STEPS:
        copies = max(config.options.prefetch_stages, 1)

    buffers = []
    for index in tiling.promote_operands or ():
        operand = root.operands[index]
        row = tile[operand.axes[-1]] * BITS[operand.dtype] // 8
        buffers.append((operand.name, copies * operand_bytes(operand, tile), row))
    if tiling.intrinsic and group.updates_in_place:
        row = tiling.intrinsic.n * BITS[root.output.dtype] // 8
        buffers.append(("accumulator", operand_bytes(root.output, tile), row))
    for each in config.tilings:
        waves = prod(each.subgroup_basis.counts) if each.subgroup_basis else 1
        if each.partial_reduction and waves > 1:
            output = each.nest.output
            row = waves * BITS[output.dtype] // 8
            buffers.append(("sums of waves", waves * operand_bytes(output, tile), row))
    return buffers
