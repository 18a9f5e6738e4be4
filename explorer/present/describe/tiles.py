"""A tile of the user's own beside IREE's pick, and a tuning spec."""

from collections.abc import Iterator

from iree_explorer.compare.spec import Spec
from iree_explorer.predict.prediction import Prediction
from iree_explorer.present.markup.blocks import Block, Caption, Code, Grid, Title
from iree_explorer.support.result import Note
from iree_explorer.support.words import duration
from iree_explorer.toolchain.spec_text import FLAG
from iree_explorer.tuning.editor import TileCheck, tile_of, tiled_kernel

_ESTIMATES = ("LDS, B*", "Registers*", "Waves per SIMD*", "Latency*")


def tile_check_blocks(check: TileCheck) -> Iterator[Block]:
    yield Title(str(check.default.op), str(check.default.setup))
    yield from (Note("error", text) for text in check.broken)
    yield from (Note("warning", text) for text in check.cautions)
    if check.legal:
        yield Note("good", "The tile breaks no rule.")
    pick = check.pick.words() if check.pick else {}
    own = (tile_of(check.prediction) or check.tile).words()
    rows = [(name, pick.get(name, "-"), own.get(name, "-")) for name in pick | own]
    rows += zip(_ESTIMATES, _estimates(check.default), _estimates(check.prediction))
    yield Grid(("", "IREE's pick", "This tile"), rows)
    yield Caption(f"* Estimated for {check.default.setup.estimated_for}.")
    if check.default.failure:
        yield Note("info", f"Without the tile, {check.default.failure}")


def _estimates(prediction: Prediction) -> list[str]:
    kernel, latency = tiled_kernel(prediction), prediction.latency_us
    if kernel is None:
        return ["-"] * len(_ESTIMATES)
    registers = f"{kernel.vgprs}" + ", with spills" * kernel.estimate.likely_spills
    time = duration(latency) if latency else "-"
    return [f"{kernel.lds_bytes:,}", registers, str(kernel.waves_per_simd), time]


def spec_blocks(spec: Spec) -> Iterator[Block]:
    yield Code(f"Tuning spec, for {FLAG}", spec.text)
