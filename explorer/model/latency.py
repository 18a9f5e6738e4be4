"""A kernel's time: what each resource would need alone, combined with partial overlap."""

from math import log2, prod
from typing import NamedTuple

from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.ir.dtypes import BITS
from iree_explorer.model.constants import Timing
from iree_explorer.model.registers import Demand
from iree_explorer.model.work import Work, operand_bytes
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
    for operand in work.dispatch.group.root.inputs:
        if operand.axes:
            axis = operand.axes[-1]
            elements = sizes[axis] | work.tile[axis]
            width = min(width, max(1, (elements & -elements) * BITS[operand.dtype] // 8))
    return width


def terms(work: Work, need: Demand, width: int, resident: int, gpu: Gpu, timing: Timing) -> Terms:
    group, sizes, tile = work.dispatch.group, work.dispatch.sizes, work.tile
    root, intrinsic = group.root, work.config.intrinsic
    in_turn = ceil_div(work.workgroups, gpu.compute_units)  # on the busiest compute unit
    us = in_turn / (1e3 * gpu.clock_ghz)  # of one clock spent by every workgroup

    covered = dict(sizes)
    for loop in root.parallel:
        covered[loop] = min(sizes[loop], tile[loop])
    clocks = lds = 0.0
    for nest in group.nests:
        if intrinsic and nest is root:
            clocks += work.steps * prod(tile.values()) / matrix_points_per_clock(intrinsic)
        else:
            points = prod([covered[loop] for loop in nest.loops])
            clocks += nest.cost * points / VECTOR_POINTS_PER_CLOCK
    lanes_used = min(1, work.config.threads / LANES)
    simds_used = min(SIMDS, min(resident, in_turn) * work.waves) * lanes_used

    loaded = stored = whole = 0
    for operand in group.loads:
        loaded += operand_bytes(operand, covered)
        whole += operand_bytes(operand, sizes)
    for operand in group.stores:
        stored += operand_bytes(operand, covered)
        whole += operand_bytes(operand, sizes)
    if intrinsic:
        lds = loaded + work.steps * need.fragments * 4 * work.config.threads
    narrow = 1 + timing.narrow_load_cost * log2(_FULL_LOAD / width)

    waits = work.steps * timing.step_wait_clocks + timing.round_wait_clocks
    return Terms(
        timing.launch_us,
        us * clocks / (simds_used * timing.issue_efficiency),
        us * lds / (gpu.lds_bytes_per_clock * timing.lds_efficiency),
        us * (loaded * narrow + stored) / timing.l2_bytes_per_clock,
        whole * work.dispatch.splits / (1e6 * gpu.hbm_tbps * timing.memory_efficiency),
        ceil_div(in_turn, resident) * waits / (1e3 * gpu.clock_ghz),
    )


def total_us(parts: Terms, timing: Timing) -> float:
    launch, *overlapping = parts
    order = timing.overlap
    return float(launch + sum([term**order for term in overlapping]) ** (1 / order))
