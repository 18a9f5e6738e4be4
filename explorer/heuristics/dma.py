"""gfx950's direct loads from memory into LDS (DMA), and the XOR swizzles of LDS tiles."""

from iree_explorer.heuristics.gemm import Gemm, Schedule
from iree_explorer.ir.config import Copy
from iree_explorer.ir.dtypes import BITS, OCP_F8
from iree_explorer.ir.errors import CompilerFault, Failure
from iree_explorer.ir.intrinsic import Intrinsic
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.targets.known import LANES

UNSUITED = Rule(
    "dma.unsuited", "shouldRejectDirectLoadDMA", "rejected", "IREE uses no DMA for {what}."
)
CROWDED = Rule(
    "dma.occupancy",
    "shouldRejectDMAForOccupancy",
    "rejected",
    "DMA is turned down: its buffers would take {with_dma:,} B of the {limit:,} B of LDS, so only"
    " one workgroup would fit on a compute unit. Without DMA, {without:,} B let two or more fit.",
)
USED = Rule(
    "dma.used",
    "getXorShuffleAttr",
    "noted",
    "DMA loads the operands straight into LDS. Those with an XOR swizzle: {swizzled}.",
)

type Swizzle = tuple[int, int] | None  # elements per row, elements per access

_SWIZZLE = (64, 8)
_SCALED_SWIZZLE = (256, 32)
_BANK_ROW_BITS = 64 * 32


def suits(gemm: Gemm, /, trace: Trace) -> bool:
    if gemm.kind == "convolution":
        trace(UNSUITED, what="convolutions")
    elif gemm.lhs_transposed and not gemm.rhs_transposed:
        trace(UNSUITED, what="the tn layout")
    elif gemm.dtype not in (OCP_F8 if gemm.kind == "scaled" else ("f16", "bf16")):
        trace(UNSUITED, what=gemm.dtype)
    else:
        return True
    return False


def fits_scales(schedule: Schedule, trace: Trace) -> bool:
    """Scales must fill whole transfers of one word per lane. Upstream: isScaledDMAAligned."""
    rows, _, k = schedule.extents()
    if schedule.intrinsic.block > 1 and rows[-1] * k[-2] % (4 * LANES):
        trace(UNSUITED, what=f"a tile of {rows[-1] * k[-2]} scales, which is no multiple of 256")
        return False
    return True


def costs_occupancy(
    gemm: Gemm, with_dma: int, without: int, workgroups: int, /, trace: Trace, limit: int
) -> bool:
    """Whether DMA's extra buffers push out a second workgroup that would otherwise be there."""
    if gemm.compute_units and workgroups <= gemm.compute_units:
        return False
    if limit // with_dma < 2 <= limit // without:
        trace(CROWDED, with_dma=with_dma, without=without, limit=limit)
        return True
    return False


def copies(
    lhs_transposed: bool, rhs_transposed: bool, intrinsic: Intrinsic, trace: Trace
) -> tuple[Copy, ...]:
    """An operand whose K is contiguous is swizzled, if the intrinsic has a tuned swizzle."""
    k_contiguous = {"A": not lhs_transposed, "B": rhs_transposed}
    if intrinsic.sparse:
        raise CompilerFault(
            Failure(
                "crash",
                f"it divides by zero while choosing the LDS swizzle for {intrinsic}.",
                "Pass --iree-llvmgpu-use-direct-load=false, or pad M past 8.",
            )
        )
    tuned = intrinsic.m * intrinsic.k == 512 and intrinsic.block == 1
    swizzled = [name for name, contiguous in k_contiguous.items() if contiguous and tuned]
    trace(USED, swizzled=swizzled)
    a, b = (Copy(True, _SWIZZLE if name in swizzled else None) for name in k_contiguous)
    return a, b


def swizzles(gemm: Gemm, schedule: Schedule, dma: bool, /, trace: Trace) -> tuple[Swizzle, ...]:
    """Those of A and B. A scaled matmul has them only without DMA, and any other only with it."""
    intrinsic = schedule.intrinsic
    if dma:
        a, b = copies(gemm.lhs_transposed, gemm.rhs_transposed, intrinsic, trace)
        return a.swizzle, b.swizzle
    if gemm.kind != "scaled":
        return None, None
    if intrinsic.m == 16:
        return _SCALED_SWIZZLE, _SCALED_SWIZZLE
    # With no tuned swizzle, a row is the K step, or all the banks if that is less.
    return (
        (min(_BANK_ROW_BITS // BITS[intrinsic.dtype], schedule.tile()[2]), intrinsic.block),
    ) * 2
