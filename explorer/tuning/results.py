"""What a search for tiles found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Any, NamedTuple, Self

from iree_explorer.compare.spec import Spec
from iree_explorer.compare.verification import Verification
from iree_explorer.ir.program import Problem, Program
from iree_explorer.predict.kernel import Kernel
from iree_explorer.predict.outcome import Outcome
from iree_explorer.predict.setup import Setup
from iree_explorer.runtime.measurement import Measurement
from iree_explorer.support.result import Note, Result
from iree_explorer.support.words import counted
from iree_explorer.tiles.override import STRATEGY
from iree_explorer.tiles.tile import Tile
from iree_explorer.toolchain.dumps import CompiledKernel
from iree_explorer.tuning.editor import tiled_kernel

_ESTIMATES = ("latency_us", "waves_per_simd", "lds_bytes", "vgprs", "likely_spills")
_MOST_EXPORTED = 50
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
    def of(cls, tile: Tile | None, prediction: Outcome) -> Self:
        kernel = tiled_kernel(prediction)
        return cls.estimated(tile, kernel, prediction.latency_us) if kernel else cls(tile, True)

    @classmethod
    def estimated(cls, tile: Tile | None, kernel: Kernel, latency_us: float | None) -> Self:
        resources = kernel.waves_per_simd, kernel.lds_bytes, kernel.vgprs
        spills = kernel.estimate.likely_spills
        return cls(tile, kernel.strategy != STRATEGY, latency_us, *resources, spills)

    def built(self, proof: Verification) -> Self:
        if not (proof.compilation.ok and (proof.ok or self.is_default)):
            return self._replace(fault=proof.fault)
        ours = tiled_kernel(proof.prediction)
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

    op: Problem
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

    def label(self, candidate: Candidate) -> str:
        """A tile that was given, or that a twin chose, is taken whether or not it is the best."""
        return "" if candidate is not self.best else "given" if self.given else "best"

    @property
    def improved(self) -> bool:
        return not self.best.is_default


class Skipped(NamedTuple):
    op: Problem
    reason: str
    total_us: float | None  # estimated, for all its repeats


def _failed_to_run(candidate: Candidate) -> bool:
    return candidate.measurement is not None and candidate.measurement.status != "refused"


@dataclass(frozen=True, repr=False)
class Tuning(Result):
    """`spec` has each tile that beats IREE's pick, and `proofs` a compile of each with it."""

    setup: Setup
    searches: Sequence[Search] = ()
    skipped: Sequence[Skipped] = ()
    spec: Spec | None = None
    proofs: Sequence[Verification] = ()
    notes: Sequence[Note] = ()
    complete: bool = False

    @property
    def title(self) -> str:
        searches = self.searches
        if len(searches) == 1:
            return str(searches[0].op)
        return self._call or counted(len(searches), "problem")

    @cached_property
    def _call(self) -> str:
        """The line of the one call that all problems are kernels of, if there is one."""
        ops = [x.op for x in self.searches] + [x.op for x in self.skipped]
        lines = {
            str(replace(x, only=None, launch=1)) if isinstance(x, Program) else "" for x in ops
        }
        return lines.pop() if len(lines) == 1 else ""

    def name_of(self, op: Problem) -> str:
        """A problem's line, less what the title says."""
        return str(op).removeprefix(self._call).strip() or str(op)

    @property
    def ok(self) -> bool:
        """Whether the spec applied to all its problems, and every problem has a kernel."""
        return all(x.ok for x in self.proofs) and not any(x.best.fault for x in self.searches)

    def plot(self, problem: int = 0) -> Any:
        """A figure of occupancy against latency, for the tiles of one problem."""
        return Result.presenter().plot(replace(self, searches=[self.searches[problem]]))

    def to_dict(self) -> dict[str, object]:
        def candidate(x: Candidate) -> dict[str, object]:
            return {
                "tile": x.tile and str(x.tile),
                "estimated": {name: getattr(x, name) for name in _ESTIMATES},
                "compiled": x.kernel and x.kernel._asdict(),
                "fault": x.fault or None,
                "measured": x.measurement and x.measurement.to_dict(),
            }

        return {
            "format": "iree-explorer tuning",
            "format_version": 1,
            "target": self.setup.target.name,
            "flags": self.setup.flags,
            "complete": self.complete,
            "problems": [
                {
                    "problem": str(x.op),
                    "legal_tiles": len(x.candidates) - 1,
                    "default": candidate(x.default),
                    "best": candidate(x.best),
                    "candidates": list(map(candidate, x.candidates[1 : 1 + _MOST_EXPORTED])),
                }
                for x in self.searches
            ],
            "skipped": [{"problem": str(op), "reason": reason} for op, reason, _ in self.skipped],
            "spec": self.spec and self.spec.text,
            "applied": {str(proof.prediction.op): proof.ok for proof in self.proofs},
        }
