"""Lower, select, estimate, check: the one path that single predictions and sweeps both take."""

from collections.abc import Iterable

from iree_explorer.heuristics.flags import as_flags, is_ported, policy_for
from iree_explorer.heuristics.patches import NamedPatch, as_patches, patched
from iree_explorer.heuristics.policy import Patch
from iree_explorer.heuristics.select import select
from iree_explorer.inputs.lines import as_op
from iree_explorer.ir.config import Config
from iree_explorer.ir.errors import CompilerFault, Failure, InputError
from iree_explorer.ir.nest import Dispatch
from iree_explorer.ir.op import Op
from iree_explorer.ir.program import Program, forming_flags
from iree_explorer.ir.trace import SILENT, Step, Trace
from iree_explorer.lowering import lower
from iree_explorer.model.estimate import estimate
from iree_explorer.model.failures import foresee
from iree_explorer.model.profile import PUBLIC, GivenProfile, as_profile
from iree_explorer.model.work import work_of
from iree_explorer.predict.prediction import Kernel, Prediction
from iree_explorer.targets.hardware import gpu_for
from iree_explorer.targets.known import find_target
from iree_explorer.tiles import legality, override
from iree_explorer.tiles.tile import Tile, as_tile


class Predictor:
    """Everything that is the same for all problems of a sweep."""

    def __init__(
        self,
        target: str,
        flags: Iterable[str],
        patches: Iterable[Patch] = (),
        profile: GivenProfile = None,
    ) -> None:
        self.target = find_target(target)
        self.gpu = gpu_for(self.target)
        self.profile = as_profile(profile)
        self.flags = as_flags(flags)
        self.patches = as_patches(patches)
        # Any flag that only forms dispatches suits imported MLIR, whose dispatches IREE forms.
        foreign = [x for x in forming_flags(self.flags) if not is_ported(x)]
        self.ported_flags = tuple(flag for flag in self.flags if flag not in foreign)
        self.policy = patched(policy_for(self.ported_flags), self.patches)

    def __str__(self) -> str:
        return " ".join([self.target.name, *self.flags, *(x.name for x in self.patches)])

    @property
    def estimated_for(self) -> str:
        own = "" if self.profile == PUBLIC else f", calibrated on {self.profile.name}"
        return f"{self.gpu.name}{own}"

    def with_flag(self, flag: str) -> Predictor:
        return Predictor(self.target.name, (*self.flags, flag), self.patches, self.profile)

    def with_tile(self, tile: Tile) -> Predictor:
        """A tile that can't be written as a config fails, with the broken rules as its trace."""
        patch = NamedPatch(f"tile {tile}", "", "", lambda policy: override.with_tile(policy, tile))
        return Predictor(self.target.name, self.flags, (*self.patches, patch), self.profile)

    def __call__(self, op: Op, record: bool) -> Prediction:
        if isinstance(op, Program):
            from iree_explorer.predict.programs import predict_program

            return predict_program(op, self, record)
        if self.ported_flags != self.flags:
            policy_for(self.flags)  # refuses the flag by name
        return self.lowered(op, record)

    def lowered(self, op: Op, record: bool) -> Prediction:
        target, policy = self.target, self.policy
        lowering = Trace() if record else SILENT
        kernels, failure = [], None
        trace: Trace = SILENT
        try:
            for dispatch in lower(op, policy.lowering, lowering):
                trace = Trace() if record else SILENT
                strategy, config = select(dispatch, target, policy, trace)
                kernel, foreseen = self.checked(strategy, dispatch, config, tuple(trace.steps))
                kernels.append(kernel)
                failure = failure or foreseen
        except CompilerFault as fault:
            steps = (*lowering.steps, *trace.steps)
            return Prediction(op, target, self.flags, (), fault.failure, steps, self)
        return Prediction(
            op, target, self.flags, tuple(kernels), failure, tuple(lowering.steps), self
        )

    def checked(
        self, strategy: str, dispatch: Dispatch, config: Config, steps: tuple[Step, ...]
    ) -> tuple[Kernel, Failure | None]:
        """A config with its estimate, and how IREE will fail on it, whoever chose it."""
        work, arch = work_of(dispatch, config), self.target.arch
        estimated = estimate(work, self.gpu, self.profile)
        lds, given = estimated.lds_bytes, strategy == override.STRATEGY
        failure = (legality.failure(work, lds, arch) if given else None) or foresee(work, lds, arch)
        return Kernel(strategy, work, estimated, steps), failure


def predict(
    op: Op | str,
    target: str,
    flags: Iterable[str] = (),
    patches: Iterable[Patch] = (),
    tile: Tile | str | None = None,
    profile: GivenProfile = None,
) -> Prediction:
    """What IREE will do with an op, why, and how the kernel should fare. No compiler is needed."""
    predictor = Predictor(target, flags, patches, profile)
    if tile is None:
        return predictor(as_op(op), record=True)
    prediction = predictor.with_tile(as_tile(tile))(as_op(op), record=True)
    if prediction.failure and any(step.rule in override.MALFORMED for step in prediction.trace):
        raise InputError(prediction.failure.cause)
    given = [kernel for kernel in prediction.dispatches if kernel.strategy == override.STRATEGY]
    if not given:
        raise InputError(override.NO_TILE)
    # Too much LDS is the model's finding, and so stays a predicted failure.
    if broken := legality.broken_rules(given[0].work, 0, predictor.target.arch):
        raise InputError(" ".join(map(str, broken)))
    return prediction
