"""A tile given by the user, in place of the heuristics' pick."""

import re
from dataclasses import dataclass, replace

from iree_explorer.heuristics.gemm import Schedule
from iree_explorer.heuristics.mma import tiling_of
from iree_explorer.heuristics.policy import Policy
from iree_explorer.ir.config import Config, PipelineOptions
from iree_explorer.ir.errors import InputError, shorten, unknown
from iree_explorer.ir.fields import SIZE
from iree_explorer.ir.nest import Dispatch
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.targets.known import LANES, MAX_THREADS, Target

GIVEN = Rule("override.tile", "MaterializeUserConfigsPass", "chosen", "The tile was given: {tile}.")

STRATEGY = "given tile"
_FORM = "m=128 n=128 k=64 mfma=16x16x16 subgroups=2x2"


@dataclass(frozen=True, kw_only=True)
class Tile:
    """A workgroup's tile in elements, its instruction's M, N and K, and its waves over M and N."""

    m: int
    n: int
    k: int
    mfma: tuple[int, ...]
    subgroups: tuple[int, ...]

    def __post_init__(self) -> None:
        if (len(self.mfma), len(self.subgroups)) != (3, 2):
            raise InputError(f"mfma takes three sizes and subgroups two, as in: {_FORM}")
        for size in (self.m, self.n, self.k, *self.mfma, *self.subgroups):
            SIZE.check("A tile's size", size)

    @classmethod
    def parse(cls, text: str) -> "Tile":
        words = dict(re.findall(r"(\w+)=([0-9]{1,9}(?:x[0-9]{1,9})*)(?!\S)", text.lower()))
        sizes = {name: tuple(map(int, value.split("x"))) for name, value in words.items()}
        match sizes, len(text.split()):
            case {"m": [m], "n": [n], "k": [k], "mfma": mfma, "subgroups": subgroups}, 5:
                return cls(m=m, n=n, k=k, mfma=mfma, subgroups=subgroups)
        raise InputError(f"A tile is written like '{_FORM}', not {shorten(text, 80)}.")

    def __str__(self) -> str:
        mfma, subgroups = ("x".join(map(str, sizes)) for sizes in (self.mfma, self.subgroups))
        return f"m={self.m} n={self.n} k={self.k} mfma={mfma} subgroups={subgroups}"

    def patch(self, policy: Policy) -> Policy:
        return replace(policy, strategies={STRATEGY: self._configure, **policy.strategies})

    def _configure(
        self, dispatch: Dispatch, target: Target, policy: Policy, trace: Trace
    ) -> Config | None:
        nest = dispatch.group.root
        plain = nest.kind == "contraction" and all(len(role) == 1 for role in nest.roles[1:])
        if not plain or dispatch.dynamic:
            return None
        available = target.arch.intrinsics.get(nest.inputs[0].dtype, ())
        by_shape = {
            f"{x.m}x{x.n}x{x.k}": x for x in available if x.batch == 1 and x.virtual == x.sparse
        }
        shape = "x".join(map(str, self.mfma))
        if shape not in by_shape:
            raise unknown(f"{nest.inputs[0].dtype} mfma on {target.arch.name}", shape, by_shape)
        m_waves, n_waves = self.subgroups
        threads = LANES * m_waves * n_waves
        if threads > MAX_THREADS:
            raise InputError(f"subgroups make {threads:,} threads; the most is {MAX_THREADS:,}.")
        counts = []
        for name, unit, waves in zip("mnk", self.mfma, (m_waves, n_waves, 1)):
            count, rest = divmod(getattr(self, name), unit * waves)
            if rest:
                raise InputError(f"The tile's {name} must be a multiple of {unit * waves}.")
            counts.append((count,))
        schedule = Schedule(
            by_shape[shape], counts[0], counts[1], counts[2], (m_waves,), (n_waves,)
        )
        extents = zip(nest.roles[1:], schedule.tile())
        padded = any(dispatch.sizes[loop] % extent for (loop,), extent in extents)
        trace(GIVEN, tile=str(self))
        tilings = (tiling_of(nest, schedule, 1, padded),)
        options = PipelineOptions(policy.stages(2))
        return Config("TileAndFuse", (threads, 1, 1), LANES, options, tilings)
