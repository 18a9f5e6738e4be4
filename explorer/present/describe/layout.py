"""A kernel's lanes and bank conflicts in words and tables."""

from collections.abc import Iterator

from iree_explorer.model.banks import Access
from iree_explorer.model.layout import OperandTile, alternatives, lds_clocks, read_of, write_of
from iree_explorer.predict.layout import MATRICES, Layout
from iree_explorer.present.markup.blocks import Amount, Block, Caption, Facts, Grid, Heading, Title
from iree_explorer.support.result import Note
from iree_explorer.targets.hardware import Gpu

_MOST_ALTERNATIVES = 6


def layout_blocks(layout: Layout) -> Iterator[Block]:
    product, gpu = layout.product, layout.prediction.setup.gpu
    yield Title(layout.title, str(layout.prediction.setup))
    if failure := layout.prediction.failure:
        yield Note("error", str(failure))
    rows = [("Intrinsic", product.intrinsic.name)]
    for matrix, name in MATRICES.items():
        tile, own = (
            "x".join(map(str, x)) for x in (product.shape(matrix), product.wave_shape(matrix))
        )
        rows.append((name, f"{tile} per workgroup, {own} per wave"))
    yield Facts("Lanes", "ported", rows)
    if layout.tiles != layout.own_tiles:
        yield Note("info", "The tiles are stored as you asked, which is not how IREE stores them.")
    if not layout.tiles:
        yield Note("info", "This kernel keeps no plain tile of A or B in LDS.")
    for stored, iree in zip(layout.tiles, layout.own_tiles):
        yield from _conflicts(stored, iree, gpu)
    if layout.tiles:
        yield Caption(
            f"* Computed from the addresses and {gpu.name}'s {gpu.lds_banks} banks, not read from a"
            " counter. Clocks are LDS's, for all reads and writes of one tile."
        )


def _conflicts(shown: OperandTile, iree: OperandTile, gpu: Gpu) -> Iterator[Block]:
    """The tile as it is shown, as IREE has it, and under the best other paddings and swizzles."""
    storage = shown.storage
    yield Heading(
        f"{shown.name} in LDS: {storage.rows} rows of {storage.columns}, filled from {shown.source}"
    )
    rows = []
    for tile in dict.fromkeys([shown, iree, *alternatives(iree, gpu)[:_MOST_ALTERNATIVES]]):
        whose = " (IREE's)" if tile == iree else " (yours)" if tile == shown else ""
        clocks, size = lds_clocks(tile, gpu), tile.storage.bytes
        accesses = (access_text(x(tile, gpu)) for x in (read_of, write_of))
        rows.append(
            [
                f"{tile.storage}{whose}",
                *accesses,
                Amount(f"{clocks:,.0f}", clocks),
                Amount(f"{size:,}", size),
            ]
        )
    yield Grid(("Storage", "Read*", "Write*", "Clocks*", "Bytes"), rows)


def access_text(access: Access) -> str:
    conflict = f"{access.ways}-way conflict" if access.ways > 1 else "no conflict"
    return f"{access.instruction}, {conflict}"
