"""What is drawn for one series of a sweep."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from iree_explorer.predict.cliffs import steepest
from iree_explorer.present.markup.palette import nth_colour
from iree_explorer.present.plots.figure import Trace
from iree_explorer.present.plots.observed import observed_text
from iree_explorer.present.plots.size_axis import Point, SizeAxis
from iree_explorer.present.plots.style import (
    brief_hover,
    faded,
    hover,
    plain,
    wrapped,
)
from iree_explorer.studies.results import Results
from iree_explorer.studies.series import Series

_MOST_POINTS = 8000
_DOTTED_GAP = 0.012  # of the plot: closer points are just a line
_LABEL_GAP = 0.15
_MOST_FULL_HOVERS = 3
_DASHES = ("solid", "dash", "dot", "dashdot")
# Each panel's axis, column and height in pixels.
PANELS = (("y", "latency_us", 190), ("y2", "tflops", 90), ("y3", "waves_per_simd", 80))


def thinned(series: Series) -> list[Point]:
    """A long sweep keeps both sides of its cliffs, and each stretch's ends and extremes, which
    still show the depth of cliffs that are too many to keep."""
    points = series.points
    if len(points) <= _MOST_POINTS:
        return points
    stretch = 8 * len(points) // _MOST_POINTS
    cliffs = steepest([row for _, row in points], _MOST_POINTS // 2)
    kept = {index + side for _, index in cliffs for side in (0, 1)}
    for start in range(0, len(points), stretch):
        indices = range(start, min(start + stretch, len(points)))
        kept |= {indices[0], indices[-1]}
        for _, column, _ in PANELS:
            values = [(getattr(points[i][1], column) or 0, i) for i in indices]
            kept |= {min(values)[1], max(values)[1]}
    return [points[i] for i in sorted(kept)]


def _dotted(points: Sequence[Point], scale: SizeAxis) -> Iterator[int]:
    """The points that a line wouldn't show: far from the next, or with none to join."""
    runs = [None, *(row.latency_us for _, row in points), None]
    for i, (size, _) in enumerate(points):
        other = points[i + 1 if i + 1 < len(points) else i - 1][0]
        if not (runs[i] or runs[i + 2]) or abs(scale.share(size, other)) > _DOTTED_GAP:
            yield i


def lines(
    series: Series, points: Sequence[Point], scale: SizeAxis, lane: int, lanes: int
) -> Iterator[Trace]:
    sizes, colour = [size for size, _ in points], nth_colour(lane)
    quiet = {"showlegend": False, "hoverinfo": "skip", "legendgroup": series.label}
    dotted = list(_dotted(points, scale))
    for name, column, _ in PANELS:
        values = [getattr(row, column) for _, row in points]
        line = {"color": colour, "width": 1.8, "dash": _DASHES[lane % 4], "simplify": True}
        line["shape"] = "hvh" if column == "waves_per_simd" else "linear"
        named = {
            "legendrank": 1,
            "meta": {"curveOf": series.label},  # a click goes to the nearest curve
            "showlegend": name == "y" and lanes > 1,
            "name": plain(series.label),
        }
        yield (
            quiet | named | {"x": sizes, "y": values, "yaxis": name, "mode": "lines", "line": line}
        )
        if dotted and column != "waves_per_simd":
            dots = {"x": [sizes[i] for i in dotted], "y": [values[i] for i in dotted]}
            marker = {"mode": "markers", "marker": {"color": colour, "size": 4}}
            yield quiet | dots | marker | {"yaxis": name}


def hover_line(series: Series, points: Sequence[Point]) -> Trace:
    """An unseen line that has a point for every row, failures too, and takes hovers and clicks."""
    floor = min((row.latency_us for _, row in points if row.latency_us), default=1)
    return {
        "x": [size for size, _ in points],
        "y": [row.latency_us or floor for _, row in points],
        "showlegend": False,
        "legendgroup": series.label,
        "mode": "none",
        "hoverinfo": "none",
    }


def hover_text(results: Results, series: Series, points: Sequence[Point]) -> Callable[[int], str]:
    """Of a point, by its index."""
    about = brief_hover if len(results.series) > _MOST_FULL_HOVERS else hover
    remarks = defaultdict[int, str](str)
    for seen in results.seen(series):
        remarks[seen.op.sizes[series.sizes[0]]] += f"<br>{observed_text(seen)}"
    causes = {x.after.op: x.cause for x in series.cliffs if x.after.latency_us}
    line = series.line(dict.fromkeys(series.axes[0].split("="), "\0"))
    heading = plain(f"{line} on {series.table.target}")

    def text(index: int) -> str:
        size, row = points[index]
        cliff = f"<br><b>cliff:</b> {wrapped(causes[row.op])}" if row.op in causes else ""
        return f"<b>{heading.replace('\0', str(size))}</b><br>{about(row)}{remarks[size]}{cliff}"

    return text


def band(series: Series, lane: int) -> Iterator[Trace]:
    """A polygon for each run of validated estimates."""
    stride = 1 + len(series.points) // _MOST_POINTS
    sizes: list[int | None] = []
    times: list[float | None] = []
    for band, run in groupby(zip(series.bands[::stride], series.points[::stride]), itemgetter(0)):
        if band:
            xs, ys = zip(*((size, row.latency_us or 0) for _, (size, row) in run))
            sizes += [*xs, *xs[::-1], None]
            times += [
                *(round(y * band.high, 2) for y in ys),
                *(round(y * band.low, 2) for y in ys[::-1]),
                None,
            ]
    if sizes:
        fill = {"fill": "toself", "fillcolor": faded(nth_colour(lane), 0.2), "mode": "none"}
        named = {"name": "80% error band", "showlegend": lane == 0, "legendgroup": "band"}
        yield {"x": sizes, "y": times, "hoverinfo": "skip"} | fill | named


def _close(scale: SizeAxis, size: int, other: int) -> bool:
    return abs(scale.share(size, other)) <= _LABEL_GAP


def cliff_marks(series: Series, scale: SizeAxis, lane: int, labelled: bool) -> Iterator[Trace]:
    """At the top of each cliff. The steepest are named, where there is room."""
    sizes: list[int] = []
    names: list[str] = []
    times: list[float] = []
    for cliff in series.cliffs:
        if cliff.before.latency_us and cliff.after.latency_us:
            top = max(cliff[:2], key=lambda row: row.latency_us or 0)
            size, time = top.op.sizes[series.sizes[0]], top.latency_us or 1
            near = (
                us for x, us, name in zip(sizes, times, names) if name and _close(scale, x, size)
            )
            free = labelled and all(not 0.8 < us / time < 1.25 for us in near)
            names.append(cliff.rule if free else "")
            sizes.append(size)
            times.append(time)
    if sizes:
        yield {
            "x": sizes,
            "y": times,
            "text": names,
            "name": "cliff",
            "showlegend": lane == 0,
            "mode": "markers+text",
            "textposition": [
                "middle right" if _close(scale, scale.low, x) else "middle left" for x in sizes
            ],
            "textfont": {"size": 11},
            "marker": {"symbol": "triangle-up", "size": 9, "color": nth_colour(lane)},
            "hoverinfo": "skip",
            "legendgroup": series.label if lane else "cliff",
            "meta": {"cliffsOf": series.label},  # a click near one snaps to it
        }
