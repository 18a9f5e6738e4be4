"""A prediction put into words, and into plain data."""

from collections.abc import Iterator, Sequence

from iree_explorer.ir.arithmetic import round_up
from iree_explorer.ir.trace import Step
from iree_explorer.model.latency import TERM_NAMES, Terms
from iree_explorer.model.occupancy import NextStep, Occupancy
from iree_explorer.model.registers import registers_by_use
from iree_explorer.predict.prediction import Kernel, Prediction
from iree_explorer.present.markup.blocks import Bars, Block, Code, Facts, Note, Steps, Title
from iree_explorer.support.words import counted, duration, significant
from iree_explorer.targets.hardware import WAVES_PER_SIMD, Gpu
from iree_explorer.targets.known import IREE_VERSION


def as_blocks(prediction: Prediction) -> Iterator[Block]:
    kernels = prediction.dispatches
    yield Title(str(prediction.op), str(prediction.predictor))
    for advice in prediction.warnings:
        yield Note("error" if advice.id == "failure" else "warning", str(advice))
    if len(kernels) > 1 and prediction.latency_us:
        total = f"{duration(prediction.latency_us)} for {len(kernels)} kernels"
        yield Facts(prediction.predictor.estimated_for, "estimated", [("Latency", total)])
    steps = prediction.trace
    for number, kernel in sorted(enumerate(kernels, 1), key=lambda x: x[1] is not prediction.main):
        heading = (
            f"Kernel {number} of {len(kernels)}: {kernel.name}" if len(kernels) > 1 else "Decision"
        )
        yield decision_facts(kernel, heading)
        if not prediction.failure:
            yield estimate_facts(prediction, kernel)
            yield term_bars(kernel)
        yield Steps("Why", steps + kernel.trace)
        attributes = "\n".join([kernel.translation_info, *kernel.lowering_configs])
        yield Code("IREE's attributes", attributes)
        steps = ()
    if steps:
        yield Steps("Why", steps)


def decision_facts(kernel: Kernel, heading: str = "Decision") -> Facts:
    return Facts(heading, "ported", list(_decision(kernel)))


def estimate_facts(prediction: Prediction, kernel: Kernel) -> Facts:
    target, gpu = prediction.target, prediction.predictor.gpu
    where = prediction.predictor.estimated_for + f", assumed for {target}" * (not target.chip)
    flops = prediction.op.flops if len(prediction.dispatches) == 1 else None
    return Facts(f"On {where}", "estimated", list(_estimate(kernel, gpu, flops)))


def _decision(kernel: Kernel) -> Iterator[tuple[str, str]]:
    config, work = kernel.config, kernel.work
    yield "Pipeline", config.pipeline
    yield (
        "MFMA",
        ", then ".join(str(x.intrinsic) for x in config.lowering_configs if x.intrinsic) or "none",
    )
    if work.tile:
        yield "Tile", f"{'x'.join(map(str, work.tile.values()))} ({', '.join(work.tile)})"
    yield "Threads", f"{config.threads:,} in {counted(work.waves, 'wave')}"
    yield "Grid", f"{counted(work.launched, 'workgroup')} of {counted(work.steps, 'step')}"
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
    yield "Occupancy", f"{waves} of {WAVES_PER_SIMD} waves a SIMD{limit}"
    if step:
        yield "Next step", str(step)
    room = f"room for {counted(resident, 'workgroup')} a CU"
    yield "Fill", f"{room}; the grid fills {filled:.1f} waves a SIMD"


def latency_rows(
    kernel: Kernel, us: float, terms: Terms, flops: int | None
) -> Iterator[tuple[str, str]]:
    trust = "unvalidated for this kind of kernel on this GPU"
    if band := kernel.band:
        span = f"{duration(us * band.low)} to {duration(us * band.high)}"
        trust = f"{span} for 80% of {band.timings:,} such kernels in {kernel.estimate.profile.name}"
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
    return Bars("Estimated terms, which partly overlap", rows)


def as_dict(prediction: Prediction) -> dict[str, object]:
    failure = prediction.failure
    return {
        "problem": str(prediction.op),
        "target": prediction.target.name,
        "flags": list(prediction.flags),
        "patches": [patch.name for patch in prediction.predictor.patches],
        "iree_version": IREE_VERSION,
        "failure": failure._asdict() if failure else None,
        "warnings": [
            {"id": x.id, "text": str(x), "problem": x.problem and str(x.problem), "flag": x.flag}
            for x in prediction.warnings
        ],
        "estimated": {
            "gpu": prediction.predictor.gpu.name,
            "profile": prediction.predictor.profile.name,
            "latency_us": prediction.latency_us,
        },
        "trace": _steps(prediction.trace),
        "dispatches": [_kernel(kernel) for kernel in prediction.dispatches],
    }


def _kernel(kernel: Kernel) -> dict[str, object]:
    config, estimate = kernel.config, kernel.estimate
    return {
        "name": kernel.name,
        "ported": {
            "strategy": kernel.strategy,
            "pipeline": config.pipeline,
            "intrinsic": config.intrinsic and config.intrinsic.name,
            "tile": kernel.tile,
            "workgroup_size": list(config.workgroup_size),
            "grid": list(kernel.grid),
            "translation_info": kernel.translation_info,
            "lowering_configs": kernel.lowering_configs,
        },
        "estimated": {
            "lds_bytes": estimate.lds_bytes,
            "lds_buffers": [buffer._asdict() for buffer in estimate.lds_buffers],
            "vgprs": estimate.vgprs,
            "registers_by_use": registers_by_use(kernel.work),
            "likely_spills": estimate.likely_spills,
            **estimate.occupancy._asdict(),
            "latency_us": estimate.latency_us,
            "next_step": step._asdict() if (step := kernel.next_step) else None,
            "error_band": band._asdict() if (band := kernel.band) else None,
            "bound": estimate.terms.bound,
            "terms_us": estimate.terms._asdict(),
        },
        "trace": _steps(kernel.trace),
    }


def _steps(steps: Sequence[Step]) -> list[dict[str, object]]:
    return [
        {
            "rule": step.rule.id,
            "upstream": step.rule.upstream,
            "outcome": step.rule.outcome,
            "values": {
                name: value if isinstance(value, int | float | tuple | list) else str(value)
                for name, value in step.values.items()
            },
            "text": str(step),
        }
        for step in steps
    ]
