"""Lower, select, estimate, check: the one path that single predictions and sweeps both take."""

from collections.abc import Iterable

from iree_explorer.heuristics import override
from iree_explorer.heuristics.flags import as_flags, policy_for
from iree_explorer.heuristics.override import Tile
from iree_explorer.heuristics.policy import Patch
from iree_explorer.heuristics.select import select
from iree_explorer.ir.errors import CompilerFault, InputError, shorten
from iree_explorer.ir.op import Op
from iree_explorer.ir.trace import SILENT, Trace
from iree_explorer.lowering import lower
from iree_explorer.model.estimate import estimate
from iree_explorer.model.failures import foresee
from iree_explorer.model.work import work_of
from iree_explorer.sweeps.prediction import Kernel, Prediction
from iree_explorer.targets.hardware import gpu_for
from iree_explorer.targets.known import find_target
from iree_explorer.workloads.lines import as_op


class Predictor:
    """Everything that is the same for all problems of a sweep."""

    def __init__(self, target: str, flags: Iterable[str], patches: Iterable[Patch] = ()) -> None:
        self.target = find_target(target)
        self.gpu = gpu_for(self.target)
        self.flags = as_flags(flags)
        self.policy = policy_for(self.flags)
        self.patches = tuple(patches)
        for patch in self.patches:
            if not callable(patch):
                raise InputError(
                    f"A patch is a function from policy to policy, not {shorten(patch)}."
                )
            self.policy = patch(self.policy)

    def __call__(self, op: Op, record: bool) -> Prediction:
        target, policy = self.target, self.policy
        lowering = Trace() if record else SILENT
        kernels, failure = [], None
        trace: Trace = SILENT
        try:
            for dispatch in lower(op, policy.lowering, lowering):
                trace = Trace() if record else SILENT
                strategy, config = select(dispatch, target, policy, trace)
                work = work_of(dispatch, config)
                estimated = estimate(work, self.gpu)
                failure = failure or foresee(work, estimated.lds_bytes, target.arch)
                kernels.append(Kernel(strategy, work, estimated, tuple(trace.steps)))
        except CompilerFault as fault:
            steps = (*lowering.steps, *trace.steps)
            return Prediction(op, target, self.flags, (), fault.failure, steps, self)
        return Prediction(
            op, target, self.flags, tuple(kernels), failure, tuple(lowering.steps), self
        )


def predict(
    op: Op | str,
    target: str,
    flags: Iterable[str] = (),
    patches: Iterable[Patch] = (),
    tile: Tile | str | None = None,
) -> Prediction:
    """What IREE will do with an op, why, and how the kernel should fare. No compiler is needed."""
    if tile is not None:
        patches = [*patches, (tile if isinstance(tile, Tile) else Tile.parse(tile)).patch]
    prediction = Predictor(target, flags, patches)(as_op(op), record=True)
    if tile is not None and all(k.strategy != override.STRATEGY for k in prediction.dispatches):
        raise InputError("A tile needs a matmul that still has an M, an N and a K loop.")
    return prediction
