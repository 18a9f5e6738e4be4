"""How many waves and workgroups a compute unit holds, and what stops it holding more."""

from typing import NamedTuple

from iree_explorer.ir.arithmetic import ceil_div, round_up
from iree_explorer.targets.hardware import REGISTERS_PER_LANE, WAVES_PER_SIMD, Gpu
from iree_explorer.targets.known import SIMDS

_SLOTS = SIMDS * WAVES_PER_SIMD
_BARRIERS = 16


class Occupancy(NamedTuple):
    waves_per_simd: int  # as LLVM reports it
    limiter: str  # "LDS", "registers", "workgroup size", or "none" at the full 8 waves
    resident_workgroups: int  # whole ones, a compute unit
    filled_waves_per_simd: float  # averaged over the chip, given how many workgroups there are


def occupancy(gpu: Gpu, waves: int, vgprs: int, lds_bytes: int, workgroups: int) -> Occupancy:
    by_registers = min(WAVES_PER_SIMD, REGISTERS_PER_LANE // round_up(max(vgprs, 1), 8))
    by_slots = min(_SLOTS // waves, _BARRIERS if waves > 1 else _SLOTS)
    groups = by_slots
    if lds_bytes:
        groups = max(1, min(by_slots, gpu.lds_bytes // round_up(lds_bytes, gpu.lds_granule)))
    by_groups = min(WAVES_PER_SIMD, ceil_div(groups * waves, SIMDS))

    if by_registers < by_groups:
        limiter = "registers"
    elif by_groups == WAVES_PER_SIMD:
        limiter = "none"
    else:
        limiter = "LDS" if groups < by_slots else "workgroup size"
    resident = max(1, min(groups, SIMDS * by_registers // waves))
    filled = min(resident, workgroups / gpu.compute_units) * waves / SIMDS
    return Occupancy(min(by_registers, by_groups), limiter, resident, filled)
