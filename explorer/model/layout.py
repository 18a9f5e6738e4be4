"""The operand tiles that a kernel keeps in LDS: how each is written, and how it is read."""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import starmap
from math import prod
from typing import Any, Literal, NamedTuple

from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.ir.config import Config, Copy, Sizes
from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.intrinsic import Intrinsic
from iree_explorer.ir.nest import Nest
from iree_explorer.model.banks import Access, Storage, access
from iree_explorer.model.lanes import Element, Matrix, Product, fragment
from iree_explorer.model.lds import Buffer
from iree_explorer.model.work import Work
from iree_explorer.targets.hardware import Gpu
from iree_explorer.targets.known import LANES, LOAD_BITS

type Place = tuple[int, int]  # a row and a column in LDS
type Source = Literal["registers", "DMA", "accumulator"]  # the last is for attention's scores

ROW_PADDING = 8  # bytes. Upstream: GPUReduceBankConflictsPass
_READS = {1: "ds_read_u8", 2: "ds_read_u16"}
_TRANSPOSED_BYTES = 8  # per lane, by gfx950's transposing reads


class OperandTile(NamedTuple):
    """One step's tile of A or B, as it is in LDS."""

    name: str
    matrix: Matrix
    intrinsic: Intrinsic
    storage: Storage
    strides: tuple[int, int, int]  # elements in LDS, for an intrinsic's block, row and column
    source: Source
    run: int  # adjacent elements that a thread copies at once
    readers: int  # lanes that read each element
    in_loop: bool  # attention's Q is copied and read just once

    def stored_as(self, padding: int = 0, swizzle: tuple[int, int] | None = None) -> OperandTile:
        """The same tile with another padding, in bytes, or another XOR swizzle, in elements."""
        return self._replace(storage=self.storage.stored_as(padding, swizzle))

    @property
    def k_contiguous(self) -> bool:
        """Whether K runs along its rows, so that a lane reads several elements at once."""
        return self.strides[2 if self.matrix == "A" else 1] == 1


class Staging(NamedTuple):
    """How a kernel's operands get into LDS. Many configs have the same."""

    root: Nest
    threads: int
    buffers: Sequence[Buffer]
    copies: tuple[Copy, ...] | None
    dma: bool
    own_layout: bool


def staging_of(work: Work, buffers: Sequence[Buffer]) -> Staging:
    copies = work.config.lowering_configs[0].promotion_types
    return Staging(work.root, work.threads, buffers, copies, work.dma, has_own_layout(work.config))


def has_own_layout(config: Config) -> bool:
    """A ukernel and packed operands lay their tiles out in ways of their own, not modelled here."""
    return bool(config.ukernel or config.lowering_configs[0].nest.layout)


def operand_tiles(work: Work, buffers: Sequence[Buffer], product: Product) -> list[OperandTile]:
    """A product's tiles. `buffers` is the estimate's `lds_buffers`. Scales are left out."""
    staging = staging_of(work, buffers)
    return [] if staging.own_layout else tiles_of(staging, product)


def tiles_of(staging: Staging, product: Product) -> list[OperandTile]:
    root, threads, buffers, copies, dma, own_layout = staging
    nest, intrinsic, extents, waves, _ = product
    sizes, tiles = dict(buffers), []
    for role, axes, others, place in _roles(root, nest):
        if (size := sizes.get(role.name, 0)) or own_layout:
            readers = 1
            for loop in others:
                readers *= waves[loop]
            swizzle = copies[place].swizzle if copies and place is not None else None
            source: Source = "accumulator" if place is None else "DMA" if dma else "registers"
            own = tuple([extents[loop] for loop in axes])
            tiles.append(_tile(role, intrinsic, own, size, swizzle, source, threads, readers))
    return tiles


class _Role(NamedTuple):
    """An operand's part in a product."""

    name: str
    matrix: Matrix
    bits: int
    along: Sizes  # which of its axes an intrinsic's block, row and column run along; -1 for none
    in_loop: bool


@lru_cache(maxsize=1024)
def _roles(root: Nest, nest: Nest) -> list[tuple[_Role, Sizes, Sizes, int | None]]:
    """With each: the loops of its axes, those along which waves share it, and its place among the
    root's inputs. Attention's scores have none."""
    batch, m, n, k = nest.roles
    places, found = {x.name: place for place, x in enumerate(root.inputs)}, []
    for index, x in enumerate(nest.inputs[: None if nest.kind == "horizontal" else 2]):
        sides = (batch, k, n) if index else (batch, m, k)
        along = tuple([x.axes.index(loops[-1]) if loops else -1 for loops in sides])
        once = root.kind == "attention" and places.get(x.name) == 0
        role = _Role(x.name, "B" if index else "A", BITS[x.dtype], along, not once)
        axes, others = (tuple(map(nest.loops.index, y)) for y in (x.axes, m if index else n))
        found.append((role, axes, others, places.get(x.name)))
    return found


