"""Where a kernel's matrices are: in which wave, lane and register, and in which bank of LDS."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Unpack

from iree_explorer.inputs.commands import GivenFlags
from iree_explorer.inputs.entries import Workload
from iree_explorer.inputs.sources import GivenProblem
from iree_explorer.ir.errors import InputError, shorten
from iree_explorer.model.lanes import Matrix, Product
from iree_explorer.model.layout import OperandTile, operand_tiles
from iree_explorer.predict.kernel import Kernel
from iree_explorer.predict.prediction import Prediction, predict
from iree_explorer.predict.setup import GivenTarget, Settings
from iree_explorer.support.result import Result
from iree_explorer.tiles.tile import Tile

MATRICES: Mapping[Matrix, str] = {"A": "A", "B": "B", "C": "Accumulator"}
_ATTENTION = ("QK", "PV")
_STORAGE = re.compile(r"(?:padding=(\d{1,4})|swizzle=(\d{1,6})x(\d{1,6}))")


@dataclass(frozen=True, repr=False)
class Layout(Result):
    """One matrix product of a kernel, and the tiles of its A and B that are in LDS."""

    prediction: Prediction
    kernel: Kernel
    product: Product
    tiles: tuple[OperandTile, ...]
    own_tiles: tuple[OperandTile, ...]  # as IREE stores them; `tiles` may be stored otherwise
    name: str = ""  # of the product, if the kernel has two

    @property
    def title(self) -> str:
        return f"{self.prediction.op} {self.name}".rstrip()

    def plot(self, figure: str = "lanes") -> Any:
        """The figure of "lanes", or that of "banks"."""
        return Result.presenter().plot(self, figure)

    @classmethod
    def of(cls, prediction: Prediction, kernel: Kernel, product: str = "", lds: str = "") -> Layout:
        listed = kernel.work.products
        if not listed:
            raise InputError("This kernel has no MFMA, and so no layout of lanes to draw.")
        names = _ATTENTION if kernel.work.root.kind == "attention" else ("",)
        if (name := product.upper() or names[0]) not in names:
            raise InputError(
                f"Only attention has products to choose from, QK and PV, not {shorten(product)}."
            )
        chosen = listed[names.index(name)]
        own = tuple(operand_tiles(kernel.work, kernel.estimate.lds_buffers, chosen))
        stored = tuple(_stored(tile, lds) for tile in own) if lds.strip() else own
        return cls(prediction, kernel, chosen, stored, own, name)


def _stored(tile: OperandTile, text: str) -> OperandTile:
    found = _STORAGE.fullmatch("".join(text.lower().split()))
    if not found:
        raise InputError(
            f"Write padding=16, in bytes, or swizzle=64x8, in elements, not {shorten(text)}."
        )
    if found[1]:
        return tile.stored_as(padding=int(found[1]))
    return tile.stored_as(swizzle=(int(found[2]), int(found[3])))


def layout(
    op: GivenProblem | Workload,
    target: GivenTarget = None,
    flags: GivenFlags | None = None,
    *,
    tile: Tile | str | None = None,
    product: str = "",
    lds: str = "",
    **settings: Unpack[Settings],
) -> Layout:
    """The lanes and LDS banks of a problem's main kernel, under IREE's tile or a given one.

    `product` is "QK" or "PV" for attention. `lds` tries another way to store the tiles:
    "padding=16", in bytes per row, or "swizzle=64x8", as IREE's xor_shuffle<64, 8>.
    """
    prediction = predict(op, target, flags, tile=tile, **settings)
    return Layout.of(prediction, prediction.main, product, lds)
