"""A kernel's time: what each part of the GPU would need alone, combined with partial overlap."""

from math import hypot
from typing import NamedTuple

from iree_explorer.model.load import Load
from iree_explorer.model.step import NO_MFMA
from iree_explorer.model.traffic import kept
from iree_explorer.targets import hardware
from iree_explorer.targets.hardware import L2_BYTES, LINE_BYTES, Gpu
from iree_explorer.targets.known import SIMDS

_STEPS_IN_FLIGHT = 2  # with DMA's two buffers, or in a loop without barriers that LLVM unrolls
_STORES_IN_FLIGHT = 64  # a wave counts its memory instructions in six bits


class Timing(NamedTuple):
    """The fitted constants. Where one has a twin for gfx950, it is for gfx942."""

    launch_us: float  # the least that a kernel takes, its dispatch included
    gfx950_launch_us: float
    workgroup_clocks: float  # to start a workgroup and to end it
    # Issue. Clocks are a SIMD's, for one wave's instruction.
    mfma_share: float  # of the peak rate at which a SIMD issues MFMAs
    gather_clocks: float  # to read one element from LDS and pack it into a register
    softmax_clocks: float  # for one of attention's scores, beyond what hides behind the MFMAs
    f8_softmax_clocks: float  # the same, where the scores are converted to 8 bits
    padding_clocks: float  # in each step, to mask the loads of a tile that doesn't divide M or N
    agpr_clocks: float  # to copy a register to an AGPR and back
    store_clocks: float  # to convert an accumulator and find its address
    masked_store_clocks: float  # more, if the store has a branch around it
    # Memory. Clocks are a compute unit's.
    lds_read_share: float  # of a read's phases, those that no other access overlaps
    lds_write_clocks: float  # more for each phase of a write, to bring its data from registers
    load_clocks: float  # for L1 to take a wave's load, of any width
    l1_lines: float  # a step's cache lines at which L1 keeps half of them for the next step
    line_clocks: float  # to take a cache line from L2
    store_run_clocks: float  # to send a run of adjacent bytes to L2
    xcd_gbps: float  # between one XCD's L2 and the Infinity Cache
    gfx950_xcd_gbps: float
    miss_clocks: float  # that a step waits for its loads from the Infinity Cache
    store_wait_clocks: float  # for each store beyond those that a wave can have in flight
    copy_wait_clocks: float  # for each trip of a loop that copies a tile
    spill_clocks: float  # for a register to go to scratch memory and back
    # Energy, which sets the time when the GPU lowers its clock to stay in its power limit.
    flop_picojoules: float  # for 16-bit operands, and in proportion for other widths
    gfx950_flop_picojoules: float
    l2_picojoules: float  # for a byte to go from L2 through LDS to registers
    gfx950_l2_picojoules: float
    dma_energy_share: float  # of that, when DMA puts it straight into LDS
    # How the terms combine.
    last_round_relief: float  # a partly filled round takes 0: a whole round's time, 1: its share
    overlap: float  # terms combine as a norm of this order: 1 adds them, infinity takes the largest
    scale: float = 1  # of all times. Only a calibration changes it


class Terms(NamedTuple):
    """The microseconds that each part of the GPU would need alone. All but the launch overlap."""

    launch: float
    issue: float  # MFMA and vector instructions on the busiest SIMD, padding included
    lds: float
    l1: float
    l2: float
    infinity_cache: float
    hbm: float
    spills: float
    power: float
    critical_path: float  # one workgroup's own work and waits, for each round: more waves hide it

    @property
    def bound(self) -> str:
        return self._fields[self.index(max(self))]


TERM_NAMES = {
    "launch": "Launch",
    "issue": "MFMA and VALU",
    "lds": "LDS",
    "l1": "L1",
    "l2": "L2",
    "infinity_cache": "Infinity Cache",
    "hbm": "HBM",
    "spills": "Spills",
    "power": "Power limit",
    "critical_path": "Critical path",
}


def transfer_us(read: float, written: float, gpu: Gpu, timing: Timing) -> float:
    """The time of a copy or a fill of that many bytes, which the host asks for between kernels."""
    launch = timing.gfx950_launch_us if gpu.arch == "gfx950" else timing.launch_us
    moving = (read + written) / (1e6 * gpu.streaming_tbps)
    return timing.scale * (launch + moving)


