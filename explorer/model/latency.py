"""A kernel's time: what each resource would need alone, combined with partial overlap."""

from typing import NamedTuple

from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.model.load import Load
from iree_explorer.targets.hardware import INFINITY_CACHE_BYTES, STREAMING_SHARE, Gpu
from iree_explorer.targets.known import SIMDS

_CLOCKS_A_LOAD = 4  # a compute unit takes 16 lanes' addresses a clock
_EXPOSED_STORES = 0.5  # a workgroup ends before its stores have drained


class Timing(NamedTuple):
    """The fitted constants."""

    launch_us: float
    gfx942_matrix_share: float  # of the peak rate that is sustained
    gfx950_matrix_share: float
    transposing_cost: float  # extra LDS time for a fragment that is gathered
    line_clocks: float  # for a compute unit to take a cache line from L2; half on gfx950
    store_clocks: float  # a byte; half on gfx950
    masked_store_cost: float  # extra time for stores of single elements
    refetch_share: float  # the rate at which L2s fetch data again, as a share of HBM's peak
    round_clocks: float  # first loads and last stores of a round of workgroups
    spill_clocks: float
    park_clocks: float
    last_round_relief: float  # a partly filled round takes 0: a whole one's time, 1: its share
    overlap: float  # terms combine as a norm of this order: 1 adds them, infinity takes the largest


class Terms(NamedTuple):
    """Microseconds. All but the launch overlap."""

    launch: float
    issue: float  # matrix and vector instructions on the busiest compute unit, padding included
    lds: float
    l2: float
    infinity_cache: float
    hbm: float
    spills: float
    critical_path: float  # one workgroup's own work and waits, for each round: more waves hide it

    @property
    def bound(self) -> str:
        return self._fields[self.index(max(self))]


TERM_NAMES = dict(
    zip(
        Terms._fields,
        ("Launch", "Issue", "LDS", "L2", "Infinity Cache", "HBM", "Spills", "Critical path"),
    )
)


def matrix_share(gpu: Gpu, timing: Timing) -> float:
    return timing.gfx950_matrix_share if gpu.arch == "gfx950" else timing.gfx942_matrix_share


def latency(load: Load, timing: Timing) -> tuple[Terms, float]:
    """The terms, and the time in microseconds."""
    gpu, moved, waves = load.gpu, load.traffic, load.waves
    newer = gpu.arch == "gfx950"

    # Clocks for one workgroup.
    issue = load.matrix_clocks / matrix_share(gpu, timing) + load.vector_clocks
    lds = load.lds_bytes + timing.transposing_cost * load.transposed_bytes
    lds /= 4 * gpu.lds_banks
    spills = load.spilled * timing.spill_clocks + load.parked * timing.park_clocks
    loads = max(moved.lines * timing.line_clocks / (1 + newer), moved.loads * _CLOCKS_A_LOAD)
    stores = moved.stored * timing.store_clocks / (1 + newer)
    stores *= 1 + timing.masked_store_cost * moved.masked_stores
    own = issue / min(SIMDS, waves) + lds + spills
    own = max(own, load.load_waits) if load.prefetches else own + load.load_waits

    in_turn = ceil_div(load.workgroups, gpu.compute_units)  # on the busiest compute unit
    at_once = min(load.resident, in_turn)
    empty = in_turn - max(1, load.workgroups / gpu.compute_units)
    clock_us = 1e-3 / gpu.clock_ghz
    us = clock_us * (in_turn - timing.last_round_relief * empty)
    path = own + timing.round_clocks + _EXPOSED_STORES * stores
    hbm_us = 1e-6 / gpu.hbm_tbps
    streaming = hbm_us * moved.unique / STREAMING_SHARE
    terms = Terms(
        timing.launch_us,
        us * issue / min(SIMDS, at_once * waves),
        us * lds,
        us * (loads + stores),
        streaming + hbm_us * (moved.missed - moved.unique) / timing.refetch_share,
        streaming if moved.unique > INFINITY_CACHE_BYTES else 0,
        us * spills,
        clock_us * ceil_div(in_turn, at_once) * path,
    )

    # Barriers keep LDS and arithmetic in turns, unless DMA fills one buffer while another is read.
    order = timing.overlap
    if load.dma:
        compute = terms.issue**order + terms.lds**order
    else:
        compute = (terms.issue + terms.lds) ** order
    memory = (terms.l2 + terms.spills) ** order + max(terms.infinity_cache, terms.hbm) ** order
    return terms, terms.launch + (compute + memory + terms.critical_path**order) ** (1 / order)
