"""The operand tiles that a kernel keeps in LDS: how each is written, and how it is read.

for tile in operand_tiles(work, buffers):
    print(tile.name, tile.storage, read_of(tile, gpu).ways, write_of(tile, gpu).ways)
    for other in alternatives(tile, gpu):
        print(other.storage, lds_clocks(other, gpu))
"""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Literal, NamedTuple

from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.ir.config import Config
from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.nest import Operand
from iree_explorer.model.banks import Access, Storage, access
from iree_explorer.model.lanes import Element, Matrix, Product, fragment, products
from iree_explorer.model.lds import Buffer
from iree_explorer.model.work import Work
from iree_explorer.targets.hardware import Gpu
from iree_explorer.targets.known import LANES, LOAD_BITS

ROW_PADDING = 8  # bytes. Upstream: GPUReduceBankConflictsPass
_READS = {1: "ds_read_u8", 2: "ds_read_u16"}
_TRANSPOSED_BYTES = 8  # per lane, by gfx950's transposing reads


class OperandTile(NamedTuple):
    """One step's tile of A or B, as it is in LDS."""

    name: str
    matrix: Matrix
    product: Product
    storage: Storage
    strides: tuple[int, int, int]  # elements in LDS, for an intrinsic's block, row and column
    source: Literal["registers", "DMA", "accumulator"]  # the last is for attention's scores
    run: int  # adjacent elements that a thread copies at once
    in_loop: bool  # attention's Q is copied and read just once

    def position(self, element: Element) -> tuple[int, int]:
        """The row and column in LDS of an element of the first intrinsic's fragment."""
        (block, row, column), (a, b, c) = element, self.strides
        return divmod(block * a + row * b + column * c, self.storage.columns)

    def stored_as(self, padding: int = 0, swizzle: tuple[int, int] | None = None) -> OperandTile:
        """The same tile with another padding, in bytes, or another XOR swizzle, in elements."""
        return self._replace(storage=self.storage.stored_as(padding, swizzle))

    @property
    def k_contiguous(self) -> bool:
        """Whether K runs along its rows, so that a lane reads several elements at once."""
        return self.strides[2 if self.matrix == "A" else 1] == 1

    @property
    def readers(self) -> int:
        """How many lanes read each element."""
        nest, intrinsic, _, waves, _ = self.product
        others = nest.roles.n if self.matrix == "A" else nest.roles.m
        twins = 2 if intrinsic.sparse and self.matrix == "A" else 1
        return twins * prod([count for loop, count in zip(nest.loops, waves) if loop in others])


def has_own_layout(config: Config) -> bool:
    """A ukernel and packed operands lay their tiles out in ways of their own, not modelled here."""
    return bool(config.ukernel or any(x.nest.layout for x in config.lowering_configs))


def operand_tiles(work: Work, buffers: Sequence[Buffer]) -> list[OperandTile]:
    """`buffers` is the estimate's `lds_buffers`. A scaled matmul's scales are left out."""
    if has_own_layout(work.config):
        return []
    return list(tiles_of(work.config, products(work), work.dma, buffers))


def tiles_of(
    config: Config, products: Sequence[Product], dma: bool, buffers: Sequence[Buffer]
) -> Iterator[OperandTile]:
    sizes = dict(buffers)
    for product in products:
        outer, nest = config.lowering_configs[0], product.nest
        names = [x.name for x in outer.nest.inputs]
        swizzles = {name: x.swizzle for name, x in zip(names, outer.promotion_types or ())}
        for place, operand in enumerate(nest.inputs[: None if nest.kind == "horizontal" else 2]):
            name, loaded = operand.name, operand.name in names
            if name not in sizes and not has_own_layout(config):
                continue
            matrix: Matrix = "B" if place else "A"
            storage, strides = _stored(operand, matrix, product)
            if swizzle := swizzles.get(name):
                storage = storage._replace(swizzle=swizzle)
            elif sizes.get(name, 0) > storage.bytes and not (dma and loaded):
                storage = storage._replace(padding=ROW_PADDING)
            yield OperandTile(
                name,
                matrix,
                product,
                storage,
                strides,
                "accumulator" if not loaded else "DMA" if dma else "registers",
                copy_run(storage, config.threads),
                outer.nest.kind != "attention" or name != names[0],
            )


