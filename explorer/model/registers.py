"""Vector registers a lane, estimated from what a wave must hold at once."""

from collections.abc import Mapping
from math import prod
from operator import mul
from typing import NamedTuple

from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.ir.config import Tiling
from iree_explorer.ir.dtypes import BITS
from iree_explorer.model.constants import RegisterCosts
from iree_explorer.model.work import Work, operand_bytes
from iree_explorer.targets.hardware import REGISTERS_PER_LANE
from iree_explorer.targets.known import LANES, SIMDS

_UNROLLED = 64  # LLVM unrolls a scalar loop to about this many values in flight


class Demand(NamedTuple):
    """What one lane holds, in 32-bit words."""

    base: float
    accumulators: float
    fragments: float  # operands on their way from LDS into instructions
    loads: float  # operands on their way from memory
    addresses: float  # separate loads, each with an offset and perhaps a mask


def demand(work: Work, load_bytes: int) -> tuple[str, Demand]:
    """The kind of kernel, and its demand. `load_bytes` is the width of one load."""
    config, tile, root = work.config, work.tile, work.root
    words = 4 * config.threads
    outputs = operand_bytes(root.output, tile)
    loads = sum([operand_bytes(operand, tile) for operand in root.inputs]) / words
    if config.intrinsic:
        fragments = sum([_fragment_words(tiling, tile) for tiling in config.tilings])
        if root.kind == "attention":
            scores = operand_bytes(config.tilings[1].nest.output, tile)
            return "attention", Demand(1, outputs / words, fragments, loads, scores / words)
        addresses = 4 * loads / load_bytes
        return "matrix", Demand(1, outputs / words, fragments, 0 if work.dma else loads, addresses)
    if root.kind == "attention" and config.pipeline == "VectorDistribute":
        lanes = prod(config.tilings[1].lane_basis.counts) if config.tilings[1].lane_basis else 1
        loads *= LANES / lanes
        return "decode", Demand(1, outputs / 4, 0, loads, 4 * loads / load_bytes)
    if config.pipeline == "VectorDistribute":
        sums = outputs / 4 * prod([tile[x] for x in root.reduced]) / config.threads
        unrolled = min(work.steps * loads, _UNROLLED) if work.steps > 1 else 0
        return "lanes", Demand(1, sums, unrolled, loads, 4 * loads / load_bytes)
    if root.kind == "scan":  # a loop with one element in flight
        return "pointwise", Demand(1, 1, 0, 1, 1)
    elements = prod([tile[loop] for loop in root.parallel]) / config.threads
    if not root.reduced:
        return "pointwise", Demand(
            1, outputs / words, elements * (root.cost > 4), loads, loads / load_bytes
        )
    points = prod(tile.values()) / config.threads
    whole = work.steps * points
    if work.dispatch.group.several_reductions or root.kind == "argmax":
        return "unrolled", Demand(
            1, elements, min(whole, _UNROLLED), min(whole, REGISTERS_PER_LANE), 0
        )
    return "threads", Demand(1, elements, min(whole, _UNROLLED), min(points, _UNROLLED), 0)


def _fragment_words(tiling: Tiling, tile: Mapping[str, int]) -> float:
    """A lane's share of the operands that its wave multiplies in one step."""
    intrinsic, nest = tiling.intrinsic, tiling.nest
    if intrinsic is None:
        return 0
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


def register_budget(waves: int) -> int:
    """The most that a lane may have, since a whole workgroup must fit on one compute unit."""
    return REGISTERS_PER_LANE // ceil_div(waves, SIMDS) // 8 * 8


def registers_wanted(need: Demand, costs: RegisterCosts) -> int:
    return round(sum(map(mul, need, costs)))
