"""A kernel's load, corrected by the instructions that the compiler really gave it."""

from dataclasses import replace
from math import prod

from iree_explorer.model.assembly import MainLoop
from iree_explorer.model.latency import Timing, matrix_share
from iree_explorer.model.load import Load
from iree_explorer.model.work import Work
from iree_explorer.targets.hardware import VECTOR_POINTS_PER_CLOCK
from iree_explorer.targets.known import LANES


def refined(load: Load, work: Work, loop: MainLoop, resident: int, timing: Timing) -> Load:
    mix, runs = loop.mix, work.waves * trips(load, work, loop)
    vector = runs * mix.vector * LANES / VECTOR_POINTS_PER_CLOCK
    if load.matrix_clocks:  # the fitted share of the peak leaves room for some
        slack = load.matrix_clocks * (1 / matrix_share(load.gpu, timing) - 1)
        vector = max(load.vector_clocks, vector - slack)
    return replace(
        load,
        resident=resident,
        vector_clocks=vector,
        spilled=runs * mix.scratch / 2,  # there and back
        parked=runs * mix.parking / 2,
        traffic=load.traffic._replace(loads=runs * mix.memory),
    )


def trips(load: Load, work: Work, loop: MainLoop) -> float:
    """How often a wave runs the loop, which LLVM may have unrolled."""
    if not loop.is_loop:
        return 1
    if not loop.mix.matrix:
        each = work.config.threads * loop.loaded
        return max(1, load.traffic.loaded / each) if each else work.steps
    in_a_step = 0.0
    for tiling in work.config.lowering_configs:
        if x := tiling.intrinsic:
            if x.virtual:  # it stands for several
                return work.steps
            points = prod([work.tile[name] for name in tiling.nest.loops])
            in_a_step += points / (x.batch * x.m * x.n * x.k * work.waves)
    return max(1, work.steps * in_a_step / loop.mix.matrix)