def _stored(
    operand: Operand, matrix: Matrix, product: Product
) -> tuple[Storage, tuple[int, int, int]]:
    tile, strides, size = dict(zip(product.nest.loops, product.extents)), {}, 1
    for axis in reversed(operand.axes):
        strides[axis], size = size, size * tile[axis]
    scaled = product.intrinsic.block > 1  # its K has two loops, which lie together
    columns = prod([tile[axis] for axis in operand.axes[-1 - scaled :]])
    sides = (product.nest.roles.batch, *product.loops(matrix))
    block, row, column = (strides[loops[-1]] if loops else 0 for loops in sides)
    return Storage(size // columns, columns, BITS[operand.dtype]), (block, row, column)


def copy_run(storage: Storage, threads: int) -> int:
    """Adjacent elements that each thread copies at once. Upstream: deriveThreadTileSizes."""
    most, (share, rest) = LOAD_BITS // storage.bits, divmod(storage.rows * storage.columns, threads)
    if rest:
        return min(most, storage.columns)
    shorter, longer = sorted([min(most, share), storage.columns])
    return 1 if longer % shorter else shorter


def read_of(tile: OperandTile, gpu: Gpu) -> Access:
    """The instruction with which a wave reads its fragments."""
    storage, lanes = tile.storage, fragment(tile.product.intrinsic, tile.matrix)
    places = [tile.position(own[0]) for own in lanes]
    run = 4 if tile.product.intrinsic.interleaved else len(lanes[0])
    count = _TRANSPOSED_BYTES * 8 // storage.bits
    transposes = gpu.lds_transposes and storage.bits in (8, 16) and run % count == 0
    if tile.k_contiguous:
        width = storage.widest(run)
    elif transposes and tile.product.intrinsic.batch == 1 and storage.widest(count) == 8:
        # Sixteen lanes read a block of rows along K between them, and each receives one column.
        down = tile.strides[2 if tile.matrix == "A" else 1] // storage.columns
        parts = [divmod(lane % 16 * count, 16) for lane in range(LANES)]
        places = [(y + k * down, x - x % 16 + part) for (y, x), (k, part) in zip(places, parts)]
        return _access(f"ds_read_b64_tr_b{storage.bits}", _TRANSPOSED_BYTES, places, storage, gpu)
    else:
        width = storage.widest(1)
    return _access(_READS.get(width, f"ds_read_b{8 * width}"), width, places, storage, gpu)


def write_of(tile: OperandTile, gpu: Gpu) -> Access:
    """The instruction with which a wave fills its part of the tile."""
    storage = tile.storage
    if tile.source == "DMA":  # always in order: a swizzle picks the addresses in memory instead
        width = 16 if storage.bytes % (16 * LANES * prod(tile.product.waves)) == 0 else 4
        return access("DMA", width, range(0, width * LANES, width), gpu.lds_banks)
    if tile.source == "accumulator":
        run, places = 1, [tile.position(own[0]) for own in fragment(tile.product.intrinsic, "C")]
    else:
        run, across = tile.run, ceil_div(storage.columns, tile.run)
        lanes = range(min(LANES, storage.rows * across))
        places = [(lane // across, lane % across * run) for lane in lanes]
    width = storage.widest(run)
    return _access(f"ds_write_b{8 * width}", width, places, storage, gpu)


def _access(
    instruction: str, width: int, places: Sequence[tuple[int, int]], storage: Storage, gpu: Gpu
) -> Access:
    return access(instruction, width, [storage.address(*x) for x in places], gpu.lds_banks)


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
