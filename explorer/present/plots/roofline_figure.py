"""Estimated rate against arithmetic intensity, under the GPU's roofs."""

from collections.abc import Iterator, Sequence
from math import log10

from iree_explorer.predict.outcome import Outcome
from iree_explorer.predict.roofline import Place, Roof, place_of
from iree_explorer.predict.rows import Row, kind_of, row_of
from iree_explorer.present.markup.palette import GREY, colour_of, nth_colour
from iree_explorer.present.plots.figure import Figure, Trace, room_for_legend
from iree_explorer.present.plots.style import (
    CLEAR,
    axis,
    frame,
    plain,
    problem_hover,
    title_of,
)
from iree_explorer.studies.results import Results
from iree_explorer.support.words import significant

_MOST_POINTS, _MOST_KERNELS = 600, 3000  # of a series; a model's call has many kernels

Placed = tuple[Row, Place]


def draw_roofline(results: Results, mark: Outcome | None = None) -> Figure:
    """`mark` is ringed."""
    groups: dict[tuple[str, str], list[Placed]] = {}
    for index, series in enumerate(results.series):
        rows = series.table.rows
        kernels = sum(row.kernels or 0 for row in rows)
        rows = rows[:: 1 + max(len(rows) // _MOST_POINTS, kernels // _MOST_KERNELS)]
        for row, outcome in zip(rows, series.outcomes(rows)):
            if place := place_of(outcome):
                style = kind_of(row), colour_of(kind_of(row))
                style = style if len(results.series) == 1 else (series.label, nth_colour(index))
                groups.setdefault(style, []).append((row, place))
    data = [
        _points(points, name, {"color": colour, "size": 9 if len(points) < 40 else 5})
        for (name, colour), points in groups.items()
    ]
    subjects = {index: [row.op for row, _ in x] for index, x in enumerate(groups.values())}
    by_label = {series.label: series.setup for series in results.series}
    setups = {i: by_label[name] for i, (name, _) in enumerate(groups) if name in by_label}
    roofs = {place.roof for points in groups.values() for _, place in points}
    if mark and (place := place_of(mark)):
        roofs.add(place.roof)
        ring = {"symbol": "circle-open", "size": 16, "color": GREY, "line": {"width": 2.5}}
        data.append(_points([(row_of(mark), place)], "this problem", ring))
    xs = [x for trace in data for x in trace["x"]] + [roof.tflops / roof.tbps for roof in roofs]
    span = min(xs, default=1) / 2, max(xs, default=1) * 5
    data += _roofs(list(roofs), span)
    layout = frame(360, results.title)
    layout |= room_for_legend(layout, data)
    scale = {"type": "log", "dtick": 1}
    layout["xaxis"] = axis("operations per byte", range=list(map(log10, span)), **scale)
    layout["yaxis"] = axis("estimated TFLOP/s", **scale)
    return Figure(data, layout, title_of(results, "roofline"), subjects, setups=setups)


def _points(points: Sequence[Placed], name: str, marker: dict[str, object]) -> Trace:
    return {
        "x": [place.intensity for _, place in points],
        "y": [place.tflops for _, place in points],
        "text": [f"{problem_hover(row)}<br>{x.efficiency:.0%} of its roof" for row, x in points],
        "hoverinfo": "text",
        "name": plain(name),
        "mode": "markers",
        "marker": marker,
    }


def _roofs(roofs: Sequence[Roof], span: tuple[float, float]) -> Iterator[Trace]:
    """Neighbouring roofs are labelled on opposite sides."""
    for index, roof in enumerate(sorted(roofs, key=lambda roof: (-roof.tflops, roof.name))):
        xs = [span[0], roof.tflops / roof.tbps, span[1]]
        label = f"{roof.name}: {significant(roof.tflops)} TFLOP/s, {roof.tbps:g} TB/s "
        yield {
            "x": xs,
            "y": [roof.at(x) for x in xs],
            "text": ["", "", label],
            "textposition": "bottom left" if index % 2 else "top left",
            "textfont": {"size": 11},
            "mode": "lines+markers+text",
            "line": {"color": GREY, "width": 1.5},
            "marker": {"size": 4, "color": CLEAR},  # only keeps the text off the line
            "hoverinfo": "skip",
            "showlegend": False,
        }
