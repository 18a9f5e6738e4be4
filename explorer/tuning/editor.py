"""A tile of your own beside the heuristics' pick, with every rule that it breaks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, cast

from iree_explorer.heuristics.policy import Patch
from iree_explorer.inputs.lines import as_op
from iree_explorer.ir.op import Op
from iree_explorer.model.profile import GivenProfile
from iree_explorer.predict.prediction import Kernel, Prediction
from iree_explorer.predict.predictor import Predictor
from iree_explorer.present.markup.blocks import Block, Caption, Grid, Note, Title
from iree_explorer.support.result import Displayable
from iree_explorer.support.words import duration
from iree_explorer.tiles import legality, override
from iree_explorer.tiles.space import WAVES, Space, space_of
from iree_explorer.tiles.tile import Tile, as_tile, sides_of

_ESTIMATES = ("LDS, B*", "Registers*", "Waves a SIMD*", "Latency*")


class Field(NamedTuple):
    """One control. `tile.changed(**{name: text})` sets it, to any text and not only a choice."""

    name: str
    label: str
    value: str
    choices: Sequence[str]


def tile_of(prediction: Prediction) -> Tile | None:
    """The tile that a prediction has, if it is on matrix instructions."""
    tiles = (Tile.of(kernel.work.dispatch, kernel.config) for kernel in prediction.dispatches)
    return next(filter(None, tiles), None)


def tiled_kernel(prediction: Prediction) -> Kernel | None:
    kernels = prediction.dispatches
    return next((x for x in kernels if override.tiled_nest(x.work.dispatch)), None)


@dataclass(frozen=True, repr=False)
class TileCheck(Displayable):
    tile: Tile
    default: Prediction  # with the heuristics' pick
    prediction: Prediction  # with the tile; it has no kernels if the tile can't be a config
    broken: Sequence[str]  # IREE would fail, or build something else than was asked for
    cautions: Sequence[str]  # it compiles, but likely disappoints
    space: Space

    @property
    def legal(self) -> bool:
        return not self.broken

    @property
    def pick(self) -> Tile | None:
        return tile_of(self.default)

    @property
    def fields(self) -> list[Field]:
        """What can be edited for this problem and target, with sensible values for each."""
        tile, (dispatch, nest, target) = self.tile, self.space
        offered, words = self.space.instructions, tile.words()
        unit = offered.get(tile.mfma) or next(iter(offered.values()))
        listed: list[tuple[str, str, str, Iterable[object]]] = []
        parts = zip("mnk", (unit.m, unit.n, unit.k), (*tile.subgroups, 1))
        for side, (name, size, waves) in enumerate(parts):
            loops = ", ".join(sides_of(nest, dispatch.unknown)[side])
            sizes = [size * waves * count for count in self.space.counts(side, size, waves)]
            label = name.upper() if loops == name else f"{name.upper()} ({loops})"
            listed.append((name, label, "", sizes))
        splits = [f"{m}x{n}" for m in WAVES for n in WAVES if m * n <= WAVES[-1]]
        listed += [("mfma", "Instruction", "", offered), ("subgroups", "Waves, MxN", "", splits)]
        own = (tile_of(self.prediction) or tile).words()
        if nest.kind == "attention":
            listed.append(("qk", "QK's instruction", own.get("qk", tile.mfma), offered))
        elif nest.roles.batch:
            listed.append(("batch", "Matrices", str(unit.batch), (1, 2, 4)))
        listed.append(("prefetch", "Prefetch stages", own.get("prefetch", "0"), range(5)))
        if target.arch.has_dma:
            listed.append(("dma", "DMA", "false", ("false", "true")))
        return [
            Field(name, label, value, list(dict.fromkeys([*map(str, choices), value])))
            for name, label, unset, choices in listed
            for value in [words.get(name, unset)]
        ]

    def to_dict(self) -> dict[str, object]:
        return self.prediction.to_dict() | {
            "tile": str(self.tile),
            "legal": self.legal,
            "broken_rules": list(self.broken),
            "cautions": list(self.cautions),
            "default": self.default.to_dict() | {"tile": self.pick and str(self.pick)},
        }

    def blocks(self) -> Iterator[Block]:
        default = self.default
        yield Title(str(default.op), str(default.predictor))
        yield from self.findings()

    def findings(self) -> Iterator[Block]:
        yield from (Note("error", text) for text in self.broken)
        yield from (Note("warning", text) for text in self.cautions)
        if self.legal:
            yield Note("good", "The tile breaks no rule.")
        pick = self.pick.words() if self.pick else {}
        own = (tile_of(self.prediction) or self.tile).words()
        rows = [(name, pick.get(name, "-"), own.get(name, "-")) for name in pick | own]
        rows += zip(_ESTIMATES, _estimates(self.default), _estimates(self.prediction))
        yield Grid(("", "IREE's pick", "This tile"), rows)
        yield Caption(f"* Estimated for {self.default.predictor.estimated_for}.")
        if self.default.failure:
            yield Note("info", f"Without the tile, {self.default.failure}")


def _estimates(prediction: Prediction) -> list[str]:
    kernel, latency = tiled_kernel(prediction), prediction.latency_us
    if kernel is None:
        return ["-"] * len(_ESTIMATES)
    registers = f"{kernel.vgprs}" + ", with spills" * kernel.estimate.likely_spills
    time = duration(latency) if latency else "-"
    return [f"{kernel.lds_bytes:,}", registers, str(kernel.waves_per_simd), time]


def check_tile(
    op: Op | str,
    target: str,
    tile: Tile | str | None = None,
    flags: Iterable[str] = (),
    patches: Iterable[Patch] = (),
    profile: GivenProfile = None,
) -> TileCheck:
    """Nothing is compiled. Without a tile it starts from the heuristics', or a small legal one."""
    op, predictor = as_op(op), Predictor(target, flags, patches, profile)
    space, default = space_of(op, predictor), predictor(op, record=True)
    if tile is None:
        small = chain((x for x, _ in space.legal(predictor)), space.tiles())
        tile = (None if default.failure else tile_of(default)) or next(small)
    tile = as_tile(tile)
    checked = prediction = predictor.with_tile(tile)(op, record=True)
    broken = [str(step) for step in prediction.trace if step.rule in override.MALFORMED]
    lead = ""
    if broken and (last := prediction.trace[-1]).rule is override.ROUNDED:
        nearest = cast(Tile, last.values["tile"])
        checked = predictor.with_tile(nearest)(op, record=False)
        changes = [f"{k}={v}" for k, v in nearest.words().items() if tile.words()[k] != v]
        lead = f"Rounded up to {' '.join(changes)}: "
    cautions = []
    if kernel := tiled_kernel(checked):
        work, estimate, arch = kernel.work, kernel.estimate, space.target.arch
        broken += [f"{lead}{x}" for x in legality.broken_rules(work, estimate.lds_bytes, arch)]
        cautions = [f"{lead}{x}" for x in legality.cautions(work, estimate)]
    if prediction.failure and not broken:
        broken.append(str(prediction.failure))
    return TileCheck(tile, default, prediction, broken, cautions, space)
