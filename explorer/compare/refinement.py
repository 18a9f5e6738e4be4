"""The estimate again, from the compiled kernel's resources and main loop."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from threading import Event
from typing import NamedTuple, Unpack

from iree_explorer.compare.verification import Verification, verified
from iree_explorer.inputs.commands import GivenFlags
from iree_explorer.inputs.entries import Workload
from iree_explorer.inputs.sources import GivenProblem
from iree_explorer.model.assembly import MainLoop, main_loop
from iree_explorer.model.latency import Terms, latency
from iree_explorer.model.load import Load
from iree_explorer.model.occupancy import NextStep, Occupancy, next_step, occupancy
from iree_explorer.model.refine import refined
from iree_explorer.predict.kernel import Kernel
from iree_explorer.predict.prediction import Prediction
from iree_explorer.predict.setup import GivenTarget, Settings, settled_one
from iree_explorer.support.result import Result
from iree_explorer.toolchain.dumps import CompiledKernel
from iree_explorer.toolchain.process import TIMEOUT_S, limits_for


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
class Refinement(Result):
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
        """Counted as the prediction's is: with each kernel's launches, and fills and copies."""
        ported = self.verification.prediction
        if not self.kernels or ported.lacks or ported.not_ported:
            return None
        counts = {id(x): count for part, count in ported.counted_parts for x in part.dispatches}
        times = (x.latency_us * counts.get(id(x.predicted), 1) for x in self)
        return sum(times, ported.transfers_us)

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


def refine(
    op: GivenProblem | Workload,
    target: GivenTarget = None,
    flags: GivenFlags | None = None,
    *,
    timeout_s: float = TIMEOUT_S,
    memory_bytes: int | None = None,
    cancel: Event | None = None,
    **settings: Unpack[Settings],
) -> Refinement:
    """Compile, and estimate again from the real kernel."""
    prediction = Prediction.of(*settled_one(op, target, flags, settings))
    return Refinement(verified(prediction, True, limits_for(timeout_s, memory_bytes, cancel)))
