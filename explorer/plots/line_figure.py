"""Latency, rate and occupancy over one size, with regimes, cliffs and what was observed."""

from collections.abc import Iterator, Sequence
from typing import Any

from iree_explorer.display.palette import GREY, nth_colour
from iree_explorer.plots import size_axis
from iree_explorer.plots.figure import Figure, Trace
from iree_explorer.plots.observed import observed_text, observed_traces, other_devices
from iree_explorer.plots.size_axis import Point, SizeAxis
from iree_explorer.plots.style import (
    amount_scale,
    axis,
    brief_hover,
    frame,
    hover,
    plain,
    title_of,
    wrapped,
)
from iree_explorer.sweeps.cliffs import steepest
from iree_explorer.sweeps.results import Results
from iree_explorer.sweeps.series import Series
from iree_explorer.targets.hardware import WAVES_PER_SIMD

_MOST_POINTS = 8000
_DOTTED_GAP = 0.012  # of the plot: closer points are just a line
_LABEL_GAP = 0.15
_MOST_FULL_HOVERS = 3
_DASHES = ("solid", "dash", "dot", "dashdot")
# Each panel's axis, column and height in pixels.
_PANELS = (("y", "latency_us", 190), ("y2", "tflops", 90), ("y3", "waves_per_simd", 80))
_LANE, _GAP = 20, 14


def line_figure(results: Results, mark: int | None = None) -> Figure:
    """`mark` draws a line at that size."""
    everything = [point for series in results.series for point in series.points]
    scale = SizeAxis(results.axes[0], [size for size, _ in everything])
    alone, devices = len(results.series) == 1, other_devices(results)
    heights = {"y4": _LANE * len(results.series)} | {name: height for name, _, height in _PANELS}
    heights |= {f"y{5 + i}": 110 for i in range(len(devices))}
    domains, total = _domains(heights)

    data: list[Trace] = []
    shapes: list[dict[str, Any]] = []
    subjects, kinds = {}, set[str]()
    for lane, series in enumerate(results.series):
        points = _thinned(series)
        subjects[len(data)] = [row.op for _, row in points]
        data.append(_hover_line(results, series, points))
        data += _lines(series, points, scale, lane, len(results.series))
        data += _cliff_marks(series, scale, lane, labelled=alone)
        bands = size_axis.bands_of(points, scale)
        data += [x | {"yaxis": "y4"} for x in size_axis.strip(bands, scale, lane, kinds)]
        if alone:
            shapes += size_axis.shading(bands, domains["y4"][0])
    data += observed_traces(results, {x: f"y{5 + i}" for i, x in enumerate(devices)})
    if mark is not None and scale.low <= mark <= scale.high:
        line = {"line": {"color": GREY, "width": 1.5, "dash": "dot"}, "x0": mark, "x1": mark}
        shapes.append({"type": "line", "yref": "paper", "y0": 0, "y1": domains["y4"][0]} | line)

    times = [row.latency_us for _, row in everything if row.latency_us]
    gpus = {series.predict.gpu.name for series in results.series}
    where = f" on {gpus.pop()}" if len(gpus) == 1 else ""
    lanes = [plain(series.label[:24]) for series in results.series]
    axes = {
        "y": axis(f"estimated µs{where}", **amount_scale(times)),
        "y2": axis("TFLOP/s", rangemode="tozero", nticks=4),
        "y3": axis("waves/SIMD", range=[0, WAVES_PER_SIMD + 0.8], dtick=4),
        "y4": axis("", range=[len(lanes) - 0.5, -0.5], showline=False, showgrid=False)
        | {"tickvals": list(range(len(lanes))), "ticktext": lanes, "fixedrange": True},
    }
    for i, device in enumerate(devices):
        measured = [x.latency_us for x in results.observed if x.device == device and x.latency_us]
        axes[f"y{5 + i}"] = axis(
            f"µs measured on<br>{plain(device[:18])}", **amount_scale(measured)
        )
    layout = frame(total + 112, f"{scale.name} {scale.low} {scale.high} {results.title}")
    layout["margin"] |= {"l": max(72 if devices else 62, 6.5 * max(map(len, lanes)) + 14), "b": 84}
    layout |= {f"yaxis{name[1:]}": x | {"domain": domains[name]} for name, x in axes.items()}
    layout |= {"xaxis": scale.layout(anchor=list(heights)[-1]), "shapes": shapes}
    layout |= {"hovermode": "x", "hoversubplots": "axis", "hoverdistance": -1}
    layout |= {"barmode": "overlay", "uniformtext": {"mode": "hide", "minsize": 10}}
    return Figure(data, layout, title_of(results), subjects)


