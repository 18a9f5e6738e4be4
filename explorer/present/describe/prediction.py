"""A prediction put into words."""

from collections.abc import Iterator

from iree_explorer.ir.arithmetic import round_up
from iree_explorer.ir.program import Program
from iree_explorer.model.latency import TERM_NAMES, Terms
from iree_explorer.model.occupancy import NextStep, Occupancy
from iree_explorer.predict.advice import Advice
from iree_explorer.predict.kernel import Kernel
from iree_explorer.predict.prediction import Prediction
from iree_explorer.present.markup.blocks import Bars, Block, Code, Facts, Steps, Title
from iree_explorer.support.result import Note
from iree_explorer.support.words import counted, duration, significant
from iree_explorer.targets.hardware import WAVES_PER_SIMD, Gpu

_NEED_SIZES = ("Sizes", "Grid", "Padding", "Fill", "Latency", "Bound", "Rate")


def prediction_blocks(prediction: Prediction) -> Iterator[Block]:
    kernels = prediction.dispatches
    yield Title(str(prediction.op), str(prediction.setup))
    yield from map(advice_note, prediction.warnings)
    if prediction.lacks:
        yield Note("warning", f"No estimate of the time. {prediction.lacks}")
    launches = sum(count for part, count in prediction.counted_parts if part.dispatches)
    if (total := prediction.latency_us) and (not kernels or total != kernels[0].latency_us):
        count = launches or len(kernels)
        times = f" for {count:,} launches" * (count > 1)
        if kernels and (transfers := prediction.transfers_us):
            times += f", with {duration(transfers)} of fills and copies"
        yield Facts(
            prediction.setup.estimated_for, "estimated", [("In all", duration(total) + times)]
        )
    steps = prediction.trace
    for number, kernel in sorted(enumerate(kernels, 1), key=lambda x: x[1] is not prediction.main):
        heading = (
            f"Kernel {number} of {len(kernels)}: {kernel.name}" if len(kernels) > 1 else "Decision"
        )
        yield decision_facts(kernel, heading, sized=not prediction.lacks)
        if not prediction.failure:
            yield estimate_facts(prediction, kernel)
        if not (prediction.failure or prediction.lacks):
            yield term_bars(kernel)
        yield Steps("Why", steps + kernel.trace)
        attributes = "\n".join([kernel.translation_info, *kernel.lowering_configs])
        yield Code("IREE's attributes", attributes)
        steps = ()
    if steps:
        yield Steps("Why", steps)
    yield from not_ported_blocks(prediction)
    notes = _program_notes(prediction.op) if isinstance(prediction.op, Program) else ()
    yield from (Note("info", note) for note in (*prediction.notes, *notes))


def _program_notes(program: Program) -> Iterator[str]:
    if (count := sum(x.name == program.only for x in program.call.kernels)) > 1:
        yield (
            f"The call launches this kernel at {count:,} sets of sizes. This is"
            f" launch={program.launch}; give another number to see another."
        )
    yield from program.notes


def advice_note(advice: Advice) -> Note:
    return Note("error" if advice.id == "failure" else "warning", str(advice))


def not_ported_blocks(prediction: Prediction) -> Iterator[Block]:
    for kernel in prediction.not_ported:
        yield Note("warning", f"{kernel.name} is not ported: {kernel.reason}.")
        if kernel.compiled:
            yield Code("The compiler's answer, not the port's", "\n".join(kernel.compiled))


def decision_facts(kernel: Kernel, heading: str = "Decision", sized: bool = True) -> Facts:
    rows = [row for row in _decision(kernel) if sized or row[0] not in _NEED_SIZES]
    return Facts(heading, "ported", rows)


def estimate_facts(prediction: Prediction, kernel: Kernel) -> Facts:
    target, gpu = prediction.target, prediction.setup.gpu
    where = prediction.setup.estimated_for + f", assumed for {target}" * (
        not (target.chip or prediction.setup.gpu_name)
    )
    flops = (
        (prediction.parts or [prediction])[0].op.flops if len(prediction.dispatches) == 1 else None
    )
    rows = [
        x for x in _estimate(kernel, gpu, flops) if not prediction.lacks or x[0] not in _NEED_SIZES
    ]
    return Facts(f"On {where}", "estimated", rows)


