"""gfx950's direct loads from memory into LDS, and the swizzles that go with them."""

from iree_explorer.heuristics.gemm import Gemm
from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.ir.config import Copy
from iree_explorer.ir.errors import CompilerFault, Failure
from iree_explorer.ir.intrinsic import Intrinsic
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.targets.known import Target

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


def suits(gemm: Gemm, trace: Trace) -> bool:
    if gemm.lhs_transposed and not gemm.rhs_transposed:
        trace(UNSUITED, what="the tn layout")
    elif gemm.dtype not in ("f16", "bf16"):
        trace(UNSUITED, what=gemm.dtype)
    else:
        return True
    return False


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


def copies(gemm: Gemm, intrinsic: Intrinsic, trace: Trace) -> tuple[Copy, Copy]:
    """An operand whose K is contiguous is swizzled, if the instruction has a tuned swizzle."""
    k_contiguous = {"A": not gemm.lhs_transposed, "B": gemm.rhs_transposed}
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
