"""A prediction as plain data, for JSON."""

from collections.abc import Iterable, Sequence

from iree_explorer.ir.program import Program
from iree_explorer.ir.trace import Step
from iree_explorer.model.registers import registers_by_use
from iree_explorer.predict.advice import Advice
from iree_explorer.predict.kernel import Kernel
from iree_explorer.predict.outcome import Outcome
from iree_explorer.targets.known import IREE_VERSION


def as_dict(prediction: Outcome, warnings: Iterable[Advice]) -> dict[str, object]:
    failure = prediction.failure
    return {
        "problem": str(prediction.op),
        "target": prediction.target.name,
        "flags": list(prediction.flags),
        "patches": [patch.name for patch in prediction.setup.patches],
        "iree_version": IREE_VERSION,
        "failure": failure._asdict() if failure else None,
        "warnings": [
            {"id": x.id, "text": str(x), "problem": x.problem and str(x.problem), "flag": x.flag}
            | {"cost_us": x.cost_us}
            for x in warnings
        ],
        "estimated": {
            "gpu": prediction.setup.gpu.name,
            "profile": prediction.setup.profile.on(prediction.setup.gpu).name,
            "latency_us": prediction.latency_us,
        },
        "trace": _steps(prediction.trace),
        "dispatches": [
            _kernel(kernel, not part.lacks)
            for part in prediction.parts or [prediction]
            for kernel in part.dispatches
        ],
    } | (_program(prediction, prediction.op) if isinstance(prediction.op, Program) else {})


def _program(prediction: Outcome, program: Program) -> dict[str, object]:
    kernels = [
        {"name": x.name, "launches": x.launches, "latency_us": part.latency_us}
        | {"not_ported": x.reason or None}
        | ({"compiled": x.compiled} if x.reason else {})
        for x, part in zip(program.kernels, prediction.parts or [prediction])
    ]
    return {
        "functions": [
            {"signature": str(x), "latency_us": us}
            for x, us in zip(program.signatures, prediction.totals.values())
        ],
        "no_total": prediction.lacks or None,
        "kernels": kernels,
        "transfers": [] if program.only else [x._asdict() for x in program.call.transfers],
    }


def _kernel(kernel: Kernel, sized: bool) -> dict[str, object]:
    config, estimate = kernel.config, kernel.estimate
    return {
        "name": kernel.name,
        "ported": {
            "strategy": kernel.strategy,
            "pipeline": config.pipeline,
            "intrinsic": config.intrinsic and config.intrinsic.name,
            "tile": kernel.tile,
            "workgroup_size": list(config.workgroup_size),
            "grid": list(kernel.grid) if sized else None,
            "translation_info": kernel.translation_info,
            "lowering_configs": kernel.lowering_configs,
        },
        "estimated": {
            "lds_bytes": estimate.lds_bytes,
            "lds_buffers": [buffer._asdict() for buffer in estimate.lds_buffers],
            "vgprs": estimate.vgprs,
            "registers_by_use": registers_by_use(kernel.work, estimate.load.gpu, kernel.vgprs),
            "likely_spills": estimate.likely_spills,
            **estimate.occupancy._asdict(),
            "latency_us": estimate.latency_us if sized else None,
            "next_step": step._asdict() if (step := kernel.next_step) else None,
            "error_band": band._asdict() if (band := kernel.band) else None,
            "bound": estimate.terms.bound if sized else None,
            "terms_us": estimate.terms._asdict() if sized else None,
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