def _domains(heights: dict[str, int]) -> tuple[dict[str, list[float]], int]:
    """Panels from the top down, and their height together."""
    top = total = sum(heights.values()) + _GAP * (len(heights) - 2)
    domains = {}
    for index, (name, height) in enumerate(heights.items()):
        domains[name] = [(top - height) / total, top / total]
        top -= height + _GAP * (index > 0)
    return domains, total


def _thinned(series: Series) -> list[Point]:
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
        for _, column, _ in _PANELS:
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


def _lines(
    series: Series, points: Sequence[Point], scale: SizeAxis, lane: int, lanes: int
) -> Iterator[Trace]:
    sizes, colour = [size for size, _ in points], nth_colour(lane)
    quiet = {"showlegend": False, "hoverinfo": "skip", "legendgroup": series.label}
    dotted = list(_dotted(points, scale))
    for name, column, _ in _PANELS:
        values = [getattr(row, column) for _, row in points]
        line = {"color": colour, "width": 1.8, "dash": _DASHES[lane % 4], "simplify": True}
        line["shape"] = "hvh" if column == "waves_per_simd" else "linear"
        named = {"showlegend": name == "y" and lanes > 1, "name": plain(series.label)}
        yield (
            quiet | named | {"x": sizes, "y": values, "yaxis": name, "mode": "lines", "line": line}
        )
        if dotted and column != "waves_per_simd":
            dots = {"x": [sizes[i] for i in dotted], "y": [values[i] for i in dotted]}
            marker = {"mode": "markers", "marker": {"color": colour, "size": 4}}
            yield quiet | dots | marker | {"yaxis": name}


def _hover_line(results: Results, series: Series, points: Sequence[Point]) -> Trace:
    """An unseen line that has a point for every row, failures too, and carries their text."""
    texts = [hover(row) for _, row in points]
    if len(results.series) > _MOST_FULL_HOVERS:
        texts = [brief_hover(row) for _, row in points]
    places, name = {size: i for i, (size, _) in enumerate(points)}, series.sizes[0]
    remarks = [(x.op, observed_text(x)) for x in results.seen(series)]
    cliffs = (x for x in series.cliffs if x.after.latency_us)
    remarks += [(x.after.op, f"<b>cliff:</b> {wrapped(x.cause)}") for x in cliffs]
    for op, remark in remarks:
        if op.sizes[name] in places:
            texts[places[op.sizes[name]]] += f"<br>{remark}"
    line = points[0][1].op.line_with(dict.fromkeys(series.axes[0].split("="), "\0"))
    heading = plain(f"{line} on {series.table.target}").replace("\0", "%{x:d}")
    floor = min((row.latency_us for _, row in points if row.latency_us), default=1)
    return {
        "x": list(places),
        "showlegend": False,
        "legendgroup": series.label,
        "y": [row.latency_us or floor for _, row in points],
        "text": texts,
        "mode": "none",
        "hoverinfo": "text",
        "hovertemplate": f"<b>{heading}</b><br>%{{text}}<extra></extra>",
    }


def _close(scale: SizeAxis, size: int, other: int) -> bool:
    return abs(scale.share(size, other)) <= _LABEL_GAP


def _cliff_marks(series: Series, scale: SizeAxis, lane: int, labelled: bool) -> Iterator[Trace]:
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
        }
