"""The GPUs as they are. The model reads this table; where IREE believes otherwise, it differs.

From ROCm's GPU specifications. The clocks of MI325X, MI350X and MI355X follow from their peak
FLOP/s. MI308X is assumed to have four XCDs and the others' Infinity Cache, and both it and MI300A
to have MI300X's power limit. Load latencies and the streaming rate are MI300X's, as
RRZE-HPC/gpu-benches measured them.
"""

from dataclasses import dataclass

from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.errors import unknown
from iree_explorer.ir.intrinsic import Intrinsic
from iree_explorer.targets.known import SIMDS, Target

WAVES_PER_SIMD = 8
REGISTERS_PER_LANE = 512
VECTOR_POINTS_PER_CLOCK = 16  # per SIMD; packed f32 and 16-bit instructions do twice that
ADDRESSABLE_REGISTERS = 256  # the rest are AGPRs, which only MFMA computes on
LINE_BYTES = 128
L1_SETS = 4
L2_BYTES = 4 * 2**20  # per XCD
INFINITY_CACHE_BYTES = 256 * 2**20
L2_CLOCKS, HBM_CLOCKS = 213, 890  # the latency of a load
STREAMING_SHARE = 4.2 / 5.3  # of HBM's peak


@dataclass(frozen=True, eq=False)
class Gpu:
    name: str
    arch: str
    compute_units: int
    xcds: int  # workgroups are dealt to them in turn, and each has its own L2
    clock_ghz: float
    hbm_tbps: float
    watts: int  # the power limit
    lds_bytes: int
    lds_granule: int
    lds_banks: int  # of 4 bytes
    lds_transposes: bool  # as it reads

    @property
    def streaming_tbps(self) -> float:
        """What a long, well-coalesced read from HBM reaches."""
        return self.hbm_tbps * STREAMING_SHARE

    def __reduce__(self) -> tuple[object, ...]:
        """GPUs compare by identity, so a pickled one comes back as the same object."""
        return find_gpu, (self.name,)


def _cdna3(name: str, units: int, xcds: int, clock: float, hbm: float, watts: int = 750) -> Gpu:
    return Gpu(name, "gfx942", units, xcds, clock, hbm, watts, 64 * 1024, 512, 32, False)


def _cdna4(name: str, clock: float, watts: int) -> Gpu:
    return Gpu(name, "gfx950", 256, 8, clock, 8.0, watts, 160 * 1024, 1280, 64, True)


GPUS = {
    "mi300x": _cdna3("MI300X", 304, 8, 2.1, 5.3),
    "mi300a": _cdna3("MI300A", 228, 6, 2.1, 5.3),
    "mi308x": _cdna3("MI308X", 80, 4, 1.42, 5.3),
    "mi325x": _cdna3("MI325X", 304, 8, 2.1, 6.0, 1000),
    "mi350x": _cdna4("MI350X", 2.2, 1000),
    "mi355x": _cdna4("MI355X", 2.4, 1400),
}
_BY_NAME = GPUS | {"gfx942": GPUS["mi300x"], "gfx950": GPUS["mi355x"]}


def find_gpu(name: str) -> Gpu:
    """By product name. An architecture stands for its usual GPU, MI300X or MI355X."""
    if found := _BY_NAME.get(str(name).strip().lower()):
        return found
    raise unknown("GPU", name, GPUS)


def gpu_for(target: Target) -> Gpu:
    """The GPU that estimates are for: MI300X or MI355X when only an architecture is named."""
    return _BY_NAME[target.name]


def matrix_points_per_clock(intrinsic: Intrinsic, gpu: Gpu) -> int:
    """Multiply-adds per clock and SIMD. gfx950 doubles them with its longer K, and halves f64's."""
    bits = BITS[intrinsic.dtype]
    if bits == 64 and gpu.arch == "gfx950":
        return 16
    longer_k = intrinsic.m * intrinsic.k * bits > 4096 and not intrinsic.virtual
    return 32 if bits > 16 else 4096 // bits * (2 if longer_k else 1)


def peak_tflops(gpu: Gpu, intrinsic: Intrinsic | None) -> float:
    """With that instruction; or, without one, with packed f32 vector multiply-adds."""
    points = matrix_points_per_clock(intrinsic, gpu) if intrinsic else 2 * VECTOR_POINTS_PER_CLOCK
    return 2 * points * SIMDS * gpu.compute_units * gpu.clock_ghz / 1e3