def _decision(kernel: Kernel) -> Iterator[tuple[str, str]]:
    config, work = kernel.config, kernel.work
    if work.dispatch.unknown:
        sizes = (f"{loop}={work.dispatch.sizes[loop]:,}" for loop in work.dispatch.unknown)
        yield "Sizes", f"{', '.join(sizes)}, known only at run time"
    yield "Pipeline", config.pipeline
    if config.ukernel:
        yield "Ukernel", config.ukernel
    yield (
        "MFMA",
        ", then ".join(str(x.intrinsic) for x in config.lowering_configs if x.intrinsic) or "none",
    )
    if work.tile:
        yield "Tile", f"{'x'.join(map(str, work.tile.values()))} ({', '.join(work.tile)})"
    yield "Threads", f"{config.threads:,} in {counted(work.waves, 'wave')}"
    yield (
        "Grid",
        f"{counted(work.launched, 'workgroup')} with {counted(work.steps, 'loop iteration')} each",
    )
    if config.lowering_configs and config.lowering_configs[0].padding:
        padded = (round_up(work.dispatch.sizes[loop], tile) for loop, tile in work.tile.items())
        yield "Padding", f"to {'x'.join(map(str, padded))}: {work.padding_share:.0%} of the work"
    if config.lowering_configs and config.lowering_configs[0].uses_dma:
        fallback = "asked for, but these operands will be copied through registers"
        yield "DMA", "operands go straight into LDS" if work.dma else fallback


def _estimate(kernel: Kernel, gpu: Gpu, flops: int | None) -> Iterator[tuple[str, str]]:
    estimate = kernel.estimate
    yield from occupancy_rows(estimate.occupancy, kernel.next_step)
    buffers = ", ".join(f"{name} {size:,}" for name, size in estimate.lds_buffers)
    yield "LDS", f"{estimate.lds_bytes:,} of {gpu.lds_bytes:,} B ({buffers})" if buffers else "none"
    yield "Registers", f"about {estimate.vgprs}" + ", with spills" * estimate.likely_spills
    yield from latency_rows(kernel, estimate.latency_us, estimate.terms, flops)


def occupancy_rows(occupancy: Occupancy, step: NextStep | None) -> Iterator[tuple[str, str]]:
    waves, limiter, resident, filled = occupancy
    limit = "" if limiter == "none" else f", limited by {limiter}"
    yield "Occupancy", f"{waves} of {WAVES_PER_SIMD} waves per SIMD{limit}"
    if step:
        yield "Next step", str(step)
    room = f"room for {counted(resident, 'workgroup')} per CU"
    yield "Fill", f"{room}; this grid gives {filled:.1f} waves per SIMD"


def latency_rows(
    kernel: Kernel, us: float, terms: Terms, flops: int | None
) -> Iterator[tuple[str, str]]:
    trust = "not checked against timings of this kind of kernel on this GPU"
    if band := kernel.band:
        span = f"{duration(us * band.low)} to {duration(us * band.high)}"
        timings = f"{band.timings:,} timings of similar kernels ({kernel.estimate.profile.name})"
        trust = f"80% likely to be {span}, judging by {timings}"
    yield "Latency", f"{duration(us)}; {trust}"
    yield "Bound", TERM_NAMES[terms.bound]
    rates = [(kernel.memory_bytes / us / 1e3, 1e3 * kernel.estimate.load.gpu.hbm_tbps, "GB/s")]
    if flops:
        rates.insert(0, (flops / us / 1e6, kernel.peak_tflops, "TFLOP/s"))
    yield (
        "Rate",
        "; ".join(f"{significant(x)} {unit}, {x / peak:.0%} of peak" for x, peak, unit in rates),
    )


def term_bars(kernel: Kernel) -> Bars:
    return bars_of(kernel.estimate.terms)


def bars_of(terms: Terms) -> Bars:
    ordered = sorted(zip(TERM_NAMES.values(), terms), key=lambda term: -term[1])
    rows = [(name, us, duration(us)) for name, us in ordered if us >= 0.01]
    return Bars("What the estimate is made of (the parts overlap in time)", rows)
