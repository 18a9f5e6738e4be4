"""What is predicted for one problem: its kernels, each with a config and an estimate."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from iree_explorer.ir import attributes
from iree_explorer.ir.config import Config
from iree_explorer.ir.errors import Failure
from iree_explorer.ir.op import Op
from iree_explorer.ir.trace import Step
from iree_explorer.model.estimate import Estimate
from iree_explorer.model.occupancy import Curve, NextStep, curves, next_step
from iree_explorer.model.profile import Band
from iree_explorer.model.work import Work, volume
from iree_explorer.present.markup.blocks import Block
from iree_explorer.support.result import Displayable
from iree_explorer.targets.hardware import peak_tflops
from iree_explorer.targets.known import Target
from iree_explorer.tiles import override

if TYPE_CHECKING:
    from iree_explorer.predict.advice import Advice
    from iree_explorer.predict.predictor import Predictor


class Kernel(NamedTuple):
    """One dispatch. The config, tile and grid are ported; the resources and time are estimated."""

    strategy: str
    work: Work
    estimate: Estimate
    trace: tuple[Step, ...]

    @property
    def name(self) -> str:
        return " + ".join(nest.name for nest in self.work.dispatch.group.nests)

    @property
    def config(self) -> Config:
        return self.work.config

    @property
    def pipeline(self) -> str:
        return self.work.config.pipeline

    @property
    def translation_info(self) -> str:
        return attributes.translation_info(self.config)

    @property
    def lowering_configs(self) -> list[str]:
        return list(dict.fromkeys(map(attributes.lowering_config, self.config.lowering_configs)))

    @property
    def tile(self) -> dict[str, int]:
        """A workgroup's elements along each loop, in one step."""
        return dict(self.work.tile)

    @property
    def grid(self) -> tuple[int, int, int]:
        return self.work.launched, 1, 1

    @property
    def lds_bytes(self) -> int:
        return self.estimate.lds_bytes

    @property
    def vgprs(self) -> int:
        return self.estimate.vgprs

    @property
    def waves_per_simd(self) -> int:
        return self.estimate.occupancy.waves_per_simd

    @property
    def latency_us(self) -> float:
        return self.estimate.latency_us

    @property
    def band(self) -> Band | None:
        """The latency's measured error; None if it is unvalidated for such a kernel."""
        estimate = self.estimate
        if self.strategy == override.STRATEGY or estimate.likely_spills:
            return None
        return estimate.profile.band(self.work, estimate.load.gpu)

    @property
    def peak_tflops(self) -> float:
        """Of the GPU, with the instructions that this kernel uses."""
        return peak_tflops(self.estimate.load.gpu, self.config.intrinsic)

    @property
    def memory_bytes(self) -> int:
        """Each tensor once."""
        return self.estimate.load.traffic.unique

    @property
    def next_step(self) -> NextStep | None:
        return next_step(self.estimate.load.gpu, self.work.waves, self.vgprs, self.lds_bytes)

    @property
    def occupancy_curves(self) -> list[Curve]:
        gpu, work = self.estimate.load.gpu, self.work
        return curves(gpu, work.waves, self.vgprs, self.lds_bytes, work.workgroups)


def _rank(kernel: Kernel) -> tuple[bool, int]:
    """By the points of its loop nests, so that the choice doesn't flicker with the estimates."""
    group, sizes, _, splits, *_ = kernel.work.dispatch
    points = sum([volume(nest.loops, sizes) for nest in group.nests])
    return group.root.name != "pad", points * splits


@dataclass(frozen=True, repr=False)
class Prediction(Displayable):
    op: Op
    target: Target
    flags: tuple[str, ...]
    dispatches: tuple[Kernel, ...]  # none, if IREE fails before it has configured them all
    failure: Failure | None
    trace: tuple[Step, ...]  # how the op became dispatches, and what led up to such a failure
    predictor: Predictor = field(compare=False)

    @property
    def main(self) -> Kernel:
        """The kernel that does the op's own work, not one that prepares or finishes it."""
        if len(self.dispatches) == 1:
            return self.dispatches[0]
        return max(self.dispatches, key=_rank)

    @cached_property
    def warnings(self) -> list[Advice]:
        from iree_explorer.predict.advice import advise

        return list(advise(self))

    @property
    def latency_us(self) -> float | None:
        """Estimated, for all dispatches together. None if there will be no kernel to run."""
        return None if self.failure else sum([kernel.latency_us for kernel in self.dispatches])

    def to_dict(self) -> dict[str, object]:
        from iree_explorer.present.describe.prediction import as_dict

        return as_dict(self)

    def blocks(self) -> Iterator[Block]:
        from iree_explorer.present.describe.prediction import as_blocks

        return as_blocks(self)
