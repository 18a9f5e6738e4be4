"""The whole estimate for one configured kernel."""

from typing import NamedTuple

from iree_explorer.model.latency import Terms, latency
from iree_explorer.model.lds import Buffer, lds_buffers
from iree_explorer.model.load import Load, load_of
from iree_explorer.model.occupancy import Occupancy, occupancy
from iree_explorer.model.profile import PUBLIC, Profile
from iree_explorer.model.registers import allocated_registers
from iree_explorer.model.work import Work
from iree_explorer.targets.hardware import Gpu


class Estimate(NamedTuple):
    lds_buffers: tuple[Buffer, ...]
    lds_bytes: int
    vgprs: int
    likely_spills: bool
    occupancy: Occupancy
    load: Load
    terms: Terms
    latency_us: float
    profile: Profile


def estimate(
    work: Work, gpu: Gpu, profile: Profile = PUBLIC, *, waves_per_eu: int = 0, cold: bool = False
) -> Estimate:
    """Caches are warm, as in a benchmark loop. `cold` is for a launch within a large model."""
    buffers = lds_buffers(work, gpu.lds_bytes)
    lds = sum([size for _, size in buffers])
    wanted, vgprs = allocated_registers(work, gpu, lds, waves_per_eu)
    filling = occupancy(gpu, work.waves, vgprs, lds, work.workgroups)
    load = load_of(work, buffers, wanted, vgprs, filling.resident_workgroups, gpu)
    load.cold = cold
    profile = profile.on(gpu)
    terms, total = latency(load, profile.timing)
    return Estimate(buffers, lds, vgprs, wanted > vgprs, filling, load, terms, total, profile)
