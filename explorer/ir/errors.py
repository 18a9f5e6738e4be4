"""Bad input, and the failures of IREE that a prediction can foresee."""

from collections.abc import Iterable
from typing import Literal, NamedTuple
lazy import difflib


class InputError(ValueError):
    """The user asked for something impossible. The message names the cause."""


def shorten(value: object, limit: int = 40) -> str:
    """A user's value, quoted and short enough for an error message."""
    text = repr(value)
    return text if len(text) <= limit else f"{text[:limit]}..."


def unknown(what: str, given: object, known: Iterable[str]) -> InputError:
    """The error for a name that isn't among the known ones, with the likely intention."""
    names = list(known)
    close = difflib.get_close_matches(str(given)[:100], names, n=1)
    hint = f" Did you mean {close[0]}?" if close else ""
    return InputError(f"Unknown {what} {shorten(given)}.{hint} Choose from: {', '.join(names)}.")


class Failure(NamedTuple):
    """Why the pinned compiler will not produce a kernel."""

    kind: Literal["crash", "error", "hang"]
    cause: str
    workaround: str

    def __str__(self) -> str:
        verb = {"crash": "crashes", "error": "fails", "hang": "stalls"}[self.kind]
        return f"IREE {verb} here: {self.cause} {self.workaround}".rstrip()


class CompilerFault(Exception):
    """Raised by a ported rule at the point where IREE's own would stop."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure)
        self.failure = failure