@lru_cache(maxsize=8192)
def _tile(
    role: _Role,
    intrinsic: Intrinsic,
    extents: Sizes,
    buffer_bytes: int,
    swizzle: tuple[int, int] | None,
    source: Source,
    threads: int,
    readers: int,
) -> OperandTile:
    name, matrix, bits, along, in_loop = role
    size = prod(extents)
    columns = prod(extents[-2:]) if intrinsic.block > 1 else extents[-1]  # a scaled K has two loops
    padded = buffer_bytes * 8 > size * bits and source != "DMA" and not swizzle
    storage = Storage(size // columns, columns, bits, ROW_PADDING * padded, swizzle)
    block, row, column = [prod(extents[axis + 1 :]) if axis >= 0 else 0 for axis in along]
    readers *= 2 if intrinsic.sparse and matrix == "A" else 1
    run, strides = copy_run(storage, threads), (block if intrinsic.batch > 1 else 0, row, column)
    return OperandTile(name, matrix, intrinsic, storage, strides, source, run, readers, in_loop)


def copy_run(storage: Storage, threads: int) -> int:
    """Adjacent elements that each thread copies at once. Upstream: deriveThreadTileSizes."""
    most, (share, rest) = LOAD_BITS // storage.bits, divmod(storage.rows * storage.columns, threads)
    if rest:
        return min(most, storage.columns)
    shorter, longer = sorted([min(most, share), storage.columns])
    return 1 if longer % shorter else shorter


def read_of(tile: OperandTile, gpu: Gpu) -> Access:
    """The instruction with which a wave reads its fragments."""
    return _read(tile.intrinsic, tile.matrix, tile.strides, gpu, *tile.storage[1:])


@lru_cache(maxsize=2048)
def _read(intrinsic: Intrinsic, matrix: Matrix, strides: Sizes, gpu: Gpu, *row: Any) -> Access:
    storage, lanes = Storage(0, *row), fragment(intrinsic, matrix)
    places, along_k = _places(lanes, strides, storage), strides[2 if matrix == "A" else 1]
    run = 4 if intrinsic.interleaved else len(lanes[0])
    count = _TRANSPOSED_BYTES * 8 // storage.bits
    transposes = gpu.lds_transposes and storage.bits in (8, 16) and run % count == 0
    if along_k != 1 and transposes and intrinsic.batch == 1 and storage.widest(count) == 8:
        # Sixteen lanes read a block of rows along K between them, and each receives one column.
        down, parts = along_k // storage.columns, [divmod(x * count, 16) for x in range(16)] * 4
        places = [(y + k * down, x - x % 16 + part) for (y, x), (k, part) in zip(places, parts)]
        return _access(f"ds_read_b64_tr_b{storage.bits}", _TRANSPOSED_BYTES, places, storage, gpu)
    width = storage.widest(run if along_k == 1 else 1)
    return _access(_READS.get(width, f"ds_read_b{8 * width}"), width, places, storage, gpu)


def write_of(tile: OperandTile, gpu: Gpu) -> Access:
    """The instruction with which a wave fills its part of the tile."""
    storage = tile.storage
    if tile.source == "accumulator":
        places = _places(fragment(tile.intrinsic, "C"), tile.strides, storage)
        return _access(f"ds_write_b{storage.bits}", storage.widest(1), places, storage, gpu)
    if tile.source == "DMA":  # always in order: a swizzle picks the addresses in memory instead
        whole = storage.bytes % (16 * LANES) == 0 and tile.run * storage.bits == LOAD_BITS
        return _dma(16 if whole else 4, gpu)
    lanes = storage.rows * ceil_div(storage.columns, tile.run)
    return _copy(min(LANES, lanes), tile.run, gpu, *storage[1:])


@lru_cache(maxsize=2048)
def _copy(lanes: int, run: int, gpu: Gpu, *row: Any) -> Access:
    storage = Storage(0, *row)
    across, width = ceil_div(storage.columns, run), storage.widest(run)
    places = [(lane // across, lane % across * run) for lane in range(lanes)]
    return _access(f"ds_write_b{8 * width}", width, places, storage, gpu)


@cache
def _dma(width: int, gpu: Gpu) -> Access:
    return access("DMA", width, range(0, width * LANES, width), gpu.lds_banks)


def _places(lanes: Sequence[Sequence[Element]], strides: Sizes, storage: Storage) -> list[Place]:
    """The row and column in LDS of each lane's first element."""
    (a, b, c), columns = strides, storage.columns
    return [divmod(x * a + y * b + z * c, columns) for x, y, z in [own[0] for own in lanes]]


def _access(
    instruction: str, width: int, places: Sequence[Place], storage: Storage, gpu: Gpu
) -> Access:
    return access(instruction, width, list(starmap(storage.address, places)), gpu.lds_banks)


def counts(tile: OperandTile, read: Access, write: Access) -> tuple[float, float]:
    """How many such reads and writes all of a workgroup's waves make for one tile."""
    size = tile.storage.rows * tile.storage.columns * tile.storage.bits / 8
    return size * tile.readers / (read.width * LANES), size / (write.width * len(write.addresses))


def lds_clocks(tile: OperandTile, gpu: Gpu) -> float:
    """The clocks for which LDS is busy with one tile: all its reads and writes, with conflicts."""
    read, write = read_of(tile, gpu), write_of(tile, gpu)
    reads, writes = counts(tile, read, write)
    return reads * read.clocks + writes * write.clocks


def alternatives(tile: OperandTile, gpu: Gpu) -> list[OperandTile]:
    """The tile under the usual paddings and swizzles, its own too: the fastest, then smallest."""
    storage = tile.storage
    paddings = [0] if tile.source == "DMA" else [0, 4, 8, 16, 32]  # DMA can't skip padding
    others = [storage.stored_as(x) for x in paddings if x * 8 % storage.bits == 0]
    swizzles = [
        (row * 8 // storage.bits, each * 8 // storage.bits)
        for each in (8, 16)
        for row in (32, 64, 128, 256, 512)
    ]
    others += [storage.stored_as(swizzle=x) for x in swizzles if storage.allows(x)]
    tiles = [tile._replace(storage=x) for x in dict.fromkeys([storage, *others])]
    return sorted(tiles, key=lambda x: (lds_clocks(x, gpu), x.storage.bytes))
