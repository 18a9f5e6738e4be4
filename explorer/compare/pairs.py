"""One problem on both sides: whether it changes, how, and by which rule."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from threading import Event
from typing import NamedTuple

from iree_explorer.compare.causes import Why, by_attributes, traced
from iree_explorer.compare.sides import Answer, Port, differ_in_choices, keeps_choices
from iree_explorer.inputs.entries import Entry
from iree_explorer.predict.rows import FAILS, Row, kind_of_kernel

# From worst to best.
REGRESSIONS = ("LDS overflow", "new failure", "MFMA lost", "to scalar", "slower")
KINDS = (*REGRESSIONS, "changed", "faster", "fixed", "same")

_SCALAR = "Distribute"
_COLUMNS = ("status", "failure", "kernels", "pipeline", "intrinsic", "tile", "threads")
_ESTIMATES = ("lds_bytes", "waves_per_simd", "latency_us")


class Measured(NamedTuple):
    """Times on the target's GPU. None stands for a side that failed to build or run."""

    before_us: float | None
    after_us: float | None
    diagnosis: str = ""


@dataclass(frozen=True)
class Pair:
    target: str
    before: Row
    after: Row
    kind: str  # the worst of KINDS that applies; by the measured times, if there are any
    transition: str = ""  # empty if IREE's choice stays
    measured: Measured | None = None
    explain: Callable[[], Why] = field(default=Why, compare=False, repr=False)

    @cached_property
    def _why(self) -> Why:
        """Both sides' traces are recorded only now, since few pairs are ever asked."""
        return self.explain()

    @property
    def rule(self) -> str:
        return self._why.rule

    @property
    def cause(self) -> str:
        return self._why.cause

    @property
    def compared(self) -> bool:
        return "not ported" not in (self.before.status, self.after.status)

    @property
    def changed(self) -> bool:
        return bool(self.transition)

    @property
    def ratio(self) -> float | None:
        """The estimated time after, over that before."""
        old, new = self.before.latency_us, self.after.latency_us
        return new / old if old and new else None

    @property
    def measured_ratio(self) -> float | None:
        old, new, _ = self.measured or (None, None, "")
        return new / old if old and new else None

    def to_dict(self) -> dict[str, object]:
        def side(row: Row, measured_us: float | None) -> dict[str, object]:
            ported = {name: getattr(row, name) for name in _COLUMNS}
            estimated = {name: getattr(row, name) for name in _ESTIMATES}
            return ported | {"estimated": estimated, "measured_us": measured_us}

        before_us, after_us, _ = self.measured or (None, None, "")
        return {
            "problem": self.before.problem,
            "tag": self.before.tag,
            "repeats": self.before.repeats,
            "target": self.target,
            "kind": self.kind,
            "transition": self.transition,
            "rule": self.rule,
            "cause": self.cause,
            "before": side(self.before, before_us),
            "after": side(self.after, after_us),
        }


def kind_by_time(ratio: float, tolerance: float) -> str | None:
    return "slower" if ratio > 1 + tolerance else "faster" if ratio * (1 + tolerance) < 1 else None


def pairs_of(
    target: str,
    before: Port,
    after: Port,
    entries: Sequence[Entry],
    tolerance: float,
    cancel: Event | None,
) -> list[Pair]:
    """A problem that a patch leaves alone is estimated just once."""
    old, alike = before.answers(entries, cancel), differ_in_choices(before, after)
    kept = [alike and keeps_choices(x.prediction, after.setup) for x in old]
    new = iter(after.answers([x for x, keeps in zip(entries, kept) if not keeps], cancel))
    return [
        Pair(target, x.row, x.row, "same") if keeps else _compare(target, x, next(new), tolerance)
        for x, keeps in zip(old, kept)
    ]


def _compare(target: str, before: Answer, after: Answer, tolerance: float) -> Pair:
    old, new = before.row, after.row
    if "not ported" in (old.status, new.status):
        return Pair(target, old, new, "same")
    kind = _kind(before, after, tolerance)
    if old.status == new.status and _same_choice(before, after):
        return Pair(target, old, new, kind or "same")
    if before.read is None and after.read is None:
        explain = partial(traced, old, new, before.prediction.setup, after.prediction.setup)
    else:
        explain = partial(Why, *by_attributes(before, after))
    return Pair(target, old, new, kind or "changed", _transition(old, new), explain=explain)


def _kind(before: Answer, after: Answer, tolerance: float) -> str | None:
    old, new = before.row, after.row
    if old.status == "ok" != new.status:
        return "LDS overflow" if after.overflows else "new failure"
    if new.status == "ok" != old.status:
        return "fixed"
    if new.status == "ok" and old.intrinsic and not new.intrinsic:
        return "MFMA lost"
    if new.status == "ok" and _falls_to_scalar(before, after):
        return "to scalar"
    if old.latency_us and new.latency_us:
        return kind_by_time(new.latency_us / old.latency_us, tolerance)
    return None


def _falls_to_scalar(before: Answer, after: Answer) -> bool:
    """Its main kernel does; but another compiler's main kernel is only a guess, so count too."""
    falls = after.row.pipeline == _SCALAR != before.row.pipeline
    return falls and after.kernels_in(_SCALAR) > before.kernels_in(_SCALAR)


def _same_choice(before: Answer, after: Answer) -> bool:
    if before.read is None and after.read is None:
        old, new = ([x.config for x in side.prediction.dispatches] for side in (before, after))
        if old == new or before.row.choice != after.row.choice:
            return old == new
    return before.attributes == after.attributes


def _label(row: Row) -> str:
    if row.status != "ok":
        return f"{FAILS} ({row.status})"
    return kind_of_kernel(row.pipeline, row.intrinsic) + " (scalar)" * (row.pipeline == _SCALAR)


def _transition(old: Row, new: Row) -> str:
    if _label(old) != _label(new):
        return f"{_label(old)} → {_label(new)}"
    if old.kernels != new.kernels:
        what = f"{old.kernels} → {new.kernels} kernels"
    elif old.intrinsic != new.intrinsic:
        what = "another intrinsic"
    elif old.tile != new.tile and old.tile and new.tile:
        what = "another tile"
    elif old.dma != new.dma and None not in (old.dma, new.dma):
        what = "DMA gained" if new.dma else "DMA lost"
    else:
        what = "the same tile with other settings"
    return f"{_label(old)}: {what}"
