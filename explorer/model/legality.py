"""The rules that a config on matrix instructions must keep. IREE itself checks almost none."""

from iree_explorer.ir.errors import Failure
from iree_explorer.ir.trace import Rule, Step, Trace
from iree_explorer.model.estimate import Estimate
from iree_explorer.model.work import Work, operand_bytes
from iree_explorer.targets.known import MAX_THREADS, Arch

THREADS = Rule(
    "legal.threads",
    "verifyGPUMatmulPipeline",
    "rejected",
    "The subgroups make {threads:,} threads, and a workgroup has at most {most:,}.",
)
LDS = Rule(
    "legal.lds",
    "GPUCheckResourceUsagePass",
    "rejected",
    "The kernel needs {needed:,} B of LDS, and {arch} has {limit:,}.",
)
NO_DMA = Rule("legal.no-dma", "TargetAttr", "rejected", "{arch} has no DMA into LDS.")
GATHERED = Rule(
    "legal.dma-gathered",
    "shouldRejectDirectLoadDMA",
    "rejected",
    "DMA can't gather a convolution's windows.",
)
UNALIGNED = Rule(
    "legal.attention-unaligned",
    "deduceAttentionSchedule",
    "rejected",
    "Attention is never padded, and a tile of {tile} doesn't divide {loop}, which is {size}.",
)
HEAD = Rule(
    "legal.attention-head",
    "deduceAttentionSchedule",
    "rejected",
    "QK's instruction takes {unit} of the head at once, which doesn't divide its {size}.",
)
KEYS = Rule(
    "legal.attention-keys",
    "deduceAttentionSchedule",
    "rejected",
    "QK's instruction makes scores for {unit} keys at once, which doesn't divide a step of {tile}.",
)
PAIR = Rule(
    "legal.attention-pair",
    "deduceAttentionSchedule",
    "rejected",
    "QK's instruction is {qk} wide and PV's {pv}, and both must lay out their results alike.",
)
SPILLS = Rule(
    "legal.spills",
    "LLVM's register allocator",
    "noted",
    "Spills are likely: a lane may have {budget} registers, and accumulators alone take {held}.",
)
DMA_UNUSED = Rule(
    "legal.dma-unused",
    "isCopyDMAConvertible",
    "noted",
    "DMA moves whole words a wave at a time, so these operands will go through registers.",
)
PADDING = Rule(
    "legal.padding", "GPUPadOperandsPass", "noted", "{share:.0%} of the work is padding."
)

_HEAVY_PADDING = 0.25


def broken_rules(work: Work, lds_bytes: int, arch: Arch) -> list[Step]:
    broken, config = Trace(), work.config
    if config.threads > MAX_THREADS:
        broken(THREADS, threads=config.threads, most=MAX_THREADS)
    if lds_bytes > arch.lds_bytes:
        broken(LDS, needed=lds_bytes, arch=arch.name, limit=arch.lds_bytes)
    if config.tilings[0].uses_dma and not arch.has_dma:
        broken(NO_DMA, arch=arch.name)
    elif config.tilings[0].uses_dma and work.dispatch.group.root.kind == "convolution":
        broken(GATHERED)
    if work.root.kind == "attention":
        _attention(work, broken)
    return broken.steps


def failure(work: Work, lds_bytes: int, arch: Arch) -> Failure | None:
    text = " ".join(map(str, broken_rules(work, lds_bytes, arch)))
    return Failure("error", f"the tile is illegal. {text}", "") if text else None


def cautions(work: Work, estimate: Estimate) -> list[Step]:
    found = Trace()
    if estimate.likely_spills:
        held = operand_bytes(work.root.output, work.tile) // (4 * work.config.threads)
        found(SPILLS, budget=estimate.vgprs, held=held)
    if work.config.tilings[0].uses_dma and not work.dma:
        found(DMA_UNUSED)
    if work.padding_share >= _HEAVY_PADDING:
        found(PADDING, share=work.padding_share)
    return found.steps


def _attention(work: Work, broken: Trace) -> None:
    sizes, (_, qk, pv) = work.dispatch.sizes, (x.intrinsic for x in work.config.tilings)
    assert qk and pv
    for loop, tile in work.tile.items():
        if sizes[loop] % tile:
            broken(UNALIGNED, tile=tile, loop=loop, size=sizes[loop])
    [head] = work.root.attention_roles.k1
    if sizes[head] % qk.k:
        broken(HEAD, unit=qk.k, size=sizes[head])
    for keys in work.root.attention_roles.k2[-1:]:
        if work.tile[keys] % qk.n:
            broken(KEYS, unit=qk.n, tile=work.tile[keys])
    if qk.m != pv.m:
        broken(PAIR, qk=qk.m, pv=pv.m)
