"""Which wave, lane and register hold each element of a matrix product's A, B and accumulator.

A is M x K, B is K x N and the accumulator, "C", is M x N, however they lie in memory.
"""

from collections.abc import Mapping
from functools import cache, lru_cache
from itertools import product as combinations
from math import prod
from typing import Literal, NamedTuple

from iree_explorer.ir.config import LoweringConfig, Sizes
from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.intrinsic import Intrinsic
from iree_explorer.ir.nest import Loops, Nest
from iree_explorer.targets.known import LANES

type Matrix = Literal["A", "B", "C"]
type Element = tuple[int, int, int]  # block, row, column; only block intrinsics have several blocks


@cache
def fragment(
    intrinsic: Intrinsic, matrix: Matrix, column_major: bool = False
) -> tuple[tuple[Element, ...], ...]:
    """For each of the 64 lanes, the elements of one intrinsic's matrix that it holds, in order.

    `column_major` transposes the accumulator, as attention does to feed one product to the next.
    Upstream: getSingleSubgroupLayout.
    """
    held = _accumulated if matrix == "C" else _multiplied
    side = intrinsic.m if matrix == "A" else intrinsic.n
    lanes = [held(intrinsic, side, lane) for lane in range(LANES)]
    if matrix == "B" or (matrix == "C" and column_major):
        return tuple([tuple([(block, y, x) for block, x, y in own]) for own in lanes])
    return tuple(map(tuple, lanes))


