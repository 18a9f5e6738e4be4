"""A size to vary, and its range."""

from collections.abc import Callable

from iree_explorer.widgets.controls import dropdown, offer, row, text_box


class AxisControls:
    def __init__(
        self, label: str, default: Callable[[str], str], on_change: Callable[[str], None]
    ) -> None:
        def ranged(text: str) -> None:
            on_change(f"{self._size.value}={text}" if text.strip() else default(self._size.value))

        self._size = dropdown(label, [], lambda name: on_change(default(name)))
        self._range = text_box("over", ranged, "medium", "1..512, 128..8192:128")
        self.widget = row(self._size, self._range)

    def show(self, axis: str, names: list[str]) -> None:
        name, _, values = axis.rpartition("=")
        offer(self._size, dict.fromkeys([*names, name]), name)
        self._range.value = values
