"""Small controls. Each calls back when the user changes it, and not when the page does."""

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import ipywidgets

from iree_explorer.widgets import bare

type Callback = Callable[[Any], object]
_drawing = threading.local()


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Controls that are set in here don't call back."""
    before, _drawing.now = getattr(_drawing, "now", False), True
    try:
        yield
    finally:
        _drawing.now = before


def watched(control: Any, on_change: Callback, trait: str = "value") -> Any:
    control.observe(lambda x: getattr(_drawing, "now", False) or on_change(x.new), trait)
    return control


def dropdown(label: str, options: Any, on_change: Callback) -> ipywidgets.Dropdown:
    return watched(bare.Dropdown(description=label, options=options), on_change)


def offer(control: ipywidgets.Dropdown, options: Iterable[Any], value: object) -> None:
    if control.options != (listed := tuple(options)):
        control.options = listed
    control.value = value


def text_box(
    label: str, on_change: Callback, style: str = "short", hint: str = ""
) -> ipywidgets.Text:
    """`style` is "short", "medium" or "wide"."""
    box = bare.Text(description=label, placeholder=hint, continuous_update=False)
    return watched(box.add_class(f"ix-{style}"), on_change)


def button(
    label: str, on_click: Callable[[], object], hint: str = "", main: bool = False
) -> ipywidgets.Button:
    control = bare.Button(description=label, tooltip=hint, button_style="primary" * main)
    control.on_click(lambda _: on_click())
    return control


def row(*children: ipywidgets.Widget) -> ipywidgets.Box:
    return bare.Box(children, _dom_classes=["ix-row"])


def column(*children: ipywidgets.Widget, style: str = "column") -> ipywidgets.Box:
    return bare.Box(children, _dom_classes=list({"ix-column", f"ix-{style}"}))


class Chips:
    """Several choices: a dropdown adds one, and each has a button that takes it away."""

    def __init__(self, label: str, on_change: Callable[[tuple[str, ...]], object]) -> None:
        self._on_change = on_change
        self._chosen: tuple[str, ...] = ()
        self._add = dropdown(label, [], lambda name: on_change((*self._chosen, name)))
        self._buttons: dict[str, ipywidgets.Button] = {}
        self.widget = row(self._add.add_class("ix-add"))

    def show(self, chosen: Sequence[str], options: Iterable[str], own: Sequence[str] = ()) -> None:
        """Those that are the page's `own` can be neither added nor taken away."""
        self._chosen = tuple(chosen)
        offer(self._add, ["add…", *(x for x in options if x not in (*chosen, *own))], "add…")
        self.widget.children = [self._add, *(self._chip(x) for x in chosen if x not in own)]

    def _chip(self, name: str) -> ipywidgets.Button:
        def remove() -> None:
            self._on_change(tuple(x for x in self._chosen if x != name))

        if name not in self._buttons:
            self._buttons[name] = button(name, remove, f"Remove {name}").add_class("ix-chip")
        return self._buttons[name]
