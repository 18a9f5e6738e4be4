"""A plotly figure as plain data, which skips the slow validation of plotly's own objects."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import batched
from math import ceil
from typing import Any, Self

from iree_explorer.ir.program import Problem
from iree_explorer.predict.setup import Setup

# Plotly's toolbar would otherwise offer to upload the chart, and shapes are often confidential.
CONFIG = {
    "showSendToCloud": False,
    "displaylogo": False,
    "responsive": False,
    "modeBarButtonsToRemove": ["lasso2d", "select2d", "zoomIn2d", "zoomOut2d", "autoScale2d"],
}
# A 16:9 slide, in the units in which 12 is a legible font size. A tall figure gets a larger one.
SLIDE = {"width": 880, "height": 495}

_USUAL_WIDTH, _NARROWER = 620, (300, 380, 460, 540)  # pixels
_LEGEND_KEY, _LETTER, _LEGEND_LINE, _AXIS = 46, 6.0, 21, 54

type Trace = dict[str, Any]
type Shape = dict[str, Any]


def room_for_legend(
    layout: Mapping[str, Any], data: Sequence[Trace], width: int = _USUAL_WIDTH
) -> dict[str, Any]:
    """What to lay over a layout to have its legend below the axis, in a figure of that width.

    Letting plotly find the room would have it draw everything twice.
    """
    listed = [x for x in data if layout["showlegend"] and x.get("showlegend", True)]
    widths = [_LEGEND_KEY + _LETTER * len(x["name"]) for x in listed if x.get("name")]
    lines = 1 if sum(widths) <= width else ceil(len(widths) / max(1, width // max(widths)))
    margin = layout["margin"] | {"b": _AXIS + _LEGEND_LINE * lines} if widths else layout["margin"]
    place = {"x": 0, "xref": "container", "y": 0, "yref": "container", "yanchor": "bottom"}
    return {
        "legend": layout["legend"] | place | {"orientation": "h", "maxheight": 1},
        "margin": margin,
        "height": layout["height"] + margin["b"] - layout["margin"]["b"],
    }


@dataclass(frozen=True)
class Figure:
    data: list[Trace]
    layout: dict[str, Any]
    title: str = ""  # as plotly's markup; it is drawn only where the figure stands alone
    # By a trace's index, what each of its points stands for. A heatmap's go row by row.
    subjects: Mapping[int, Sequence[Any]] = field(default_factory=dict)
    marks: Callable[[Problem], list[Shape]] = lambda _: []  # what points a problem out
    # By a trace's index, the hover text of each of its `subjects`, made when it is wanted.
    hovers: Mapping[int, Callable[[int], str]] = frozendict()
    setups: Mapping[int, Setup] = frozendict()  # by a trace's index, where several are compared
    on_slide: Mapping[str, Any] = frozendict()  # what its layout has otherwise in an image
    least_width: int = 0  # in pixels; on a narrower screen the figure scrolls

    def to_dict(self) -> dict[str, Any]:
        """What `plotly.graph_objects.Figure` takes."""
        data = [self._with_hovers(index, trace) for index, trace in enumerate(self.data)]
        return {"data": data, "layout": self.layout}

    def _with_hovers(self, index: int, trace: Trace) -> Trace:
        if index not in self.hovers:
            return trace
        texts: list[Any] = list(map(self.hovers[index], range(len(self.subjects[index]))))
        if "z" in trace:
            texts = list(map(list, batched(texts, len(trace["z"][0]), strict=True)))
        return trace | {"text": texts, "hoverinfo": "text"}

    def without_hovers(self) -> Self:
        return replace(self, hovers={})

    def to_json(self, **more: object) -> str:
        """What `Plotly.react` takes. It is safe inside a script element."""
        narrow = [(x, room_for_legend(self.layout, self.data, x)) for x in _NARROWER]
        fitting = {"narrow": narrow, "usualWidth": _USUAL_WIDTH, "leastWidth": self.least_width}
        spec = self.to_dict() | {"config": CONFIG} | fitting | more
        return json.dumps(spec, separators=(",", ":"), check_circular=False).replace("<", "\\u003c")

    def slide_layout(self) -> dict[str, Any]:
        """What to lay over the layout for an image: a title, and dark text on white."""
        margin, above = self.layout["margin"], 34 + 17 * self.title.count("<br>")
        height = max(SLIDE["height"], self.on_slide.get("height", self.layout["height"]) + above)
        return {
            **self.on_slide,
            "width": height * SLIDE["width"] // SLIDE["height"],
            "height": height,
            "paper_bgcolor": "white",
            "font": self.layout["font"] | {"color": "#1f2328", "size": 13},
            "title": {
                "text": self.title,
                "x": 0.02,
                "y": 1,
                "yanchor": "top",
                "pad": {"t": 22},
                "font": {"size": 15},
            },
            "margin": margin | {"t": margin["t"] + above, "r": margin["r"] + 12},
        }

    def __repr__(self) -> str:
        return f"<Figure of {len(self.data)} traces>"

    def _repr_mimebundle_(self, **_: object) -> dict[str, object]:
        on_white = self.layout | {"paper_bgcolor": "white"}
        spec = self.to_dict() | {"layout": on_white, "config": CONFIG | {"responsive": True}}
        return {"application/vnd.plotly.v1+json": spec}
