"""Colours that read on light and dark pages, and for colour-blind readers."""

GREY = "#8a8f98"
FAILS = "IREE fails"

# Okabe and Ito's palette. A kind of kernel has one colour everywhere.
_KINDS = {
    "TileAndFuse, MFMA": "#1f7fc2",
    "TileAndFuse": "#e69f00",
    "VectorDistribute, MFMA": "#56b4e9",
    "VectorDistribute": "#009e73",
    "Distribute": "#cc79a7",
    FAILS: "#d55e00",
}
# After Paul Tol's, for what is not a kind of kernel: targets, types, limiters, rules.
_OTHERS = ("#6f63d2", "#44aa99", "#cc6677", "#b5a642", "#aa4499", "#7fb8d8", "#2f8a4b", "#96613d")


def kind(pipeline: str | None, mfma: object) -> str:
    return f"{pipeline}, MFMA" if mfma else pipeline or "no kernel"


def colour_of(kind: str) -> str:
    return _KINDS.get(kind, GREY)


def nth_colour(index: int) -> str:
    return _OTHERS[index % len(_OTHERS)]
