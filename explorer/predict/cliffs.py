"""Where neighbouring sizes differ sharply in speed, and why."""

from collections.abc import Iterator, Sequence
from heapq import nlargest
from itertools import pairwise, starmap, zip_longest
from math import inf
from operator import itemgetter
from typing import NamedTuple

from iree_explorer.ir.arithmetic import ceil_div
from iree_explorer.ir.program import Program
from iree_explorer.ir.trace import Step
from iree_explorer.model.latency import TERM_NAMES
from iree_explorer.predict.outcome import Outcome, outcome_of
from iree_explorer.predict.rows import Row, row_of
from iree_explorer.predict.setup import Setup
from iree_explorer.predict.shares import shares_by_launch, short_name
from iree_explorer.support.words import counted, duration

STEEP = 1.25
_STEEP_IN_A_CALL = 1.1  # where one kernel's cliff is diluted by all the others


class Cliff(NamedTuple):
    """`after` is the larger problem. It is slower in time and in rate, or faster in both."""

    before: Row
    after: Row
    factor: float  # by which the slower is slower, beyond its work; infinite if IREE fails on it
    rule: str  # the id of the rule behind it, or "rounds" or "model" under an unchanged choice
    cause: str

    def sentence(self, size: str) -> str:
        start, end = (f"{size}={row.op.sizes[size]}" for row in (self.before, self.after))
        if self.before.latency_us and self.after.latency_us:
            change = f"{duration(self.before.latency_us)} to {duration(self.after.latency_us)}"
            return f"From {start} to {end} the estimate goes from {change}. {self.cause}"
        return f"At {end}, {self.cause}"


def _factor(before: Row, after: Row) -> float:
    if not (before.latency_us and after.latency_us and before.tflops and after.tflops):
        return inf if before.status == "ok" != after.status else 1
    return max(before.tflops / after.tflops, before.latency_us / after.latency_us)


def steepest(rows: Sequence[Row], most: int) -> list[tuple[float, int]]:
    """Each cliff's factor and the index of the row before it. `rows` are in order of size."""
    factors = enumerate(starmap(_factor, pairwise(rows)))
    least = _STEEP_IN_A_CALL if rows and isinstance(rows[0].op, Program) else STEEP
    return nlargest(most, ((x, index) for index, x in factors if x >= least), itemgetter(0))


def find_cliffs(rows: Sequence[Row], setup: Setup, most: int) -> list[Cliff]:
    sides = ((factor, rows[index], rows[index + 1]) for factor, index in steepest(rows, most))
    return [
        Cliff(
            a,
            b,
            factor,
            *_cause(a, b, outcome_of(a.op, setup, True), outcome_of(b.op, setup, True)),
        )
        for factor, a, b in sides
    ]


def _cause(first: Row, second: Row, before: Outcome, after: Outcome) -> tuple[str, str]:
    if after.failure:
        return after.failure.kind, str(after.failure)
    if before.parts:
        return _kernel_behind(before, after)
    if first.choice != second.choice:
        for step, prefix in changed_steps(_trace(before), _trace(after)):
            return step.rule.id, f"{prefix}{step}"
    units = after.setup.gpu.compute_units
    rounds = [ceil_div(x.main.work.workgroups, units) for x in (before, after)]
    if rounds[0] != rounds[1]:
        return "rounds", (
            f"The tile is the same, but with {counted(after.main.work.workgroups, 'workgroup')} on"
            f" {units} compute units the busiest unit runs {rounds[1]:,}, not {rounds[0]:,}."
        )
    terms = zip(
        after.main.estimate.terms._fields, *(x.main.estimate.terms for x in (before, after))
    )
    name, old, new = max(terms, key=lambda term: abs(term[1] - term[2]))
    times = f"from {duration(old)} to {duration(new)}"
    return "model", f"The tile is the same; the estimate's {TERM_NAMES[name]} part goes {times}."


def _kernel_behind(before: Outcome, after: Outcome) -> tuple[str, str]:
    """In a call: the kernel that gains most time beyond the growth in work, or loses most."""
    old, new = (shares_by_launch(x) for x in (before, after))
    slower = (after.latency_us or 0) > (before.latency_us or 0)

    def change(name: tuple[str, int]) -> float:
        if not slower:
            return old[name].total_us - new[name].total_us
        growth = new[name].flops / old[name].flops if old[name].flops else 1
        return new[name].total_us - old[name].total_us * growth

    name = max((x for x in old if x in new and old[x].main.dispatches), key=change, default=None)
    if name is None:
        return "model", "Other kernels are launched."
    first, second = old[name].main, new[name].main
    rule, cause = _cause(row_of(first), row_of(second), first, second)
    where = f"{new[name].name} (kernel={short_name(second, after)})"
    times = f"{duration(old[name].total_us)} to {duration(new[name].total_us)}"
    return rule, f"{where} goes from {times}. {cause}"


def _trace(prediction: Outcome) -> tuple[Step, ...]:
    return prediction.trace + prediction.main.trace


def changed_steps(before: Sequence[Step], after: Sequence[Step]) -> Iterator[tuple[Step, str]]:
    """The likeliest causes first: a rule that fires on one side only or that gives another
    verdict, then the last to see other numbers."""
    renumbered: list[Step] = []
    for old, new in zip_longest(before, after):
        if old and new and old.rule == new.rule:
            if _verdict(old) != _verdict(new):
                yield new, ""
            elif old.values != new.values:
                renumbered.insert(0, new)
        elif old and old.rule.outcome != "chosen" and all(x.rule != old.rule for x in after):
            newly_rejected = new and new.rule.outcome == "rejected" != old.rule.outcome
            yield (
                (new, "")
                if newly_rejected
                else (old, "This held at the smaller size, and no longer does: ")
            )
        elif new:
            yield new, ""
    for step in sorted(renumbered, key=lambda step: step.rule.outcome == "chosen"):
        yield step, ""


def _verdict(step: Step) -> list[object]:
    if step.rule.outcome == "chosen":
        return []
    return [x for name, x in step.values.items() if name == "after" or isinstance(x, str)]


def deciding_step(prediction: Outcome) -> Step | None:
    """What last turned the choice aside: a rejection or a changed seed, or else the choice."""
    if not prediction.dispatches:
        return None
    steps = prediction.main.trace
    turns = (x for x in reversed(steps) if x.rule.outcome == "rejected" or "after" in x.values)
    return next(turns, steps[-1] if steps else None)
