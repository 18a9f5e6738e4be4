"""A tile as people write it: in elements, where IREE's attributes count instructions."""

import re
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from math import prod
from typing import Any, Self

from iree_explorer.ir.config import Config, Sizes
from iree_explorer.ir.dispatch import Dispatch
from iree_explorer.ir.errors import InputError, shorten, unknown
from iree_explorer.ir.fields import SHAPE, SIZE, Size, Switch
from iree_explorer.ir.intrinsic import Intrinsic
from iree_explorer.ir.nest import Loops, Nest

FORM = "m=128 n=128 k=64 mfma=16x16x16 subgroups=2x2"
_KINDS = {"batch": SIZE, "prefetch": Size(least=0)}
_REQUIRED = ("m", "n", "k", "mfma", "subgroups")


def shape_of(intrinsic: Intrinsic) -> str:
    """MxNxK, with a v before a virtual instruction's and the count after a block one's."""
    prefix = "v" if intrinsic.virtual and not intrinsic.sparse else ""
    blocks = f"x{intrinsic.batch}b" if intrinsic.batch > 1 else ""
    return f"{prefix}{intrinsic.size}{blocks}"


@lru_cache(maxsize=256)
def sides_of(nest: Nest, unknown: Loops = ()) -> tuple[Loops, Loops, Loops]:
    """The loops that a tile's m, n and k cover. One of unknown size always gets a tile of 1."""
    if nest.kind == "attention":
        _, m, n, _, k = nest.attention_roles
    else:
        _, m, n, k = nest.roles
    m, n, k = (tuple([loop for loop in side if loop not in unknown]) for side in (m, n, k))
    return m, n, k


@dataclass(frozen=True, init=False)
class Tile:
    """What a workgroup covers in one step, with which instruction, and its waves over M and N.

    A side with several loops, such as a convolution's M, takes a size for each (`m=1x4x32`) or
    one for all. In attention, m is queries, n values and k keys; `mfma` is PV's and `qk` is QK's.
    """

    m: Sizes
    n: Sizes
    k: Sizes
    mfma: str
    subgroups: Sizes
    qk: str | None = None  # None: the best that goes with `mfma`
    batch: int | None = None  # matrices a workgroup; None: as many as the instruction takes
    prefetch: int | None = None  # stages; None: what IREE would take under the flags
    dma: bool = False

    def __init__(self, **given: Any) -> None:
        """Each field takes its value, or its text."""
        names = self.__dataclass_fields__
        for name, value in given.items():
            if name not in names:
                raise unknown("tile field", name, names)
            if value is not None:
                object.__setattr__(self, name, _checked(name, value))
        if missing := [name for name in _REQUIRED if given.get(name) is None]:
            raise InputError(f"A tile is written like '{FORM}'; this lacks {', '.join(missing)}.")
        if len(self.subgroups) != 2:
            raise InputError("subgroups takes two counts, over M and over N, as in 2x2.")

    @classmethod
    def parse(cls, text: str) -> Self:
        words = re.sub(r"\s*=\s*", "=", text.lower()).replace(",", " ").split()
        given = {name: value for name, _, value in (word.partition("=") for word in words) if value}
        if len(given) != len(words):
            raise InputError(f"A tile is written like '{FORM}', not {shorten(text, 80)}.")
        return cls(**given)

    @classmethod
    def of(cls, dispatch: Dispatch, config: Config) -> Self | None:
        """A config as a tile, if it is of a kind that a tile can ask for."""
        intrinsic = config.intrinsic
        if intrinsic is None or intrinsic.block > 1:
            return None
        outer, last = config.lowering_configs[0], config.lowering_configs[-1]
        nest, extent = outer.nest, dict(zip(outer.nest.loops, outer.elements()))
        sides = sides_of(nest, dispatch.unknown)
        m, n, k = ([extent[loop] or dispatch.sizes[loop] for loop in side] for side in sides)
        given: dict[str, Any] = {"m": m, "n": n, "k": k, "mfma": intrinsic, "dma": outer.uses_dma}
        if nest.kind == "attention" and last.subgroup_basis:
            waves = dict(zip(nest.loops, last.subgroup_basis.counts))
            given["subgroups"] = [prod(waves[loop] for loop in side) for side in sides[:2]]
            given["qk"] = config.lowering_configs[1].intrinsic
        elif outer.subgroup:
            tiles = dict(zip(nest.loops, outer.subgroup))
            rows, columns = (prod(tiles[loop] or 1 for loop in side) for side in sides[:2])
            given["subgroups"] = prod(m) // rows // intrinsic.m, prod(n) // columns // intrinsic.n
            if nest.roles.batch and extent[nest.roles.batch[-1]] != intrinsic.batch:
                given["batch"] = extent[nest.roles.batch[-1]]
        else:
            return None
        return cls(**given, prefetch=config.options.prefetch_stages if config.options else None)

    def changed(self, **given: Any) -> Self:
        return replace(self, **given)

    def with_dma(self, stages: int) -> Self:
        """As `changed`, but nothing is checked again, which is most of its time."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), dma=True, prefetch=stages)
        return other

    def words(self) -> dict[str, str]:
        """The fields that were given, as text."""
        values = ((field.name, getattr(self, field.name)) for field in fields(self))
        return {
            name: SHAPE.write(value) if isinstance(value, tuple) else str(value).lower()
            for name, value in values
            if value is not None and value is not False
        }

    def __str__(self) -> str:
        return " ".join(f"{name}={text}" for name, text in self.words().items())


def as_tile(tile: Tile | str) -> Tile:
    if not isinstance(tile, Tile | str):
        raise InputError(f"A tile is a Tile or text like '{FORM}', not {shorten(tile)}.")
    return tile if isinstance(tile, Tile) else Tile.parse(tile)


def _checked(name: str, value: Any) -> object:
    if type(value) is int and name in ("m", "n", "k"):
        return (SIZE.check(name, value),)
    if name in ("mfma", "qk"):
        if isinstance(value, Intrinsic):
            return shape_of(value)
        return value.lower() if isinstance(value, str) else SHAPE.write(SHAPE.check(name, value))
    if name == "dma":
        return Switch().check(name, value)
    kind = _KINDS.get(name, SHAPE)
    return kind.read(name, value) if isinstance(value, str) else kind.check(name, value)
