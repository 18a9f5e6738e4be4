"""What every result shares: it prints as text, and shows as HTML in a notebook."""

import os
from collections.abc import Callable
from typing import Any, ClassVar, Literal, NamedTuple, Protocol


class Action(NamedTuple):
    """A button on a note. The panel that shows the note is told `value` when it is pressed."""

    label: str
    value: str


class Note(NamedTuple):
    """A remark that goes with a result, such as what had to be assumed."""

    level: Literal["good", "info", "warning", "error"]
    text: str
    action: Action | None = None


class Presenter(Protocol):
    """What `present` does for results. The layers below it can't import it."""

    def as_text(self, result: Result) -> str: ...
    def as_html(self, result: Result) -> str: ...
    def as_markdown(self, result: Result) -> str: ...
    def plot(self, result: Any, kind: str = ...) -> Any: ...
    def save(self, result: Any, path: str | os.PathLike[str]) -> None: ...


class Result:
    """A result holds only data. The package's front door tells this class who presents it."""

    presenter: ClassVar[Callable[[], Presenter]]

    def __repr__(self) -> str:
        return Result.presenter().as_text(self)

    def _repr_html_(self) -> str:
        return Result.presenter().as_html(self)

    def markdown(self) -> str:
        """As GitHub's Markdown, for a pull request or a review thread."""
        return Result.presenter().as_markdown(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it in the format that the file's ending asks for."""
        Result.presenter().save(self, path)
