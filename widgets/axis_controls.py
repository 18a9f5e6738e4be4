"""A size to vary, and its range."""

from collections.abc import Callable, Iterable

from iree_explorer.widgets.controls import dropdown, offer, row, text_box
from iree_explorer.widgets.ranges import as_axis


class AxisControls:
    def __init__(
        self, label: str, default: Callable[[str], str], on_change: Callable[[str, bool], None]
    ) -> None:
        """`on_change` gets the axis, and whether the user typed it. An empty box is the default."""

        def ranged(text: str) -> None:
            name, typed = self._size.value, bool(text.strip())
            on_change(as_axis(name, text) if typed else default(name), typed)

        self._size = dropdown(label, [], lambda name: on_change(default(name), False))
        self._range = text_box("over", ranged, "medium", "1..512, 128..8192:128")
        self.widget = row(self._size, self._range)

    def show(self, axis: str, names: Iterable[str]) -> None:
        name, _, values = axis.rpartition("=")
        offer(self._size, dict.fromkeys([*names, name]), name)
        self._range.value = values
