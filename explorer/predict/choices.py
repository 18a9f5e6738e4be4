"""From a dispatch to its config, and from configs to kernels with their estimates."""

from collections.abc import Sequence
from dataclasses import dataclass

from iree_explorer.heuristics.select import select
from iree_explorer.ir.config import Config
from iree_explorer.ir.dispatch import Dispatch
from iree_explorer.ir.errors import Failure
from iree_explorer.ir.trace import Step, Trace
from iree_explorer.model.estimate import estimates
from iree_explorer.model.failures import foresee
from iree_explorer.model.work import Work, work_of
from iree_explorer.predict.kernel import Kernel
from iree_explorer.predict.setup import Setup
lazy from iree_explorer.heuristics.specialization import launched
lazy from iree_explorer.tiles import legality, override


@dataclass(slots=True)
class Choice:
    """A dispatch and its config, whether IREE picked that or a user or a search did."""

    strategy: str
    dispatch: Dispatch
    config: Config
    cold: bool = False  # it runs within a large model, which leaves its data in no cache
    trace: tuple[Step, ...] = ()


def choose(
    dispatch: Dispatch, setup: Setup, trace: Trace, cold: bool = False, sized: bool = True
) -> Choice:
    """As IREE would. Only real sizes can pick a specialized variant."""
    target, policy = setup.target, setup.policy
    if policy.specialize and sized:
        dispatch = launched(dispatch, target, policy, trace)
    strategy, config = select(dispatch, target, policy, trace)
    return Choice(strategy, dispatch, config, cold, tuple(trace.steps))


def kernels_of(choices: Sequence[Choice], setup: Setup) -> list[Kernel]:
    """Each with its estimate, and with how IREE will fail on it."""
    works = [work_of(x.dispatch, x.config, x.cold) for x in choices]
    estimated = estimates(works, setup.gpu, setup.profile, setup.waves_per_eu)
    return [
        Kernel(x.strategy, work, own, x.trace, _failure(x, work, own.lds_bytes, setup))
        for x, work, own in zip(choices, works, estimated)
    ]


def _failure(choice: Choice, work: Work, lds_bytes: int, setup: Setup) -> Failure | None:
    arch, given = setup.target.arch, choice.strategy == override.STRATEGY or choice.dispatch.given
    illegal = legality.failure(work, lds_bytes, arch) if given else None
    return illegal or foresee(work, lds_bytes, arch, setup.emulates_f8)
