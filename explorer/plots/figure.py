"""A plotly figure as plain data, which skips the slow validation of plotly's own objects."""

from dataclasses import dataclass
from typing import Any

# Plotly's toolbar would otherwise offer to upload the chart, and shapes are often confidential.
CONFIG = {
    "showSendToCloud": False,
    "displaylogo": False,
    "responsive": True,
    "modeBarButtonsToRemove": ["lasso2d", "select2d"],
}


@dataclass(frozen=True)
class Figure:
    data: list[dict[str, Any]]
    layout: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        """What `plotly.graph_objects.Figure` takes."""
        return {"data": self.data, "layout": self.layout}

    def __repr__(self) -> str:
        return f"<Figure of {len(self.data)} traces>"

    def _repr_mimebundle_(self, **_: object) -> dict[str, object]:
        on_white = self.layout | {"paper_bgcolor": "white"}
        spec = {"data": self.data, "layout": on_white, "config": CONFIG}
        return {"application/vnd.plotly.v1+json": spec}
