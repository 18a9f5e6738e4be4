"""gfx950's direct loads from memory into LDS, and the swizzles that go with them."""

from iree_explorer.heuristics.gemm import Gemm, Schedule
from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.ir.config import Copy
from iree_explorer.ir.dtypes import BITS, OCP_F8
from iree_explorer.ir.errors import CompilerFault, Failure
from iree_explorer.ir.intrinsic import Intrinsic
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.targets.known import LANES, Target

UNSUITED = Rule(
    "dma.unsuited", "shouldRejectDirectLoadDMA", "rejected", "No DMA: it is not used for {what}."
)
CROWDED = Rule(
    "dma.occupancy",
    "shouldRejectDMAForOccupancy",
    "rejected",
    "No DMA: its buffers take {with_dma:,} B of {limit:,}, which leaves one workgroup a compute"
    " unit, where {without:,} B leave at least two.",
)
USED = Rule(
    "dma.used",
    "getXorShuffleAttr",
    "noted",
    "Operands are loaded straight into LDS by DMA. XOR-swizzled: {swizzled}.",
)

_SWIZZLE = (64, 8)
_SCALED_SWIZZLE = (256, 32)
_BANK_ROW_BITS = 64 * 32


def suits(gemm: Gemm, kind: str, trace: Trace) -> bool:
    if kind == "convolution":
        trace(UNSUITED, what="convolutions")
    elif gemm.lhs_transposed and not gemm.rhs_transposed:
        trace(UNSUITED, what="the tn layout")
    elif gemm.dtype not in (OCP_F8 if kind == "scaled" else ("f16", "bf16")):
        trace(UNSUITED, what=gemm.dtype)
    else:
        return True
    return False


def fits_scales(schedule: Schedule, trace: Trace) -> bool:
    """Scales must fill whole transfers of a word a lane. Upstream: isScaledDMAAligned."""
    rows, _, k = schedule.extents()
    if schedule.intrinsic.block > 1 and rows[-1] * k[-2] % (4 * LANES):
        trace(UNSUITED, what=f"a tile of {rows[-1] * k[-2]} scales, which is no multiple of 256")
        return False
    return True


def costs_occupancy(
    with_dma: int, without: int, workgroups: int, target: Target, trace: Trace
) -> bool:
    """Whether DMA's extra buffers push out a second workgroup that would otherwise be there."""
    limit = target.arch.lds_bytes
    if target.chip and ceil_div(workgroups, target.chip.compute_units) < 2:
        return False
    if limit // with_dma < 2 <= limit // without:
        trace(CROWDED, with_dma=with_dma, without=without, limit=limit)
        return True
    return False


def copies(
    lhs_transposed: bool, rhs_transposed: bool, intrinsic: Intrinsic, trace: Trace
) -> tuple[Copy, ...]:
    """An operand whose K is contiguous is swizzled, if the instruction has a tuned swizzle."""
    if intrinsic.block > 1:
        trace(USED, swizzled=())
        return (Copy(dma=True),) * 4
    k_contiguous = {"A": not lhs_transposed, "B": rhs_transposed}
    if intrinsic.sparse:
        raise CompilerFault(
            Failure(
                "crash",
                f"it divides by zero while choosing the LDS swizzle for {intrinsic}.",
                "Pass --iree-llvmgpu-use-direct-load=false, or pad M past 8.",
            )
        )
    tuned = intrinsic.m * intrinsic.k == 512
    swizzled = [name for name, contiguous in k_contiguous.items() if contiguous and tuned]
    trace(USED, swizzled=swizzled)
    a, b = (Copy(True, _SWIZZLE if name in swizzled else None) for name in k_contiguous)
    return a, b


def scaled_copies(schedule: Schedule) -> tuple[Copy, ...]:
    """Without DMA, a scaled matmul's operands are still swizzled, and their scales are not."""
    intrinsic, swizzle = schedule.intrinsic, _SCALED_SWIZZLE
    if intrinsic.m != 16:  # no tuned swizzle: a row is the K step, or all the banks if that is less
        swizzle = min(_BANK_ROW_BITS // BITS[intrinsic.dtype], schedule.tile()[2]), intrinsic.block
    return Copy(swizzle=swizzle), Copy(swizzle=swizzle), Copy(), Copy()
