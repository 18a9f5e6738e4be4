"""The two pieces that need JavaScript of our own: a plot, and download buttons."""

from collections.abc import Callable, Sequence
from importlib import resources
from typing import Any

import anywidget
import traitlets

from iree_explorer.plots.figure import CONFIG, Figure


def asset(name: str) -> str:
    return resources.files("iree_explorer.widgets").joinpath(name).read_text("utf-8")


class Plot(anywidget.AnyWidget):
    """Unlike plotly's FigureWidget, all instances share one copy of plotly.js."""

    _esm = asset("plot.js")
    figure = traitlets.Dict().tag(sync=True)

    def __init__(self, on_click: Callable[[int], None]) -> None:
        super().__init__()
        self._on_click = on_click
        self.on_msg(self._receive)

    def show(self, figure: Figure) -> None:
        self.figure = figure.to_dict() | {"config": CONFIG | {"responsive": False}}

    def _receive(self, _: object, message: dict[str, Any], buffers: object) -> None:
        if "clicked" in message:
            self._on_click(int(message["clicked"]))
        else:
            from plotly.offline import get_plotlyjs

            self.send({}, [get_plotlyjs().encode()])


class Downloads(anywidget.AnyWidget):
    """A button for each kind of file. The bytes are made only when one is pressed."""

    _esm = asset("download.js")
    kinds = traitlets.List(traitlets.Unicode()).tag(sync=True)

    def __init__(self, kinds: Sequence[str], make: Callable[[str], bytes | None]) -> None:
        super().__init__(kinds=list(kinds))
        self._make = make
        self.on_msg(self._receive)

    def _receive(self, _: object, message: dict[str, Any], buffers: object) -> None:
        kind = message["kind"]
        if kind in self.kinds and (data := self._make(kind)):
            self.send({"name": f"sweep.{kind}"}, [data])
