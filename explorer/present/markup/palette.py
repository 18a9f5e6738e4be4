"""Colours that read on light and dark pages, and for colour-blind readers."""

from iree_explorer.predict.rows import FAILS

GREY = "#8a8f98"

# Okabe and Ito's palette. A kind of kernel has one colour everywhere.
_KINDS = {
    "TileAndFuse, MFMA": "#1f7fc2",
    "TileAndFuse": "#e69f00",
    "VectorDistribute, MFMA": "#56b4e9",
    "VectorDistribute": "#009e73",
    "Distribute": "#cc79a7",
    FAILS: "#d55e00",
}
SOURCES = {"compiled": "#009e73", "measured": "#cc79a7"}
# After Paul Tol's, for what is not a kind of kernel: targets, types, limiters, rules.
_OTHERS = ("#6f63d2", "#44aa99", "#cc6677", "#b5a642", "#aa4499", "#7fb8d8", "#2f8a4b", "#96613d")


def colour_of(kind: str) -> str:
    return _KINDS.get(kind, GREY)


def nth_colour(index: int) -> str:
    """When the hues run out they come again, paler and then darker."""
    turn, place = divmod(index, len(_OTHERS))
    towards, share = ((0, 0), (255, 0.55), (0, 0.4))[turn % 3]
    parts = bytes.fromhex(_OTHERS[place][1:])
    return "#" + bytes(round(x + (towards - x) * share) for x in parts).hex()
