"""LDS as the compiled kernel has it, which is not what the heuristics budget for."""

from math import prod
from typing import NamedTuple

from iree_explorer.ir.arithmetic import round_up
from iree_explorer.ir.dtypes import BITS
from iree_explorer.model.work import Work, operand_bytes

_ROW_PADDING = 8  # bytes, against bank conflicts
_ALIGNMENT = 16
_LEAST_PIPELINED_STEPS = 3


class Buffer(NamedTuple):
    name: str
    bytes: int


def lds_buffers(work: Work, capacity: int) -> list[Buffer]:
    """Rows are padded only if all the padding fits. Upstream: GPUReduceBankConflictsPass."""
    wanted = _unpadded(work)
    options = work.config.options
    if options is None or options.pads_lds_rows:
        padded = _laid_out(
            [(name, size + size // row * _ROW_PADDING) for name, size, row in wanted]
        )
        if sum([size for _, size in padded]) <= capacity:
            return padded
    return _laid_out([(name, size) for name, size, _ in wanted])


def _laid_out(buffers: list[tuple[str, int]]) -> list[Buffer]:
    """The gap that aligns the next buffer counts with this one."""
    aligned = [Buffer(name, round_up(size, _ALIGNMENT)) for name, size in buffers[:-1]]
    return aligned + [Buffer(*last) for last in buffers[-1:]]


def _unpadded(work: Work) -> list[tuple[str, int, int]]:
    """Each buffer's name, its bytes, and the bytes of one row."""
    config, tile, group = work.config, work.tile, work.dispatch.group
    if not config.tilings:
        return []
    tiling, root = config.tilings[0], work.root
    copies = 1
    if work.dma and config.options and work.steps >= _LEAST_PIPELINED_STEPS:
        copies = max(config.options.prefetch_stages, 1)

    buffers = []
    for index in tiling.promote_operands or ():
        operand = root.operands[index]
        row = max(1, tile[operand.axes[-1]] * BITS[operand.dtype] // 8)
        buffers.append((operand.name, copies * operand_bytes(operand, tile), row))
    if tiling.intrinsic and group.updates_in_place:
        row = tiling.intrinsic.n * BITS[root.output.dtype] // 8
        buffers.append(("accumulator", operand_bytes(root.output, tile), row))
    if root.kind == "attention":
        return buffers + _between_products(work)
    for each in config.tilings:
        waves = prod(each.subgroup_basis.counts) if each.subgroup_basis else 1
        if each.partial_reduction and waves > 1:
            output = each.nest.output
            row = waves * BITS[output.dtype] // 8
            buffers.append(("sums of waves", waves * operand_bytes(output, tile), row))
    return buffers


def _between_products(work: Work) -> list[tuple[str, int, int]]:
    """Attention's scores, if they must change layout; or the state that its waves exchange."""
    pv = work.config.tilings[-1]
    if pv.intrinsic and not pv.column_major:
        scores = pv.nest.inputs[0]
        row = work.tile[scores.axes[-1]] * BITS[scores.dtype] // 8
        return [("scores", operand_bytes(scores, work.tile), row)]
    if work.waves > 1 and pv.lane_basis:
        share = operand_bytes(work.root.output, work.tile) + 24
        return [("states of waves", work.waves * share, share)]
    return []
