"""Why a kernel got its config: each rule notes the values that it compared, as data."""

from collections.abc import Callable, Mapping
from functools import lru_cache, partial, wraps
from typing import Concatenate, Literal, NamedTuple, cast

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


def _ignore(rule: Rule, /, **values: object) -> None:
    pass


# For sweeps, which run the same rules and keep no record. A function is much cheaper to call than
# an object, and a prediction makes many such calls.
SILENT = cast(Trace, _ignore)
SILENT.steps = []


def remembered[**P, R](
    rule: Callable[Concatenate[Trace, P], R],
) -> Callable[Concatenate[Trace, P], R]:
    """Cache a rule by its arguments. With a trace to write, it always runs."""
    silent: Callable[..., R] = lru_cache(maxsize=8192)(partial(rule, SILENT))

    @wraps(rule)
    def call(trace: Trace, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return silent(*args, **kwargs) if trace is SILENT else rule(trace, *args, **kwargs)

    return call
