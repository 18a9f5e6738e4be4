"""Colours and axes that read on light and dark pages, and for colour-blind readers."""

from typing import Any

from iree_explorer.sweeps.table import Row

CLEAR = "rgba(0,0,0,0)"
GREY = "#8a8f98"
FAILS = "IREE fails"

# Okabe and Ito's palette. A kind of kernel has one colour everywhere.
_COLOURS = {
    "TileAndFuse, MFMA": "#0072b2",
    "TileAndFuse": "#e69f00",
    "VectorDistribute, MFMA": "#56b4e9",
    "VectorDistribute": "#009e73",
    "Distribute": "#cc79a7",
    FAILS: "#d55e00",
}


def kind_of(row: Row) -> str:
    if row.status != "ok":
        return FAILS
    return f"{row.pipeline}, MFMA" if row.intrinsic else row.pipeline or "no kernel"


def colour_of(kind: str) -> str:
    return _COLOURS.get(kind, GREY)


def axis(title: str, **settings: Any) -> dict[str, Any]:
    return {
        "title": {"text": title, "standoff": 8},
        "gridcolor": "rgba(128,128,128,0.18)",
        "linecolor": GREY,
        "showline": True,
        "zeroline": False,
        "automargin": True,
        **settings,
    }
