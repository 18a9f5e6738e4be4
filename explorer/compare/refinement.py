"""The estimate again, from the compiled kernel's resources and main loop."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from iree_explorer.compare.compiling import compile
from iree_explorer.compare.verification import Verification
from iree_explorer.ir.op import Op
from iree_explorer.model.assembly import MainLoop, main_loop
from iree_explorer.model.latency import Terms, latency
from iree_explorer.model.load import Load
from iree_explorer.model.occupancy import NextStep, Occupancy, next_step, occupancy
from iree_explorer.model.profile import GivenProfile
from iree_explorer.model.refine import refined
from iree_explorer.predict.prediction import Kernel
from iree_explorer.predict.predictor import predict
from iree_explorer.present.describe.prediction import bars_of, latency_rows, occupancy_rows
from iree_explorer.present.markup.blocks import Block, Code, Facts
from iree_explorer.support.result import Displayable
from iree_explorer.support.words import duration
from iree_explorer.toolchain.dumps import CompiledKernel


class RefinedKernel(NamedTuple):
    """The loop and the occupancy are compiled facts; the time is still an estimate."""

    predicted: Kernel
    compiled: CompiledKernel
    loop: MainLoop
    occupancy: Occupancy
    next_step: NextStep | None
    load: Load
    terms: Terms
    latency_us: float


def refine_kernel(ours: Kernel, theirs: CompiledKernel) -> RefinedKernel:
    work, load, timing = ours.work, ours.estimate.load, ours.estimate.profile.timing
    resources = (load.gpu, work.waves, theirs.vgprs or 0, theirs.lds_bytes or 0)
    filling, loop = occupancy(*resources, work.workgroups), main_loop(theirs.assembly)
    filling = filling._replace(waves_per_simd=theirs.waves_per_simd or filling.waves_per_simd)
    load = refined(load, work, loop, filling.resident_workgroups, timing)
    step = next_step(*resources)
    return RefinedKernel(ours, theirs, loop, filling, step, load, *latency(load, timing))


@dataclass(frozen=True, repr=False)
class Refinement(Displayable):
    """Iterating gives each kernel. There are none if the compile failed or the port differs."""

    verification: Verification

    @property
    def ok(self) -> bool:
        return self.verification.ok and self.verification.compilation.ok

    @cached_property
    def kernels(self) -> list[RefinedKernel]:
        pairs = zip(self.verification.prediction.dispatches, self.verification.compiled)
        return [refine_kernel(*pair) for pair in pairs if self.ok and pair[1].assembly]

    def __iter__(self) -> Iterator[RefinedKernel]:
        return iter(self.kernels)

    @property
    def latency_us(self) -> float | None:
        return sum(kernel.latency_us for kernel in self) if self.kernels else None

    def to_dict(self) -> dict[str, object]:
        kernels = [
            {
                "name": x.compiled.name,
                "compiled": x.occupancy._asdict() | {"main_loop": x.loop.mix._asdict()},
                "estimated": {"latency_us": x.latency_us, "terms_us": x.terms._asdict()},
            }
            for x in self
        ]
        return self.verification.to_dict() | {"refined": kernels}

    def blocks(self) -> Iterator[Block]:
        yield from self.verification.blocks()
        flops = self.verification.prediction.op.flops if len(self.kernels) == 1 else None
        for kernel in self:
            yield from kernel_blocks(kernel, flops)
            yield Code("Main loop" if kernel.loop.is_loop else "Assembly", kernel.loop.text)


def kernel_blocks(kernel: RefinedKernel, flops: int | None) -> Iterator[Block]:
    mix = ", ".join(f"{n:,} {kind}" for kind, n in kernel.loop.mix._asdict().items() if n)
    rows = [*occupancy_rows(kernel.occupancy, kernel.next_step)]
    rows.append(("Main loop" if kernel.loop.is_loop else "Instructions", mix))
    yield Facts(kernel.compiled.name, "compiled", rows)
    rows = [*latency_rows(kernel.predicted, kernel.latency_us, kernel.terms, flops)]
    rows.append(("Before compiling", duration(kernel.predicted.latency_us)))
    yield Facts(f"Refined, on {kernel.load.gpu.name}", "estimated", rows)
    yield bars_of(kernel.terms)


def refine(
    op: Op | str,
    target: str,
    flags: Iterable[str] = (),
    profile: GivenProfile = None,
    **limits: Any,
) -> Refinement:
    """Compile, and estimate again from the real kernel. `limits` are those of `compile`."""
    prediction = predict(op, target, flags, profile=profile)
    return Refinement(
        Verification(prediction, compile(prediction.op, target, prediction.flags, **limits))
    )
