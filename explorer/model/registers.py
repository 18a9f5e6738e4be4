"""Vector registers per lane: what LLVM allocates for the values that a kernel has live.

LLVM first finds the occupancy that the values which must be live allow. It then issues loads early
for as long as that costs no occupancy. The live_*.py files count both sorts of value.
"""

from functools import cache

from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.model import live_decode, live_mfma, live_vector
from iree_explorer.model.fitted_registers import OVERHEADS, Overheads
from iree_explorer.model.live_vector import Live
from iree_explorer.model.occupancy import registers_for, room
from iree_explorer.model.work import Work
from iree_explorer.targets.hardware import WAVES_PER_SIMD, Gpu
from iree_explorer.targets.known import SIMDS

_MARGIN = 2  # LLVM's scheduler stays about this far under its limit
_ALWAYS_FREE = registers_for(WAVES_PER_SIMD) - _MARGIN  # so few limit no kernel's occupancy


@cache
def register_budget(waves: int, waves_per_simd: int = 1) -> int:
    """The most that a lane may have, if a whole workgroup and that many waves per SIMD must fit."""
    return registers_for(max(ceil_div(waves, SIMDS), waves_per_simd))


def allocated_registers(
    work: Work, gpu: Gpu, lds_bytes: int, waves_per_eu: int = 0, overheads: Overheads = OVERHEADS
) -> tuple[int, int]:
    """The registers that a lane wants, and those that LLVM gives it. The difference is spilled.

    LLVM ignores a `waves_per_eu` that the kernel's LDS or workgroup size puts out of reach.
    """
    uses, ahead = _live(work, gpu, overheads)
    needed, waves = round(sum(uses.values())), work.waves
    if (wanted := needed + round(ahead)) <= _ALWAYS_FREE:
        return wanted, wanted
    asked = work.config.waves_per_eu or waves_per_eu
    if asked and asked > room(gpu, waves, 1, lds_bytes)[0]:
        asked = 0
    budget = register_budget(waves, asked)
    if needed >= budget:
        return needed, budget
    limit = registers_for(room(gpu, waves, needed, lds_bytes)[0])
    used = max(needed, min(wanted, min(limit, budget) - _MARGIN))
    return used, used


def registers_by_use(work: Work, gpu: Gpu, vgprs: int) -> dict[str, float]:
    """What a lane that was allocated `vgprs` uses them for. With spills, the uses come to more."""
    uses, _ = _live(work, gpu, OVERHEADS)
    early = {"loads issued early": max(0, vgprs - sum(uses.values()))}
    return {use: round(count, 1) for use, count in (uses | early).items()}


def _live(work: Work, gpu: Gpu, overheads: Overheads) -> Live:
    if work.products:
        return live_mfma.live(work, gpu, overheads)
    if work.root.kind == "attention" and work.config.pipeline == "VectorDistribute":
        return live_decode.live(work, overheads)
    return live_vector.live(work, gpu, overheads)
