"""A kernel's time: what each resource would need alone, combined with partial overlap."""

from collections.abc import Mapping
from math import log2, prod
from typing import NamedTuple

from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.ir.dtypes import BITS
from iree_explorer.model.constants import Timing
from iree_explorer.model.registers import Demand
from iree_explorer.model.work import Work, operand_bytes, tensor_bytes
from iree_explorer.targets.hardware import VECTOR_POINTS_PER_CLOCK, Gpu, matrix_points_per_clock
from iree_explorer.targets.known import LANES, LOAD_BITS, SIMDS

_FULL_LOAD = LOAD_BITS // 8


class Terms(NamedTuple):
    """Microseconds. All but the launch overlap."""

    launch: float
    issue: float  # matrix and vector instructions on the busiest compute unit, padding included
    lds: float
    l2: float  # every workgroup's own loads and stores
    memory: float  # each tensor once
    waits: float  # load latency and barriers

    @property
    def bound(self) -> str:
        return self._fields[self.index(max(self))]


def load_bytes(work: Work) -> int:
    """The widest load that the rows of every streamed operand allow."""
    width, sizes = _FULL_LOAD, work.dispatch.sizes
    for operand in work.root.inputs:
        if operand.axes:
            axis = operand.axes[-1]
            elements = sizes[axis] | work.tile[axis]
            width = min(width, max(1, (elements & -elements) * BITS[operand.dtype] // 8))
    return width


def terms(work: Work, need: Demand, width: int, resident: int, gpu: Gpu, timing: Timing) -> Terms:
    group, sizes, tile = work.dispatch.group, work.dispatch.sizes, work.tile
    in_turn = ceil_div(work.workgroups, gpu.compute_units)  # on the busiest compute unit
    us = in_turn / (1e3 * gpu.clock_ghz)  # of one clock spent by every workgroup

    covered = {loop: sizes[loop] for loop in group.loops}  # by one workgroup, over all its steps
    for loop in work.root.parallel:
        covered[loop] = min(sizes[loop], tile[loop])
    lanes_used = min(1, work.config.threads / LANES)
    simds_used = min(SIMDS, min(resident, in_turn) * work.waves) * lanes_used

    loaded = stored = whole = 0
    for operand in group.loads:
        loaded += operand_bytes(operand, covered)
        whole += tensor_bytes(operand, sizes)
    for operand in group.stores:
        stored += operand_bytes(operand, covered)
        whole += operand_bytes(operand, sizes)
    lds = 0.0
    if work.config.intrinsic:
        lds = loaded + work.steps * need.fragments * 4 * work.config.threads
    narrow = 1 + timing.narrow_load_cost * log2(_FULL_LOAD / width)

    waits = work.steps * timing.step_wait_clocks + timing.round_wait_clocks
    return Terms(
        timing.launch_us,
        us * _issue_clocks(work, covered) / (simds_used * timing.issue_efficiency),
        us * lds / (gpu.lds_bytes_per_clock * timing.lds_efficiency),
        us * (loaded * narrow + stored) / timing.l2_bytes_per_clock,
        whole * work.dispatch.splits / (1e6 * gpu.hbm_tbps * timing.memory_efficiency),
        ceil_div(in_turn, resident) * waits / (1e3 * gpu.clock_ghz),
    )


def _issue_clocks(work: Work, covered: Mapping[str, int]) -> float:
    """Of one SIMD, if it did all of a workgroup's arithmetic."""
    group, config = work.dispatch.group, work.config
    points = [nest.cost * prod([covered[loop] for loop in nest.loops]) for nest in group.nests]
    root = group.nests.index(group.root)
    if group.root.kind == "attention":  # its cost is the softmax's, for each score
        _, _, n, k1, _ = group.root.attention_roles
        values, head = covered[n[0]], covered[k1[0]]
        scores = points[root] // (values * head * group.root.cost)
        points[root] = scores * (group.root.cost + (0 if config.intrinsic else values + head))
    elif config.intrinsic:
        points[root] = 0
    clocks = sum(points) / VECTOR_POINTS_PER_CLOCK
    for tiling in config.tilings:
        if tiling.intrinsic:
            padded = work.steps * prod([work.tile[loop] for loop in tiling.nest.loops])
            clocks += padded / matrix_points_per_clock(tiling.intrinsic)
    return clocks


def total_us(parts: Terms, timing: Timing) -> float:
    launch, *overlapping = parts
    order = timing.overlap
    return float(launch + sum([term**order for term in overlapping]) ** (1 / order))
