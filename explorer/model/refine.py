"""A kernel's load, corrected by the instructions that the compiler really gave it."""

from copy import replace
from math import prod

from iree_explorer.model.assembly import MainLoop
from iree_explorer.model.latency import Timing
from iree_explorer.model.load import Load
from iree_explorer.model.step import NO_MFMA
from iree_explorer.model.work import Work
from iree_explorer.targets.hardware import VECTOR_POINTS_PER_CLOCK
from iree_explorer.targets.known import LANES

_SCRATCH_REGISTERS = 4  # that one spill instruction usually moves


def refined(load: Load, work: Work, loop: MainLoop, resident: int, timing: Timing) -> Load:
    """With the real occupancy, and the main loop's real loads, spills and AGPR copies."""
    mix, step, per_step = loop.mix, load.step, _trips(load, work, loop) / work.steps
    runs = work.waves * work.steps * per_step
    vector = runs * mix.vector * LANES / VECTOR_POINTS_PER_CLOCK
    if step is not NO_MFMA:  # the constants already charge for the usual ones beside the MFMAs
        usual = step.mfma_clocks / timing.mfma_share + step.gathers * timing.gather_clocks
        usual += step.f8_scores * timing.f8_softmax_clocks
        vector = max(load.vector_clocks, vector - work.steps * usual)
    return replace(
        load,
        resident=resident,
        vector_clocks=vector,
        spilled=per_step * mix.scratch / 2 * _SCRATCH_REGISTERS,  # there and back
        agpr_copies=per_step * mix.agpr_copies / 2,
        traffic=replace(load.traffic, loads=runs * mix.memory),
    )


def _trips(load: Load, work: Work, loop: MainLoop) -> float:
    """How often a wave runs the loop, which LLVM may have unrolled."""
    if not loop.is_loop:
        return 1
    if not loop.mix.matrix:
        each = work.threads * loop.loaded
        return max(1, load.traffic.loaded / each) if each else work.steps
    in_a_step = 0.0
    for _, x, extents, _, _ in work.products:
        if x.virtual:  # it stands for several instructions
            return work.steps
        in_a_step += prod(extents) / (x.batch * x.m * x.n * x.k * work.waves)
    return max(1, work.steps * in_a_step / loop.mix.matrix)
