"""The rules that a given MFMA config must keep. IREE itself checks almost none.

tests/benchmarks/random_tiles.py finds those that are missing.
"""

from math import prod

from iree_explorer.ir.errors import Failure
from iree_explorer.ir.trace import Rule, Step, Trace
from iree_explorer.model.copies import copy_loads, unshared_inputs
from iree_explorer.model.estimate import Estimate
from iree_explorer.model.work import ONE_VECTOR_A_LANE, Work, operand_bytes
from iree_explorer.targets.known import MAX_THREADS, Arch


def _rule(name: str, upstream: str, sentence: str) -> Rule:
    return Rule(f"legal.{name}", upstream, "rejected", sentence)


THREADS = _rule(
    "threads",
    "GPUCheckResourceUsagePass",
    "The subgroups make {threads:,} threads, and a workgroup has at most {most:,}.",
)
LDS = _rule(
    "lds",
    "GPUCheckResourceUsagePass",
    "The kernel needs {needed:,} B of LDS, and {arch} has {limit:,}.",
)
NO_DMA = _rule("no-dma", "shouldRejectDirectLoadDMA", "There is no DMA into LDS {where}.")
WAVES = _rule(
    "waves",
    "setMatmulLoweringConfig",
    "The workgroup's tile holds {needed:g} of a wave's, and workgroup_size makes {waves} waves.",
)
BLOCKS = _rule(
    "blocks",
    "getMatmulOrIGEMMLoweringConfigAndWorkgroupSize",
    "The instruction multiplies {unit} matrices at once, so batch must be {unit}, not {tile}.",
)
UNEVEN_PREFETCH = _rule(
    "uneven-prefetch",
    "prefetchSharedMemoryCopy",
    "With {stages} prefetch stages every thread must copy alike, and {operand}'s tile is {loads}"
    " loads for {threads} threads.",
)
UNEVEN_DMA = _rule(
    "uneven-dma",
    "GPUConvertToCoalescedDMAPass",
    "DMA gives each wave whole rows of a padded operand, and {operand}'s tile has {rows} for"
    " {waves} waves.",
)
ONE_ROW = _rule(
    "one-row",
    "GPUPadOperandsPass",
    "With one row and over {most} outputs per wave, the tile must divide N, and {tile} doesn't"
    " divide {size}.",
)
UNALIGNED = _rule(
    "attention-unaligned",
    "deduceAttentionSchedule",
    "Attention is never padded, and a tile of {tile} doesn't divide {loop}, which is {size}.",
)
QK_UNIT = _rule(
    "attention-qk",
    "deduceAttentionSchedule",
    "QK's instruction takes {unit} of {loop} at once, which doesn't divide the tile's {tile}.",
)
PAIR = _rule(
    "attention-pair",
    "deduceAttentionSchedule",
    "QK's instruction is {qk} wide and PV's {pv}, and both must lay out their results alike.",
)
UNSHARED = _rule(
    "attention-copy",
    "getDerivedThreadLayout",
    "{operand}'s tile is {loads} loads, which {threads} threads can't share out evenly.",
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
    "DMA moves whole words, one wave at a time, so these operands will go through registers.",
)
PADDING = Rule(
    "legal.padding", "GPUPadOperandsPass", "noted", "{share:.0%} of the work is padding."
)

_HEAVY_PADDING = 0.25


def broken_rules(work: Work, lds_bytes: int, arch: Arch) -> list[Step]:
    broken, config, kind = Trace(), work.config, work.dispatch.group.root.kind
    if config.threads > MAX_THREADS:
        broken(THREADS, threads=config.threads, most=MAX_THREADS)
    if lds_bytes > arch.lds_bytes:
        broken(LDS, needed=lds_bytes, arch=arch.name, limit=arch.lds_bytes)
    if config.lowering_configs[0].uses_dma and not (arch.has_dma and kind == "contraction"):
        broken(NO_DMA, where=f"for {kind}" if arch.has_dma else f"on {arch.name}")
    (_attention if kind == "attention" else _contraction)(work, broken)
    return broken.steps


def failure(work: Work, lds_bytes: int, arch: Arch) -> Failure | None:
    if not (broken := broken_rules(work, lds_bytes, arch)):
        return None
    return Failure("error", f"the tile is illegal. {' '.join(map(str, broken))}", "")


def cautions(work: Work, estimate: Estimate) -> list[Step]:
    found = Trace()
    if estimate.likely_spills:
        held = operand_bytes(work.root.output, work.tile) // (4 * work.threads)
        found(SPILLS, budget=estimate.vgprs, held=held)
    if work.config.lowering_configs[0].uses_dma and not work.dma:
        found(DMA_UNUSED)
    if work.padding_share >= _HEAVY_PADDING:
        found(PADDING, share=work.padding_share)
    return found.steps


def _contraction(work: Work, broken: Trace) -> None:
    config, sizes, (batch, m, n, _) = work.config, work.dispatch.sizes, work.root.roles
    unit = config.intrinsic.batch if config.intrinsic else 1
    if unit > 1 and work.tile[batch[-1]] != unit:
        broken(BLOCKS, unit=unit, tile=work.tile[batch[-1]])
    x = config.intrinsic
    if x and (counts := config.lowering_configs[0].subgroup):
        each = {loop: count or 1 for loop, count in zip(work.root.loops, counts)}
        waves = prod([work.tile[loop] / each[loop] for loop in m + n]) / (x.m * x.n)
        if round(waves, 6) != work.waves:
            broken(WAVES, needed=waves, waves=work.waves)
    most = min(ONE_VECTOR_A_LANE, x.m * x.n) if x else ONE_VECTOR_A_LANE
    if sizes[m[-1]] == 1 and work.overhangs(n[-1]) and work.wave_outputs > most:
        broken(ONE_ROW, most=most, tile=work.tile[n[-1]], size=sizes[n[-1]])
    odd_waves = work.waves // (work.waves & -work.waves)
    for operand in work.root.inputs if work.dma and config.lowering_configs[0].padding else ():
        if (rows := prod(work.tile[axis] for axis in operand.axes[:-1])) % odd_waves:
            broken(UNEVEN_DMA, operand=operand.name, rows=rows, waves=work.waves)
    stages = config.options.prefetch_stages if config.options else 0
    for operand in work.root.inputs if 2 < stages <= work.steps and not work.dma else ():
        if (loads := prod(copy_loads(work, operand))) % config.threads:
            numbers = {"stages": stages, "loads": loads, "threads": config.threads}
            broken(UNEVEN_PREFETCH, operand=operand.name, **numbers)


def _attention(work: Work, broken: Trace) -> None:
    sizes, (_, qk, pv) = work.dispatch.sizes, (x.intrinsic for x in work.config.lowering_configs)
    assert qk and pv
    for loop, tile in work.tile.items():
        if sizes[loop] % tile:
            broken(UNALIGNED, tile=tile, loop=loop, size=sizes[loop])
    _, _, _, k1, k2 = work.root.attention_roles
    for loop, unit in ((k1[-1], qk.k), (k2[-1], qk.n)):
        if work.tile[loop] % unit:
            broken(QK_UNIT, unit=unit, loop=loop, tile=work.tile[loop])
    if qk.m != pv.m:
        broken(PAIR, qk=qk.m, pv=pv.m)
    for operand in unshared_inputs(work):
        shape = [count for count in copy_loads(work, operand) if count > 1]
        broken(UNSHARED, operand=operand.name, loads=shape, threads=work.threads)
