"""A sweep's horizontal axis, and its regimes as named bands along it."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from math import log10
from typing import Any, NamedTuple

from iree_explorer.predict.rows import FAILS, Row, kind_of
from iree_explorer.present.markup.palette import GREY, colour_of
from iree_explorer.present.plots.figure import Trace
from iree_explorer.present.plots.style import axis, faded

Point = tuple[int, Row]

_MOST_SHADED = 80  # more bands would be a thicket
_NAMED_WIDTH = 0.014  # of the plot; plotly turns a name, or hides one that doesn't fit


class SizeAxis:
    def __init__(self, name: str, sizes: Sequence[int]) -> None:
        self.name, self.low, self.high = name, min(sizes), max(sizes)
        middle = sorted(sizes)[len(sizes) // 2]
        # Regimes crowd at small sizes, and so do the points of a geometric range.
        self.logarithmic = self.low > 0 and (
            self.high >= 64 * self.low or 3 * (middle - self.low) < self.high - self.low
        )
        start, end = self._place(self.low), self._place(self.high)
        margin = (end - start) / 50 or 0.5
        self._range = start - margin, end + margin

    def _place(self, size: float) -> float:
        return log10(size) if self.logarithmic else size

    def _size(self, place: float) -> float:
        return round(10**place if self.logarithmic else place, 3)

    def share(self, low: float, high: float) -> float:
        """Of the axis's length."""
        return (self._place(high) - self._place(low)) / (self._range[1] - self._range[0])

    def between(self, before: int | None, after: int | None) -> float:
        if before is None or after is None:
            return self._size(self._range[after is None])
        return self._size((self._place(before) + self._place(after)) / 2)

    def layout(self, anchor: str) -> dict[str, Any]:
        spike = {"showspikes": True, "spikemode": "across", "spikethickness": 1}
        spike |= {"spikecolor": GREY, "spikedash": "solid"}
        settings = axis(self.name, anchor=anchor, showgrid=False, range=self._range, **spike)
        if self.logarithmic:
            powers = [2**power for power in range(32) if self.low <= 2**power <= self.high]
            ticks = powers[:: 1 + len(powers) // 13] if len(powers) > 2 else None
            settings |= {"type": "log", "tickvals": ticks}
        return settings | {"tickformat": ",~f"}


class Band(NamedTuple):
    left: float
    right: float
    row: Row  # its first
    odd: bool


def bands_of(points: Sequence[Point], scale: SizeAxis) -> list[Band]:
    runs = [list(run) for _, run in groupby(points, lambda point: point[1].choice)]
    inner = (scale.between(a[-1][0], b[0][0]) for a, b in pairwise(runs))
    edges = [scale.between(None, 0), *inner, scale.between(0, None)]
    return [Band(edges[i], edges[i + 1], run[0][1], i % 2 == 1) for i, run in enumerate(runs)]


def _by_kind(bands: Sequence[Band]) -> dict[str, list[Band]]:
    found: dict[str, list[Band]] = {}
    for band in bands:
        found.setdefault(kind_of(band.row), []).append(band)
    return found


def strip(bands: Sequence[Band], scale: SizeAxis, lane: int, listed: set[str]) -> Iterator[Trace]:
    """A bar for each regime, with its tile. Kinds not yet in `listed` enter the legend."""
    for kind, own in _by_kind(bands).items():
        colour = colour_of(kind)
        names = [
            (x.row.status if kind == FAILS else x.row.tile) or ""
            if scale.share(x.left, x.right) > _NAMED_WIDTH
            else ""
            for x in own
        ]
        yield {
            "type": "bar",
            "orientation": "h",
            "name": kind,
            "legendgroup": kind,
            "showlegend": kind not in listed,
            "base": [x.left for x in own],
            "x": [x.right - x.left for x in own],
            "y": [lane] * len(own),
            "width": 0.92,
            "marker": {"color": [faded(colour, 0.38 if x.odd else 0.62) for x in own]},
            "text": names,
            "textposition": "inside",
            "insidetextanchor": "middle",
            "textfont": {"size": 11},
            "hoverinfo": "skip",
        }
        listed.add(kind)


def shading(bands: Sequence[Band], top: float) -> Iterator[dict[str, Any]]:
    """One path for all the bands of a colour, since plotly is slow to draw many shapes."""
    if len(bands) > _MOST_SHADED:
        return
    for kind, own in _by_kind(bands).items():
        for odd, opacity in ((False, 0.12), (True, 0.05)):
            if path := "".join(
                f"M{x.left},0H{x.right}V{top}H{x.left}Z" for x in own if x.odd == odd
            ):
                fill = {"fillcolor": faded(colour_of(kind), opacity), "line": {"width": 0}}
                yield {"type": "path", "path": path, "yref": "paper", "layer": "below"} | fill
