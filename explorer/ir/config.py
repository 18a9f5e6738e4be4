"""The choice for one kernel, in IREE's own vocabulary."""

from functools import lru_cache
from typing import NamedTuple

from iree_explorer.ir.intrinsic import Intrinsic
from iree_explorer.ir.nest import Nest

Sizes = tuple[int, ...]


class Basis(NamedTuple):
    """How lanes or waves are laid over the loops: counts, and each loop's place among them."""

    counts: Sizes
    mapping: Sizes


class Copy(NamedTuple):
    """How an operand gets into LDS."""

    dma: bool = False
    swizzle: tuple[int, int] | None = None  # XOR swizzle: elements a row, elements an access


class LoweringConfig(NamedTuple):
    """A `lowering_config`. Each list has an entry for each loop of `nest`; 0 leaves it whole."""

    nest: Nest
    workgroup: Sizes | None = None
    thread: Sizes | None = None
    reduction: Sizes | None = None
    subgroup: Sizes | None = None
    padding: Sizes | None = None
    intrinsic: Intrinsic | None = None
    promote_operands: Sizes | None = None
    promotion_types: tuple[Copy, ...] | None = None
    partial_reduction: Sizes | None = None
    serial: Sizes | None = None
    lane_basis: Basis | None = None
    subgroup_basis: Basis | None = None
    tile_sizes: Sizes | None = None  # the one list of the pipelines that predate the others
    padding_conv: Sizes | None = None  # for each loop of the convolution that `nest` stands for
    column_major: bool = False
    thread_tile_sizes: Sizes | None = None  # a second list after `tile_sizes`
    reordering: tuple[int, int] | None = None  # workgroups are dealt to so many XCDs of so many CUs
    # The attribute's text, if it says less than these fields do: a ukernel or a packed layout
    # settles the rest. Or if it was given, and may say more.
    written: str | None = None

    @property
    def uses_dma(self) -> bool:
        return self.promotion_types is not None and self.promotion_types[0].dma

    @lru_cache(maxsize=4096)
    def elements(self) -> Sizes:
        """What a workgroup covers of each loop in one step, in elements."""
        count = len(self.nest.loops)
        if self.tile_sizes is not None:
            return (self.tile_sizes + (0,) * count)[:count]
        tile = self.workgroup or (0,) * count
        steps = self.reduction or self.partial_reduction or self.serial
        if steps is None:
            return tile
        merged = [step or size for size, step in zip(tile, steps)]
        if self.intrinsic and self.subgroup:  # TileAndFuse counts K in instructions
            nest, shape = self.nest, self.intrinsic.k_shape
            for place in range(-len(shape), 0):
                merged[nest.loops.index(nest.roles.k[place])] *= shape[place]
        return tuple(merged)


class PipelineOptions(NamedTuple):
    prefetch_stages: int = 0
    pads_lds_rows: bool = True  # against bank conflicts
    implicit_gemm: bool | None = False  # None leaves it unsaid


class Config(NamedTuple):
    """A `translation_info`, and the lowering config of each nest that has one, the root first."""

    pipeline: str
    workgroup_size: tuple[int, int, int]
    subgroup_size: int | None
    options: PipelineOptions | None = None
    lowering_configs: tuple[LoweringConfig, ...] = ()
    flushes_denormals: bool = False
    waves_per_eu: int = 0  # LLVM is asked to leave registers for this many waves per SIMD
    ukernel: str | None = None  # the hand-written code that replaces the root
    written: str | None = None  # the translation info's text, if it was given

    @property
    def threads(self) -> int:
        x, y, z = self.workgroup_size
        return x * y * z

    @property
    def intrinsic(self) -> Intrinsic | None:
        """Attention has two: this is the second product's."""
        return self.lowering_configs[-1].intrinsic if self.lowering_configs else None
