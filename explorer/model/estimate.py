"""The whole estimate for configured kernels."""

from collections.abc import Sequence
from dataclasses import dataclass

from iree_explorer.model.latency import Terms, latency
from iree_explorer.model.lds import Buffer, lds_buffers
from iree_explorer.model.load import Load, load_of
from iree_explorer.model.occupancy import Occupancy, occupancy
from iree_explorer.model.profile import PUBLIC, Profile
from iree_explorer.model.registers import allocated_registers
from iree_explorer.model.step import step_of
from iree_explorer.model.work import Work
from iree_explorer.targets.hardware import Gpu


@dataclass(slots=True)
class Estimate:
    lds_buffers: tuple[Buffer, ...]
    lds_bytes: int
    vgprs: int
    likely_spills: bool
    occupancy: Occupancy
    load: Load
    terms: Terms
    latency_us: float
    profile: Profile


def estimates(
    works: Sequence[Work], gpu: Gpu, profile: Profile = PUBLIC, waves_per_eu: int = 0
) -> list[Estimate]:
    """Each part of the model goes over all the kernels before the next, which is much faster."""
    profile = profile.on(gpu)
    capacity, timing = gpu.lds_bytes, profile.timing
    buffers = [lds_buffers(work, capacity) for work in works]
    lds = [sum([size for _, size in own]) if own else 0 for own in buffers]
    registers = [allocated_registers(x, gpu, size, waves_per_eu) for x, size in zip(works, lds)]
    steps = [step_of(work, own, gpu) for work, own in zip(works, buffers)]
    fillings = [
        occupancy(gpu, work.waves, vgprs, size, work.workgroups)
        for work, (_, vgprs), size in zip(works, registers, lds)
    ]
    loads = [
        load_of(work, step, wanted, vgprs, filling.resident_workgroups, gpu)
        for work, step, (wanted, vgprs), filling in zip(works, steps, registers, fillings)
    ]
    times = [latency(load, timing) for load in loads]
    return [
        Estimate(own, size, vgprs, wanted > vgprs, filling, load, terms, total, profile)
        for own, size, (wanted, vgprs), filling, load, (terms, total) in zip(
            buffers, lds, registers, fillings, loads, times
        )
    ]
