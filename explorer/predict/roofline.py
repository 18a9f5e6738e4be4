"""A problem against the most that its GPU could do."""

from typing import NamedTuple

from iree_explorer.predict.outcome import Outcome
from iree_explorer.targets.hardware import peak_tflops

_PRODUCTS = ("contraction", "scaled", "horizontal", "data_tiled", "convolution", "attention")


class Roof(NamedTuple):
    name: str
    tflops: float
    tbps: float

    def at(self, intensity: float) -> float:
        return min(self.tflops, intensity * self.tbps)


class Place(NamedTuple):
    roof: Roof
    intensity: float  # useful operations for each byte, with each kernel's tensors counted once
    tflops: float

    @property
    def efficiency(self) -> float:
        return self.tflops / self.roof.at(self.intensity)


def place_of(prediction: Outcome) -> Place | None:
    """The roof is the matrix instructions' if the op could use them, whether or not IREE does."""
    latency, flops = prediction.latency_us, prediction.op.flops
    if not (latency and flops):
        return None
    gpu, arch, root = prediction.setup.gpu, prediction.target.arch, prediction.main.work.root
    unit, peak = "vector", peak_tflops(gpu, None)
    if root.kind in _PRODUCTS:
        dtype = root.inputs[0].dtype
        if known := (arch.scaled_intrinsics if root.kind == "scaled" else arch.intrinsics).get(
            dtype
        ):
            unit, peak = f"{dtype} MFMA", max([peak_tflops(gpu, x) for x in known])
    moved = sum([kernel.memory_bytes for kernel in prediction.dispatches])
    roof = Roof(f"{gpu.name} {unit}", peak, gpu.hbm_tbps)
    return Place(roof, flops / max(1, moved), flops / latency / 1e6)
