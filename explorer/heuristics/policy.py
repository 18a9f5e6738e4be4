"""Everything about the heuristics that a flag or a patch may change, as one value."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from iree_explorer.heuristics.seeds import SEEDS, SeedTable
from iree_explorer.ir.config import Config
from iree_explorer.ir.nest import Dispatch
from iree_explorer.ir.trace import Trace
from iree_explorer.lowering.options import LoweringOptions
from iree_explorer.targets.known import Target

# Configures a dispatch, or returns None to pass it on to the next strategy.
Strategy = Callable[[Dispatch, Target, "Policy", Trace], Config | None]


@dataclass(frozen=True)
class Policy:
    strategies: Mapping[str, Strategy]  # by name, in the order in which they are tried
    lowering: LoweringOptions = field(default_factory=LoweringOptions)
    seeds: Mapping[tuple[str, str], SeedTable] = field(default_factory=lambda: SEEDS)
    skinny: int = 4  # a side of at most this makes a matmul a matrix-vector product
    direct_load: bool = True
    pad_convolution: bool = True
    prefetch_stages: int | None = None  # None leaves each strategy its own default

    def stages(self, default: int) -> int:
        return default if self.prefetch_stages is None else self.prefetch_stages


Patch = Callable[[Policy], Policy]
