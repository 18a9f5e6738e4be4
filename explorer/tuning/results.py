"""What a search for tiles found."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from iree_explorer.compare.verification import Verification
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.op import Op
from iree_explorer.predict.prediction import Kernel, Prediction
from iree_explorer.predict.predictor import Predictor
from iree_explorer.present.describe import tuning as tuning_report
from iree_explorer.present.markup.blocks import Block, Note
from iree_explorer.runtime.measurement import Measurement
from iree_explorer.support.result import Displayable
from iree_explorer.support.words import counted
from iree_explorer.tiles.override import STRATEGY
from iree_explorer.tiles.tile import Tile
from iree_explorer.toolchain.dumps import CompiledKernel
from iree_explorer.tuning.editor import tiled_kernel
from iree_explorer.tuning.spec import Spec

if TYPE_CHECKING:
    from iree_explorer.present.plots.figure import Figure

# A tile replaces IREE's pick only if it takes less than this share of the time.
_WORTH_ESTIMATED, _WORTH_MEASURED = 0.95, 0.98


class Candidate(NamedTuple):
    """A tile with its estimates, and with what compiling and timing it gave, if that was done."""

    tile: Tile | None  # None if it is IREE's pick, and that is not on matrix instructions
    is_default: bool
    latency_us: float | None = None  # None if IREE is predicted to fail
    waves_per_simd: int | None = None
    lds_bytes: int | None = None
    vgprs: int | None = None
    likely_spills: bool = False
    kernel: CompiledKernel | None = None
    fault: str = ""  # why its compile is of no use
    measurement: Measurement | None = None

    @classmethod
    def of(cls, tile: Tile | None, prediction: Prediction) -> Self:
        kernel = tiled_kernel(prediction)
        return cls.estimated(tile, kernel, prediction.latency_us) if kernel else cls(tile, True)

    @classmethod
    def estimated(cls, tile: Tile | None, kernel: Kernel, latency_us: float | None) -> Self:
        resources = kernel.waves_per_simd, kernel.lds_bytes, kernel.vgprs
        spills = kernel.estimate.likely_spills
        return cls(tile, kernel.strategy != STRATEGY, latency_us, *resources, spills)

    def built(self, proof: Verification) -> Self:
        compilation, ours = proof.compilation, tiled_kernel(proof.prediction)
        if not compilation.ok:
            return self._replace(fault=" ".join(compilation.diagnosis.splitlines()[:2]))
        if not (proof.ok or self.is_default):
            return self._replace(fault=f"IREE gave it another {proof.differences[0].field}.")
        pairs = zip(proof.prediction.dispatches, proof.compiled)
        return self._replace(kernel=next((x for own, x in pairs if own is ours), None))

    @property
    def sound(self) -> bool:
        """Whether it compiled as asked, and without spills."""
        return self.kernel is not None and not self.kernel.spills

    @property
    def measured_us(self) -> float | None:
        return self.measurement.median_us if self.measurement else None


@dataclass(frozen=True)
class Search:
    """The first candidate is IREE's pick. The others are in the model's order."""

    op: Op
    repeats: int
    candidates: Sequence[Candidate]
    given: bool = False  # there is no search: the last candidate is taken

    def with_candidate(self, place: int, candidate: Candidate) -> Self:
        others = self.candidates
        return replace(self, candidates=(*others[:place], candidate, *others[place + 1 :]))

    @property
    def default(self) -> Candidate:
        return self.candidates[0]

    @cached_property
    def best(self) -> Candidate:
        """By the surest evidence that there is: times, else compiles, else estimates."""
        if self.given:
            return self.candidates[-1]
        default, *others = self.candidates
        if timed := [x for x in others if x.measured_us]:
            fastest = min(timed, key=lambda x: x.measured_us or inf)
            bar = _WORTH_MEASURED * (default.measured_us or inf)
            return fastest if (fastest.measured_us or inf) < bar else default
        if any(x.kernel or x.fault for x in self.candidates):
            others = [x for x in others if x.sound and not _failed_to_run(x)]
        bar = inf if default.fault else _WORTH_ESTIMATED * (default.latency_us or inf)
        return others[0] if others and (others[0].latency_us or inf) < bar else default

    @property
    def improved(self) -> bool:
        return not self.best.is_default


def _failed_to_run(candidate: Candidate) -> bool:
    return candidate.measurement is not None and candidate.measurement.status != "refused"


@dataclass(frozen=True, repr=False)
class Tuning(Displayable):
    """`spec` has each tile that beats IREE's pick, and `proofs` a compile of each with it."""

    predictor: Predictor
    searches: Sequence[Search] = ()
    skipped: Sequence[tuple[Op, str]] = ()  # with the reason
    spec: Spec | None = None
    proofs: Sequence[Verification] = ()
    notes: Sequence[Note] = ()
    complete: bool = False

    @property
    def title(self) -> str:
        searches = self.searches
        return str(searches[0].op) if len(searches) == 1 else counted(len(searches), "problem")

    @property
    def ok(self) -> bool:
        """Whether the spec applied to all its problems, and every problem has a kernel."""
        return all(x.ok for x in self.proofs) and not any(x.best.fault for x in self.searches)

    def plot(self, problem: int = 0) -> Figure:
        """Occupancy against latency, for the tiles of one problem."""
        from iree_explorer.present.plots.change_figure import tiles_figure

        return tiles_figure(self.searches[problem], self.predictor.gpu.name)

    def blocks(self) -> Iterator[Block]:
        return tuning_report.blocks(self)

    def to_dict(self) -> dict[str, object]:
        return tuning_report.as_dict(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the spec as .mlir, or the findings as a diff's are written."""
        from iree_explorer.present.files.saving import save

        if Path(path).suffix.lower() != ".mlir":
            save(self, path)
        elif self.spec and self.ok:
            self.spec.save(path)
        else:
            raise InputError("There is no proved spec to write.")