def _multiplied(intrinsic: Intrinsic, side: int, lane: int) -> list[Element]:
    """Lanes run down the side first, then over the blocks, then along K."""
    twins = 2 if side == 8 else 1  # in a sparse intrinsic, two lanes load each row of A
    rest, row = divmod(lane // twins, side)
    group, block = divmod(rest, intrinsic.batch)
    groups = LANES // (twins * side * intrinsic.batch)
    count = intrinsic.k // groups
    run = 4 if intrinsic.interleaved else count
    return [(block, row, (i // run * groups + group) * run + i % run) for i in range(count)]


def _accumulated(intrinsic: Intrinsic, side: int, lane: int) -> list[Element]:
    """Lanes run along N first. Each holds short runs of one column."""
    group, column = divmod(lane, side)
    run = 1 if intrinsic.accumulator == "f64" else 2 if intrinsic.sparse else 4
    groups, blocks = LANES // side, range(intrinsic.batch)
    if side == 4:  # too small to share among all lanes, so the lanes share out the blocks
        group, block = divmod(group, intrinsic.batch)
        groups, blocks = groups // intrinsic.batch, range(block, block + 1)
    starts = range(group * run, intrinsic.m, groups * run)
    return [(block, start + i, column) for start in starts for block in blocks for i in range(run)]


class Holder(NamedTuple):
    """Where an element is while it is multiplied."""

    waves: Sizes  # several waves read each element of A and B
    lanes: Sizes  # one, or two for a sparse intrinsic's A
    register: int  # among the lane's 32-bit registers for this matrix; LLVM picks the real numbers
    bit: int  # where it starts in that register


class Product(NamedTuple):
    """One step of a workgroup's matrix product. Attention has two, QK and PV."""

    nest: Nest
    intrinsic: Intrinsic
    extents: Sizes  # for each loop of the nest, the tile's elements
    waves: Sizes  # for each loop of the nest, the waves that share them
    column_major: bool

    def loops(self, matrix: Matrix) -> tuple[Loops, Loops]:
        """The loops along the matrix's rows, and those along its columns."""
        _, m, n, k = self.nest.roles
        return {"A": (m, k), "B": (k, n), "C": (m, n)}[matrix]

    def shape(self, matrix: Matrix) -> tuple[int, int]:
        """The tile's rows and columns. Several loops along one side count as one."""
        rows, columns = (prod(self._of(loops, self.extents)) for loops in self.loops(matrix))
        return rows, columns

    def wave_shape(self, matrix: Matrix) -> tuple[int, int]:
        """The rows and columns that one wave holds."""
        rows, columns = self.shape(matrix)
        down, across = (prod(self._of(loops, self.waves)) for loops in self.loops(matrix))
        return rows // down, columns // across

    def holder(self, matrix: Matrix, row: int, column: int) -> Holder:
        """Who holds an element of the tile; of its first matrix, if it has a batch of them."""
        x, places = self.intrinsic, dict[str, int]()
        down, across = self.loops(matrix)
        row, column = (
            self._within_wave(down, row, places),
            self._within_wave(across, column, places),
        )
        height, width = {"A": (x.m, x.k), "B": (x.k, x.n), "C": (x.m, x.n)}[matrix]
        lanes, slot = _holders(x, matrix, self.column_major)[0, row % height, column % width]
        before = row // height * (self.wave_shape(matrix)[1] // width) + column // width
        slot += before * len(fragment(x, matrix)[0])
        register, bit = divmod(slot * BITS[x.accumulator if matrix == "C" else x.dtype], 32)
        own = [places.get(loop) for loop in self.nest.loops]
        waves = [
            wave
            for wave, place in enumerate(combinations(*map(range, self.waves)))
            if all(wanted in (None, found) for wanted, found in zip(own, place))
        ]
        return Holder(tuple(waves), lanes, register, bit)

    def _of(self, loops: Loops, values: Sizes) -> list[int]:
        return [values[self.nest.loops.index(loop)] for loop in loops]

    def _within_wave(self, loops: Loops, index: int, places: dict[str, int]) -> int:
        """An index along a side of the tile as one along the wave's share. Fills in `places`."""
        within, stride = 0, 1
        along = zip(loops, self._of(loops, self.extents), self._of(loops, self.waves))
        for loop, extent, waves in reversed(list(along)):
            index, own = divmod(index, extent)
            places[loop], own = divmod(own, extent // waves)
            within, stride = within + own * stride, stride * extent // waves
        return within


@cache
def _holders(
    intrinsic: Intrinsic, matrix: Matrix, column_major: bool
) -> Mapping[Element, tuple[Sizes, int]]:
    """The inverse of `fragment`: each element's lanes, and its place in their vectors."""
    found: dict[Element, tuple[Sizes, int]] = {}
    for lane, own in enumerate(fragment(intrinsic, matrix, column_major)):
        for slot, element in enumerate(own):
            found[element] = (*found.get(element, ((), 0))[0], lane), slot
    return found


@lru_cache(maxsize=4096)
def products_of(configs: tuple[LoweringConfig, ...], extents: Sizes) -> tuple[Product, ...]:
    """A kernel's matrix products. `extents` is its tile, for each loop of the first config."""
    root, found = configs[0].nest, []
    for config in configs:
        if intrinsic := config.intrinsic:
            nest = config.nest
            own = extents if nest is root else nest.per_loop(dict(zip(root.loops, extents)))
            waves = _waves(config, intrinsic, own)
            found.append(Product(nest, intrinsic, own, waves, config.column_major))
    return tuple(found)


def _waves(config: LoweringConfig, intrinsic: Intrinsic, extents: Sizes) -> Sizes:
    if config.subgroup_basis:
        counts, mapping = config.subgroup_basis
        return tuple([counts[place] for place in mapping])
    shares = zip(extents, config.subgroup or (), _units(config.nest, intrinsic))
    return tuple([(count and extent // (count * unit)) or 1 for extent, count, unit in shares])


@lru_cache(maxsize=1024)
def _units(nest: Nest, intrinsic: Intrinsic) -> Sizes:
    """What a config's `subgroup` counts: intrinsics along the innermost loops, else elements."""
    batch, m, n, _ = nest.roles
    sides = ((m, intrinsic.m), (n, intrinsic.n), (batch, intrinsic.batch))
    return nest.per_loop({loops[-1]: unit for loops, unit in sides if loops}, 1)
