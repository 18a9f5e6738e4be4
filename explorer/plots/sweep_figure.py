"""Latency and occupancy over a sweep, with its regimes as bands."""

from collections.abc import Callable, Iterator, Sequence
from html import escape
from itertools import pairwise
from math import log10
from textwrap import wrap
from typing import Any

from iree_explorer.display.blocks import counted, duration
from iree_explorer.ir.errors import InputError
from iree_explorer.plots.figure import Figure
from iree_explorer.plots.style import CLEAR, FAILS, GREY, axis, colour_of, kind_of
from iree_explorer.sweeps.table import Row, Table
from iree_explorer.targets.hardware import WAVES_PER_SIMD, gpu_for

_MOST_POINTS = 8000
_MOST_BANDS = 80
_LABELLED_WIDTH = 0.04  # of the plot: a narrower band goes without a label

Point = tuple[int, Row]


def plot(table: Table, *, mark: int | None = None) -> Figure:
    """Over the one size that varies, or else over the rows. `mark` draws a line at that x."""
    if not table.rows:
        raise InputError("The sweep is empty: there is nothing to plot.")
    over_size = len(table.axes) == 1
    xs = table[table.axes[0]] if over_size else list(range(1, len(table) + 1))
    low, high = min(xs), max(xs)
    logarithmic = over_size and low > 0 and high >= 64 * low
    scale: Callable[[float], float] = log10 if logarithmic else float

    points = _thinned(sorted(zip(xs, table.rows), key=lambda point: point[0]))
    times = [row.latency_us for _, row in points if row.latency_us]
    wide = bool(times) and max(times) > 20 * min(times)
    x_axis = axis(table.axes[0] if over_size else "row", anchor="y2", showgrid=False)
    if logarithmic:
        powers = [2**power for power in range(32) if low <= 2**power <= high]
        x_axis |= {"type": "log", "tickvals": powers[:: 1 + len(powers) // 14], "tickformat": ",d"}

    shapes: list[dict[str, Any]] = []
    labels: list[dict[str, Any]] = []
    calm = len(table.regimes) <= _MOST_BANDS  # else bands and lines would be a thicket
    if calm and len(xs) > 1 and all(a < b for a, b in pairwise(xs)):
        edges = _edges([scale(x) for x in xs])
        x_axis["range"] = [edges[0], edges[-1]]
        shapes, labels = _bands(table, edges, logarithmic)
    if mark is not None and low <= mark <= high:
        line = {"color": GREY, "width": 1.5, "dash": "dot"}
        shapes.append({"type": "line", "x0": mark, "x1": mark, "line": line, **_FULL_HEIGHT})

    layout = {
        "height": 480,
        "margin": {"l": 56, "r": 12, "t": 48, "b": 40},
        "paper_bgcolor": CLEAR,
        "plot_bgcolor": CLEAR,
        "font": {"family": "system-ui, sans-serif", "size": 12},
        "hovermode": "closest",
        "showlegend": True,
        "legend": {"orientation": "h", "x": 0, "y": -0.13, "yanchor": "top"},
        "uirevision": f"{table.title} {table.target}",
        "xaxis": x_axis,
        "yaxis": axis(
            f"estimated µs on {gpu_for(table.target).name}",
            domain=[0.38, 1],
            **(
                {"type": "log", "dtick": "D2", "minorloglabels": "complete"}
                if wide
                else {"rangemode": "tozero"}
            ),
        ),
        "yaxis2": axis(
            "est. waves a SIMD", domain=[0, 0.32], range=[0, WAVES_PER_SIMD + 0.5], dtick=2
        ),
        "shapes": shapes,
        "annotations": labels,
    }
    return Figure(list(_traces(points, joined=over_size and calm)), layout)


_FULL_HEIGHT = {"yref": "paper", "y0": 0, "y1": 1}


def _thinned(points: list[Point]) -> list[Point]:
    """Of each stretch of a long sweep, the extremes stay, so that no cliff or failure is lost."""
    if len(points) <= _MOST_POINTS:
        return points
    stretch = 4 * len(points) // _MOST_POINTS
    kept = set()
    for start in range(0, len(points), stretch):
        indices = range(start, min(start + stretch, len(points)))
        for column in ("latency_us", "waves_per_simd"):
            values = [(getattr(points[i][1], column) or 0, i) for i in indices]
            kept |= {min(values)[1], max(values)[1]}
    return [points[i] for i in sorted(kept)]


def _edges(positions: Sequence[float]) -> list[float]:
    """The boundaries around each point: halfway to its neighbours."""
    middles = [(a + b) / 2 for a, b in pairwise(positions)]
    margin = (positions[-1] - positions[0]) / 60
    return [positions[0] - margin, *middles, positions[-1] + margin]


def _bands(
    table: Table, edges: Sequence[float], logarithmic: bool
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    shapes, labels = [], []
    for index, (start, rows) in enumerate(table.regimes):
        left, right = edges[start], edges[start + len(rows)]
        x0, x1 = (10**left, 10**right) if logarithmic else (left, right)
        fill = {"fillcolor": colour_of(kind_of(rows[0])), "opacity": 0.07 if index % 2 else 0.16}
        band = {"type": "rect", "x0": x0, "x1": x1, "layer": "below", "line": {"width": 0}}
        shapes.append(band | fill | _FULL_HEIGHT)
        text = (rows[0].tile or "") if rows[0].status == "ok" else rows[0].status
        if (right - left) / (edges[-1] - edges[0]) > _LABELLED_WIDTH:
            place = {"x": (left + right) / 2, "y": 1, "yref": "paper", "yanchor": "bottom"}
            labels.append(
                place | {"text": text, "showarrow": False, "font": {"size": 10}, "textangle": -25}
            )
    return shapes, labels


def _hover(row: Row) -> str:
    lines = [f"<b>{row.problem}</b>"]
    if not row.latency_us:
        return "<br>".join(
            lines + [escape(line, False) for line in wrap(row.failure or "no kernel", 70)]
        )
    return "<br>".join(
        [
            *lines,
            f"ported: {row.pipeline} {row.tile}, {row.intrinsic or 'no MFMA'}",
            f"estimated: {duration(row.latency_us)}, bound by {row.bound}",
            f"{row.lds_bytes or 0:,} B of LDS, {counted(row.waves_per_simd or 0, 'wave')} a SIMD"
            f" (limiter: {row.limiter})",
        ]
    )


def _traces(points: Sequence[Point], joined: bool) -> Iterator[dict[str, Any]]:
    def series(chosen: Sequence[Point], column: str, **settings: Any) -> dict[str, Any]:
        xs, ys = [x for x, _ in chosen], [getattr(row, column) for _, row in chosen]
        return {"type": "scatter", "x": xs, "y": ys, **settings}

    if joined:
        line = {"color": GREY, "width": 1}
        quiet = {"mode": "lines", "hoverinfo": "skip", "showlegend": False}
        yield series(points, "latency_us", line=line, **quiet)
        yield series(points, "waves_per_simd", yaxis="y2", line=line | {"shape": "hvh"}, **quiet)
        yield series(
            points,
            "filled_waves_per_simd",
            yaxis="y2",
            mode="lines",
            name="waves that the grid fills",
            line={"color": GREY, "width": 1.5, "dash": "dash"},
            hoverinfo="skip",
        )

    by_kind: dict[str, list[Point]] = {}
    for point in points:
        by_kind.setdefault(kind_of(point[1]), []).append(point)
    for kind, chosen in by_kind.items():
        marker = {"color": colour_of(kind), "size": 7 if len(points) < 100 else 5}
        shared = {"mode": "markers", "name": kind, "legendgroup": kind, "hoverinfo": "text"}
        shared_text = {"text": [_hover(row) for _, row in chosen], **shared}
        if kind == FAILS:
            crosses = {"y": [0.5] * len(chosen), "marker": marker | {"symbol": "x", "size": 8}}
            yield series(chosen, "waves_per_simd", yaxis="y2", **shared_text) | crosses
            continue
        yield series(chosen, "latency_us", marker=marker, **shared_text)
        yield series(
            chosen, "waves_per_simd", yaxis="y2", marker=marker, showlegend=False, **shared_text
        )
