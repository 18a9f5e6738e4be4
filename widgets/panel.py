"""A place on the page for a result or an error."""

import contextlib
from collections.abc import Iterable, Iterator

import ipywidgets

from iree_explorer import InputError
from iree_explorer.display.blocks import Block, Note
from iree_explorer.display.html import to_html


def error_note(error: Exception) -> Note:
    if isinstance(error, InputError):
        return Note("error", str(error))
    return Note("error", f"Something went wrong in the explorer: {type(error).__name__}: {error}")


class Panel:
    def __init__(self, css_class: str) -> None:
        self.widget = ipywidgets.HTML().add_class(css_class)
        self.clear()

    def show(self, blocks: Iterable[Block]) -> None:
        self.widget.value = to_html(blocks)
        self.widget.layout.display = None

    def clear(self) -> None:
        self.widget.value = ""
        self.widget.layout.display = "none"

    @contextlib.contextmanager
    def errors(self, stale: ipywidgets.DOMWidget) -> Iterator[None]:
        """Show an exception here, as Jupyter would hide it, and dim what it left out of date."""
        try:
            yield
        except Exception as error:
            self.show([error_note(error)])
            stale.add_class("ix-stale")
        else:
            self.clear()
            stale.remove_class("ix-stale")
