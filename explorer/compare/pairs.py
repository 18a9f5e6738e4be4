"""One problem on both sides: whether it changes, how, and by which rule."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from iree_explorer.compare.sides import Answer
from iree_explorer.ir.attribute_reader import differences
from iree_explorer.ir.trace import Step
from iree_explorer.predict.cliffs import changed_steps
from iree_explorer.predict.outcome import Outcome
from iree_explorer.predict.rows import FAILS, Row, kind_of_kernel

# From worst to best.
REGRESSIONS = ("LDS overflow", "new failure", "MFMA lost", "to scalar", "slower")
KINDS = (*REGRESSIONS, "changed", "faster", "fixed", "same")

_SCALAR = "Distribute"
_COLUMNS = ("status", "failure", "kernels", "pipeline", "intrinsic", "tile", "threads")
_ESTIMATES = ("lds_bytes", "waves_per_simd", "latency_us")
# These say more than what follows from them, such as the threads.
_TELLING = ("pipeline", "mma_kind", "workgroup", "promotion_types", "thread")


class Measured(NamedTuple):
    """Times on the target's GPU. None stands for a side that failed to build or run."""

    before_us: float | None
    after_us: float | None
    diagnosis: str = ""


class Pair(NamedTuple):
    target: str
    before: Row
    after: Row
    kind: str  # the worst of KINDS that applies; by the measured times, if there are any
    transition: str = ""  # empty if IREE's choice stays
    rule: str = ""  # the id of the deciding rule; against a compiler, the attribute that differs
    reason: Step | str = ""
    lapsed: bool = False  # the reason is the earlier side's, and no longer holds
    measured: Measured | None = None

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

    @property
    def cause(self) -> str:
        return f"{'This held before the change, and not after it: ' * self.lapsed}{self.reason}"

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


def compare(target: str, before: Answer, after: Answer, tolerance: float) -> Pair:
    old, new = before.row, after.row
    pair = Pair(target, old, new, "same")
    if not pair.compared:
        return pair
    if old.status != new.status or not _same_choice(before, after):
        pair = Pair(target, old, new, "changed", _transition(old, new), *_why(before, after))
    if old.status == "ok" != new.status:
        kind = "LDS overflow" if after.overflows else "new failure"
    elif new.status == "ok" != old.status:
        kind = "fixed"
    elif new.status == "ok" and old.intrinsic and not new.intrinsic:
        kind = "MFMA lost"
    elif new.status == "ok" and _falls_to_scalar(before, after):
        kind = "to scalar"
    else:
        kind = kind_by_time(pair.ratio or 1, tolerance) or pair.kind
    return pair._replace(kind=kind)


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


def _why(before: Answer, after: Answer) -> tuple[str, Step | str, bool]:
    if before.read is None and after.read is None:
        for step, lapsed in _deciding_steps(before.traced(), after.traced()):
            return step.rule.id, step, lapsed
    if before.attributes and after.attributes and len(before.attributes) != len(after.attributes):
        return "kernels", "The op is cut into other kernels.", False
    if found := [
        x for pair in zip(before.attributes, after.attributes) for x in differences(*pair)
    ]:
        key, old, new = next((x for name in _TELLING for x in found if x[0] == name), found[0])
        return key, f"{key} goes from {old} to {new}.", False
    failure = after.row.failure
    return "failure", failure or before.row.failure or "", not failure


def _deciding_steps(before: Outcome, after: Outcome) -> Iterator[tuple[Step, bool]]:
    """Of lowering and the first kernel that differs, the likeliest first; and if each lapsed."""
    pairs = zip_longest(before.dispatches, after.dispatches)
    old, new = next(
        ((a, b) for a, b in pairs if not (a and b and a.config == b.config)), [None] * 2
    )
    traces = [side.trace + (x.trace if x else ()) for side, x in ((before, old), (after, new))]
    for own, other in (traces[::-1], traces):
        # What a hook changed is the cause itself. Its sentence is true on either side.
        yield from ((x, False) for x in own if x.rule.id.startswith("patch.") and x not in other)
    if old and new and old.strategy != new.strategy and before.trace == after.trace:
        # One side fell through to a later strategy: what turned it away decided.
        names = list(after.setup.policy.strategies)
        lapsed = old.strategy in names[names.index(new.strategy) :]
        fallen, held = (old, new) if lapsed else (new, old)
        shared = {step.rule for step in held.trace}
        for step in fallen.trace:
            if step.rule.outcome == "rejected" and step.rule not in shared:
                yield step, lapsed
    if old or new:
        yield from ((step, bool(prefix)) for step, prefix in changed_steps(*traces))
