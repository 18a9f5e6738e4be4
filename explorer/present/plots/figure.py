"""A plotly figure as plain data, which skips the slow validation of plotly's own objects."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import resources
from typing import Any

from iree_explorer.ir.program import Problem

# Plotly's toolbar would otherwise offer to upload the chart, and shapes are often confidential.
CONFIG = {
    "showSendToCloud": False,
    "displaylogo": False,
    "responsive": True,
    "modeBarButtonsToRemove": ["lasso2d", "select2d", "zoomIn2d", "zoomOut2d", "autoScale2d"],
}
# A 16:9 slide, in the units in which 12 is a legible font size.
SLIDE = {"width": 880, "height": 495}

Trace = dict[str, Any]
Shape = dict[str, Any]


def plotly_js() -> bytes:
    """The library, as plotly's Python package ships it."""
    return resources.files("plotly").joinpath("package_data/plotly.min.js").read_bytes()


@dataclass(frozen=True)
class Figure:
    data: list[Trace]
    layout: dict[str, Any]
    title: str = ""  # as plotly's markup; it is drawn only where the figure stands alone
    # By a trace's index, what each of its points stands for. A heatmap's go row by row.
    subjects: Mapping[int, Sequence[Any]] = field(default_factory=dict)
    marks: Callable[[Problem], list[Shape]] = lambda _: []  # what points a problem out
    # For a first trace that leaves its hover texts out: that of a point, by its index.
    hover_text: Callable[[int], str] | None = None

    def to_dict(self) -> dict[str, Any]:
        """What `plotly.graph_objects.Figure` takes."""
        return {"data": self.data, "layout": self.layout}

    def to_json(self, **more: object) -> str:
        """What `Plotly.react` takes. It is safe inside a script element."""
        spec = self.to_dict() | {"config": CONFIG} | more
        return json.dumps(spec, separators=(",", ":"), check_circular=False).replace("<", "\\u003c")

    def slide_layout(self) -> dict[str, Any]:
        """What to lay over the layout for an image: a title, and dark text on white."""
        margin = self.layout["margin"]
        return SLIDE | {
            "paper_bgcolor": "white",
            "font": self.layout["font"] | {"color": "#1f2328", "size": 13},
            "title": {"text": self.title, "x": 0.02, "y": 0.97, "font": {"size": 15}},
            "margin": margin | {"t": margin["t"] + 34, "r": margin["r"] + 12},
        }

    def __repr__(self) -> str:
        return f"<Figure of {len(self.data)} traces>"

    def _repr_mimebundle_(self, **_: object) -> dict[str, object]:
        on_white = self.layout | {"paper_bgcolor": "white"}
        spec = {"data": self.data, "layout": on_white, "config": CONFIG}
        return {"application/vnd.plotly.v1+json": spec}
