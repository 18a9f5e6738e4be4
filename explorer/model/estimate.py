"""The whole estimate for one configured kernel."""

from typing import NamedTuple

from iree_explorer.model import latency
from iree_explorer.model.constants import FITTED, Constants
from iree_explorer.model.lds import Buffer, lds_buffers
from iree_explorer.model.occupancy import Occupancy, occupancy
from iree_explorer.model.registers import demand, register_budget, registers_wanted
from iree_explorer.model.work import Work
from iree_explorer.targets.hardware import Gpu


class Estimate(NamedTuple):
    lds_buffers: list[Buffer]
    lds_bytes: int
    vgprs: int
    likely_spills: bool
    occupancy: Occupancy
    terms: latency.Terms
    latency_us: float


def estimate(work: Work, gpu: Gpu, constants: Constants = FITTED) -> Estimate:
    buffers = lds_buffers(work, gpu.lds_bytes)
    lds = sum([size for _, size in buffers])
    width = latency.load_bytes(work)
    kind, need = demand(work, width)
    wanted = registers_wanted(need, constants.registers[kind])
    vgprs = min(wanted, register_budget(work.waves))
    filling = occupancy(gpu, work.waves, vgprs, lds, work.workgroups)
    terms = latency.terms(work, need, width, filling.resident_workgroups, gpu, constants.timing)
    total = latency.total_us(terms, constants.timing)
    return Estimate(buffers, lds, vgprs, wanted > vgprs, filling, terms, total)
