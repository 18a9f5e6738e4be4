"""Why a problem changes: the rule that decided it, or else the attribute that differs."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from iree_explorer.compare.sides import Answer
from iree_explorer.ir.attribute_reader import differences
from iree_explorer.ir.trace import Step
from iree_explorer.predict.cliffs import changed_steps
from iree_explorer.predict.outcome import Outcome, outcome_of
from iree_explorer.predict.rows import Row
from iree_explorer.predict.setup import Setup

_LAPSED = "This held before the change, and not after it: "
# These say more than what follows from them, such as the threads.
_TELLING = ("pipeline", "mma_kind", "workgroup", "promotion_types", "thread")


class Why(NamedTuple):
    rule: str = ""  # the id of the deciding rule; against a compiler, the attribute that differs
    cause: str = ""


def traced(old: Row, new: Row, *setups: Setup) -> Why:
    before, after = (outcome_of(old.op, setup, record=True) for setup in setups)
    for step, lapsed in _deciding_steps(before, after):
        return Why(step.rule.id, f"{_LAPSED * lapsed}{step}")
    return by_attributes(Answer(old, before), Answer(new, after))


def by_attributes(before: Answer, after: Answer) -> Why:
    if before.attributes and after.attributes and len(before.attributes) != len(after.attributes):
        return Why("kernels", "The op is cut into other kernels.")
    if found := [
        x for pair in zip(before.attributes, after.attributes) for x in differences(*pair)
    ]:
        key, old, new = next((x for name in _TELLING for x in found if x[0] == name), found[0])
        return Why(key, f"{key} goes from {old} to {new}.")
    return Why("failure", after.row.failure or f"{_LAPSED}{before.row.failure}")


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
