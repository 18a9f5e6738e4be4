"""How many waves and workgroups a compute unit holds, and what stops it holding more."""

from functools import lru_cache
from typing import NamedTuple

from iree_explorer.ir.arithmetic import ceil_div, round_up
from iree_explorer.targets.hardware import REGISTERS_PER_LANE, WAVES_PER_SIMD, Gpu
from iree_explorer.targets.known import LANES, MAX_THREADS, SIMDS

_SLOTS = SIMDS * WAVES_PER_SIMD
_BARRIERS = 16
_REGISTER_GRANULE = 8


class Occupancy(NamedTuple):
    waves_per_simd: int  # as LLVM reports it
    limiter: str  # "LDS", "registers", "workgroup size", or "none" at the full 8 waves
    resident_workgroups: int  # whole ones, per compute unit
    filled_waves_per_simd: float  # averaged over the chip, given how many workgroups there are


def occupancy(gpu: Gpu, waves: int, vgprs: int, lds_bytes: int, workgroups: int) -> Occupancy:
    most, limiter, resident = room(gpu, waves, vgprs, lds_bytes)
    filled = min(resident, workgroups / gpu.compute_units) * waves / SIMDS
    return Occupancy(most, limiter, resident, filled)


def room(gpu: Gpu, waves: int, vgprs: int, lds_bytes: int) -> tuple[int, str, int]:
    """The first three fields of `Occupancy`, which don't depend on the number of workgroups."""
    granules = -(-vgprs // _REGISTER_GRANULE) or 1
    return _room(gpu, waves, granules * _REGISTER_GRANULE, lds_bytes)


@lru_cache(maxsize=4096)
def _room(gpu: Gpu, waves: int, vgprs: int, lds_bytes: int) -> tuple[int, str, int]:
    by_registers = min(WAVES_PER_SIMD, REGISTERS_PER_LANE // vgprs)
    groups = by_slots = _groups_by_slots(waves)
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
    return min(by_registers, by_groups), limiter, resident


def registers_for(waves_per_simd: int) -> int:
    """The most registers that a lane may have, for that many waves to share a SIMD."""
    return REGISTERS_PER_LANE // waves_per_simd // _REGISTER_GRANULE * _REGISTER_GRANULE


def _groups_by_slots(waves: int) -> int:
    return min(_SLOTS // waves, _BARRIERS if waves > 1 else _SLOTS)


class NextStep(NamedTuple):
    """What a kernel must shed for more waves per SIMD. It may have to shed both."""

    waves_per_simd: int
    registers: int
    lds_bytes: int

    def __str__(self) -> str:
        amounts = ((self.lds_bytes, "B of LDS"), (self.registers, "registers"))
        shed = " and ".join(f"{count:,} {unit}" for count, unit in amounts if count)
        return f"shed {shed} for {self.waves_per_simd} waves per SIMD"


def next_step(gpu: Gpu, waves: int, vgprs: int, lds_bytes: int) -> NextStep | None:
    """None at the most that a workgroup of this size allows."""
    now = occupancy(gpu, waves, vgprs, lds_bytes, 1).waves_per_simd
    groups = now * SIMDS // waves + 1
    if now == WAVES_PER_SIMD or groups > _groups_by_slots(waves):
        return None
    registers = registers_for(now + 1)
    lds = gpu.lds_bytes // groups // gpu.lds_granule * gpu.lds_granule
    registers, lds = min(registers, vgprs), min(lds, lds_bytes)
    reached = occupancy(gpu, waves, registers, lds, 1).waves_per_simd
    return NextStep(reached, vgprs - registers, lds_bytes - lds)


class Curve(NamedTuple):
    """Occupancy as one resource varies. Each point's holds back to just after the point before."""

    resource: str
    unit: str
    values: list[int]
    occupancies: list[Occupancy]
    kernel: int  # the kernel's own value


def curves(gpu: Gpu, waves: int, vgprs: int, lds_bytes: int, workgroups: int) -> list[Curve]:
    registers = list(range(_REGISTER_GRANULE, REGISTERS_PER_LANE + 1, _REGISTER_GRANULE))
    lds = list(range(0, gpu.lds_bytes + 1, gpu.lds_granule))
    threads = list(range(LANES, MAX_THREADS + 1, LANES))
    by_registers = [occupancy(gpu, waves, x, lds_bytes, workgroups) for x in registers]
    by_lds = [occupancy(gpu, waves, vgprs, x, workgroups) for x in lds]
    by_threads = [occupancy(gpu, x // LANES, vgprs, lds_bytes, workgroups) for x in threads]
    return [
        Curve("Registers", "per lane", registers, by_registers, vgprs),
        Curve("LDS", "bytes", lds, by_lds, lds_bytes),
        Curve("Workgroup size", "threads", threads, by_threads, waves * LANES),
    ]
