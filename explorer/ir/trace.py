"""The record of why: data written by the code that decides, worded only for display."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

Outcome = Literal["noted", "rejected", "chosen"]


class Rule(NamedTuple):
    id: str
    upstream: str  # the function in IREE's source that it corresponds to
    outcome: Outcome
    sentence: str  # a format string over the step's values


class Step(NamedTuple):
    rule: Rule
    values: Mapping[str, object]

    def __str__(self) -> str:
        return self.rule.sentence.format_map({k: _worded(v) for k, v in self.values.items()})


def _worded(value: object) -> object:
    if isinstance(value, tuple | list):
        joint = ", " if value and isinstance(value[0], str) else "x"
        return joint.join(map(str, value)) or "none"
    return value


class Trace:
    """Call it with a rule and the numbers that the rule compared."""

    def __init__(self) -> None:
        self.steps: list[Step] = []

    def __call__(self, rule: Rule, /, **values: object) -> None:
        self.steps.append(Step(rule, values))


class Silent(Trace):
    """For sweeps, which run the same rules and keep no record."""

    def __call__(self, rule: Rule, /, **values: object) -> None:
        pass


SILENT = Silent()