def latency(load: Load, timing: Timing) -> tuple[Terms, float]:
    """The terms, and the time in microseconds."""
    gpu, step, moved, waves, steps = load.gpu, load.step, load.traffic, load.waves, load.steps
    if gpu.arch == "gfx950":
        launch, xcd_gbps = timing.gfx950_launch_us, timing.gfx950_xcd_gbps
        flop_pj, byte_pj = timing.gfx950_flop_picojoules, timing.gfx950_l2_picojoules
    else:
        launch, xcd_gbps = timing.launch_us, timing.xcd_gbps
        flop_pj, byte_pj = timing.flop_picojoules, timing.l2_picojoules
    in_turn = -(-load.workgroups // gpu.compute_units)  # on the busiest compute unit
    at_once = load.resident if load.resident < in_turn else in_turn

    # One workgroup: the clocks for which it keeps each part of its compute unit busy, and its
    # `path`, the clocks that it takes with the compute unit to itself.
    issue, lines = load.vector_clocks, moved.lines
    loads, stores = moved.loads * timing.load_clocks, moved.store_runs * timing.store_run_clocks
    if moved.lines_again:
        lines += moved.lines_again * (1 - kept(moved.l1_lines * at_once, timing.l1_lines))
    from_hbm = load.cold or moved.unique > hardware.INFINITY_CACHE_BYTES
    misses = 1 if load.cold else 1 - kept(moved.fetched + moved.written, L2_BYTES * gpu.xcds)
    wait = misses * (hardware.HBM_CLOCKS if from_hbm else timing.miss_clocks)
    on_a_simd = -(-waves // SIMDS) / waves
    if step is NO_MFMA:
        lds = 0.0
        fresh = min(1, lines / steps) * lines / (moved.lines + moved.lines_again or 1)
        each = (hardware.L2_CLOCKS + wait * fresh) / _STEPS_IN_FLIGHT  # only new lines can miss
        path = issue * on_a_simd + loads + steps * each
    else:
        issue += steps * (
            step.mfma_clocks / timing.mfma_share
            + step.gathers * timing.gather_clocks
            + step.scores * timing.softmax_clocks
            + step.f8_scores * timing.f8_softmax_clocks
            + waves * (load.agpr_copies * timing.agpr_clocks + load.padded * timing.padding_clocks)
        )
        reads = steps * step.lds_read_clocks * timing.lds_read_share
        writes = steps * (step.lds_write_clocks + step.lds_write_phases * timing.lds_write_clocks)
        lds = reads + writes
        own, waits = max(issue * on_a_simd, reads), loads + steps * wait
        if load.dma:  # no wave gets past the barrier until L1 has taken most of the loads
            writes, waits = loads / _STEPS_IN_FLIGHT, loads + steps * wait / _STEPS_IN_FLIGHT
            byte_pj *= timing.dma_energy_share
        if load.ping_pong:
            path = max(own, lds, waits)
        else:
            path = writes + (max(own, waits) if step.prefetches else own + waits)
        path += steps * step.copy_waits * timing.copy_wait_clocks
        if step.stores > _STORES_IN_FLIGHT * waves:
            path += (step.stores / waves - _STORES_IN_FLIGHT) * timing.store_wait_clocks
        issue += moved.stores * (
            timing.store_clocks + moved.masked_stores * timing.masked_store_clocks
        )
    spills = steps * load.spilled * timing.spill_clocks
    path += spills + timing.workgroup_clocks + 2 * (wait + stores)  # first loads and last stores

    # The whole kernel, in microseconds.
    scale, turns = timing.scale, 1.0
    if waves < SIMDS:  # small workgroups spread over the SIMDs between them
        on_a_simd = -(-at_once * waves // SIMDS) / (at_once * waves)
    if in_turn > 1:
        turns = in_turn - timing.last_round_relief * (in_turn - load.workgroups / gpu.compute_units)
    clock_us, rounds = scale * 1e-3 / gpu.clock_ghz, -(-in_turn // at_once)
    us = clock_us * turns
    energy = steps * step.flops * flop_pj + lines * LINE_BYTES * byte_pj
    fabric = max(moved.unique, misses * moved.fetched + moved.written)
    terms = Terms(
        launch_us := scale * launch,
        issue_us := us * issue * on_a_simd,
        lds_us := us * lds,
        l1_us := us * (loads + stores),
        l2_us := us * (lines * timing.line_clocks + stores),
        fabric_us := scale * fabric / (1e3 * xcd_gbps * gpu.xcds),
        hbm_us := scale * moved.unique / (1e6 * gpu.streaming_tbps) if from_hbm else 0,
        spills_us := us * spills,
        power_us := scale * load.workgroups * energy / (1e6 * gpu.watts),
        path_us := clock_us * rounds * path,
    )

    # A workgroup that runs alone takes its critical path. Those beside it add to its waits.
    order = timing.overlap
    busy = hypot(issue_us**order, lds_us**order) + (max(l1_us, l2_us) + spills_us) ** order
    total = path_us**order + (busy * (1 - (rounds / turns) ** order) if turns > rounds else 0)
    total = max(total, max(issue_us, lds_us, l1_us, l2_us) ** order)
    total += max(fabric_us, hbm_us) ** order + power_us**order
    return terms, launch_us + total ** (1 / order)
