"""One dispatch with its config and its estimate."""

from dataclasses import dataclass

from iree_explorer.ir import attributes
from iree_explorer.ir.config import Config
from iree_explorer.ir.errors import Failure
from iree_explorer.ir.trace import Step
from iree_explorer.model.estimate import Estimate
from iree_explorer.model.occupancy import Curve, NextStep, curves, next_step
from iree_explorer.model.profile import Band
from iree_explorer.model.work import Work
from iree_explorer.targets.hardware import peak_tflops
lazy from iree_explorer.tiles import override


@dataclass(slots=True)
class Kernel:
    """One dispatch. The config, tile and grid are ported; the resources and time are estimated."""

    strategy: str
    work: Work
    estimate: Estimate
    trace: tuple[Step, ...]
    failure: Failure | None  # how IREE will fail on it, after choosing its config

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
        if estimate.likely_spills:
            return None
        return estimate.profile.band(
            self.work, estimate.load.gpu, self.strategy == override.STRATEGY
        )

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
