"""A tile of your own beside the heuristics' pick, with every rule that it breaks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, Unpack, cast

from iree_explorer.inputs.commands import GivenFlags
from iree_explorer.inputs.entries import Workload
from iree_explorer.inputs.sources import GivenProblem
from iree_explorer.predict.kernel import Kernel
from iree_explorer.predict.outcome import Outcome
from iree_explorer.predict.prediction import Prediction
from iree_explorer.predict.setup import GivenTarget, Settings, settled_one
from iree_explorer.support.result import Result
from iree_explorer.tiles import legality, override
from iree_explorer.tiles.space import WAVES, Space
from iree_explorer.tiles.tile import Tile, as_tile, sides_of
from iree_explorer.tuning.space import legal_tiles, space_of


class Field(NamedTuple):
    """One control. `tile.changed(**{name: text})` sets it, to any text and not only a choice."""

    name: str
    label: str
    value: str
    choices: Sequence[str]


def tile_of(prediction: Outcome) -> Tile | None:
    """The tile that a prediction has, if it is on matrix instructions."""
    tiles = (Tile.of(kernel.work.dispatch, kernel.config) for kernel in prediction.dispatches)
    return next(filter(None, tiles), None)


def tiled_kernel(prediction: Outcome) -> Kernel | None:
    kernels = prediction.dispatches
    return next((x for x in kernels if override.tiled_nest(x.work.dispatch)), None)


@dataclass(frozen=True, repr=False)
class TileCheck(Result):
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


def check_tile(
    op: GivenProblem | Workload,
    target: GivenTarget = None,
    tile: Tile | str | None = None,
    flags: GivenFlags | None = None,
    **settings: Unpack[Settings],
) -> TileCheck:
    """Nothing is compiled. Without a tile it starts from the heuristics', or a small legal one."""
    problem, setup = settled_one(op, target, flags, settings)
    default = Prediction.of(problem, setup)
    problem, space = default.op, space_of(default.op, setup)
    if tile is None:
        small = chain((x for x, _ in legal_tiles(space, setup)), space.tiles())
        tile = (None if default.failure else tile_of(default)) or next(small)
    tile = as_tile(tile)
    checked = prediction = Prediction.of(problem, setup.with_tile(tile))
    broken = [str(step) for step in prediction.trace if step.rule in override.MALFORMED]
    lead = ""
    if broken and (last := prediction.trace[-1]).rule is override.ROUNDED:
        nearest = cast(Tile, last.values["tile"])
        checked = Prediction.of(problem, setup.with_tile(nearest))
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
