"""A kernel's time: what each part of the GPU would need alone, combined with partial overlap."""

from typing import NamedTuple

from iree_explorer.model.load import NO_MFMA, Load
from iree_explorer.model.traffic import kept
from iree_explorer.targets import hardware
from iree_explorer.targets.hardware import L2_BYTES, LINE_BYTES, Gpu
from iree_explorer.targets.known import SIMDS

_LOAD_CLOCKS = 16  # L1 takes four lanes' addresses per clock, whatever their width
_STEPS_IN_FLIGHT = 4  # LLVM unrolls a loop without barriers, and starts its loads together
_DMA_STEPS_IN_FLIGHT = 2  # DMA fills the next buffer before it waits for this one
_HBM_EXTRA_CLOCKS = hardware.HBM_CLOCKS - hardware.INFINITY_CACHE_CLOCKS


class Timing(NamedTuple):
    """The fitted constants. Where one has a twin for gfx950, it is for gfx942."""

    launch_us: float  # the least that a profiler reports for a kernel
    gfx950_launch_us: float
    launch_gap_us: float  # from the end of one kernel of a call to the start of the next
    workgroup_clocks: float  # to start a workgroup, fill its first tiles and drain its last stores
    # Issue. Clocks are a SIMD's, for one wave's instruction.
    mfma_share: float  # of the peak rate at which a SIMD issues MFMAs
    gather_clocks: float  # to read one element from LDS and pack it into a register
    softmax_clocks: float  # for one of attention's scores, beyond what hides behind the MFMAs
    f8_softmax_clocks: float  # the same, where the scores are converted to 8 bits
    agpr_clocks: float  # to copy a register to an AGPR and back
    store_clocks: float  # to convert an accumulator and find its address
    masked_store_clocks: float  # more, if the store has a branch around it
    # Memory. Clocks are a compute unit's.
    lds_write_clocks: float  # more for each phase of a write, to bring its data from registers
    l1_lines: float  # a step's cache lines at which L1 keeps half of them for the next step
    line_clocks: float  # to take a cache line from L2
    gfx950_line_clocks: float
    store_run_clocks: float  # to send a run of adjacent bytes to L2
    xcd_gbps: float  # between one XCD's L2 and the Infinity Cache
    gfx950_xcd_gbps: float
    hit_clocks: float  # that a step waits for its loads, if L2 has all the data
    miss_clocks: float  # more, if L2 doesn't
    copy_wait_clocks: float  # for each trip of a loop that copies a tile
    spill_share: float  # of the register budget that can be held all through a step
    spill_clocks: float  # for a register beyond that to go to scratch memory and back
    # Energy, which sets the time when the GPU lowers its clock to stay in its power limit.
    flop_picojoules: float  # for 16-bit operands, and in proportion for other widths
    gfx950_flop_picojoules: float
    l2_picojoules: float  # for a byte to go from L2 through LDS to registers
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
    return timing.scale * (launch + timing.launch_gap_us + moving)


def latency(load: Load, timing: Timing) -> tuple[Terms, float]:
    """The terms, and the time in microseconds."""
    gpu, step, moved, waves, steps = load.gpu, load.step, load.traffic, load.waves, load.steps
    if gpu.arch == "gfx950":
        launch, line_clocks = timing.gfx950_launch_us, timing.gfx950_line_clocks
        xcd_gbps, flop_pj = timing.gfx950_xcd_gbps, timing.gfx950_flop_picojoules
    else:
        launch, line_clocks = timing.launch_us, timing.line_clocks
        xcd_gbps, flop_pj = timing.xcd_gbps, timing.flop_picojoules
    share = load.workgroups / gpu.compute_units
    in_turn = -(-load.workgroups // gpu.compute_units)  # on the busiest compute unit
    at_once = load.resident if load.resident < in_turn else in_turn

    # The clocks for which one workgroup keeps each part of its compute unit busy.
    issue = load.vector_clocks + steps * (
        step.mfma_clocks / timing.mfma_share
        + step.gathers * timing.gather_clocks
        + step.scores * timing.softmax_clocks
        + step.f8_scores * timing.f8_softmax_clocks
        + waves * load.agpr_copies * timing.agpr_clocks
    )
    issue += step.stores * (timing.store_clocks + moved.masked_stores * timing.masked_store_clocks)
    reads = steps * step.lds_read_clocks
    writes = steps * (step.lds_write_clocks + step.lds_write_phases * timing.lds_write_clocks)
    loads, stores = moved.loads * _LOAD_CLOCKS, moved.store_runs * timing.store_run_clocks
    lines = moved.lines + moved.lines_again * (1 - kept(moved.l1_lines * at_once, timing.l1_lines))
    spills = load.registers - load.register_budget * (1 if step is NO_MFMA else timing.spill_share)
    spills = steps * spills * step.passes**0.5 * timing.spill_clocks if spills > 0 else 0

    # The clocks that it takes when it has the compute unit to itself.
    from_hbm = load.cold or moved.unique > hardware.INFINITY_CACHE_BYTES
    misses = 1 if load.cold else 1 - kept(moved.fetched + moved.written, L2_BYTES * gpu.xcds)
    wait = misses * (timing.miss_clocks + from_hbm * _HBM_EXTRA_CLOCKS)
    own = issue * -(-waves // SIMDS) / waves
    if step is NO_MFMA:
        path = own + loads + steps * (timing.hit_clocks + wait / _STEPS_IN_FLIGHT)
    else:
        wait = loads + steps * (timing.hit_clocks + wait) / (
            _DMA_STEPS_IN_FLIGHT if load.dma else 1
        )
        if load.ping_pong:
            path = max(own, reads + writes, wait)
        else:
            own = (own * own + reads * reads) ** 0.5
            path = writes + ((own**4 + wait**4) ** 0.25 if step.prefetches else own + wait)
        path += steps * step.copy_waits * timing.copy_wait_clocks
    path += spills * waves**0.25 + stores + timing.workgroup_clocks

    scale = timing.scale
    clock_us, relief = scale * 1e-3 / gpu.clock_ghz, timing.last_round_relief
    whole_rounds = -(-in_turn // at_once)
    rounds = whole_rounds - relief * (whole_rounds - max(1, share / at_once))
    turns = in_turn - relief * (in_turn - share) if in_turn > 1 else 1
    us, together = clock_us * turns, at_once * waves
    energy = steps * step.flops * flop_pj + lines * LINE_BYTES * timing.l2_picojoules
    fabric = max(moved.unique, misses * moved.fetched + moved.written)
    terms = Terms(
        scale * (launch + load.cold * timing.launch_gap_us),
        issue_us := us * issue * -(-together // SIMDS) / together,
        lds_us := us * (reads + writes),
        l1_us := us * (loads + stores),
        l2_us := us * (lines * line_clocks + stores),
        fabric_us := scale * fabric / (1e3 * xcd_gbps * gpu.xcds),
        hbm_us := scale * from_hbm * moved.unique / (1e6 * gpu.streaming_tbps),
        spills_us := us * spills * waves,
        power_us := scale * load.workgroups * energy / (1e6 * gpu.watts),
        path_us := clock_us * rounds * path,
    )

    # A workgroup that runs alone takes its critical path. Those beside it add to its waits.
    order = timing.overlap
    busy = max(issue_us, lds_us) ** order + (max(l1_us, l2_us) + spills_us) ** order
    total = path_us**order + busy * max(0, 1 - (rounds / turns) ** order)
    total += max(fabric_us, hbm_us) ** order + power_us**order
    return terms, terms.launch + total ** (1 / order)
