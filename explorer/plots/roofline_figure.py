"""Estimated rate against arithmetic intensity, under the GPU's roofs."""

from collections.abc import Iterator, Sequence
from math import log10

from iree_explorer.display.blocks import significant
from iree_explorer.display.palette import GREY, colour_of, kind_of, nth_colour
from iree_explorer.ir.op import Op
from iree_explorer.plots.figure import Figure, Trace
from iree_explorer.plots.style import axis, frame, plain, problem_hover, title_of
from iree_explorer.sweeps.results import Results
from iree_explorer.sweeps.roofline import Roof, intensity, roof_for
from iree_explorer.sweeps.rows import Row

_MOST_POINTS = 600  # of a series


def roofline_figure(results: Results, mark: Row | None = None) -> Figure:
    """`mark` is a row of the first target, to be ringed."""
    groups: dict[tuple[str, str], list[Row]] = {}
    roofs: dict[Roof, None] = {}
    for index, series in enumerate(results.series):
        rows = [row for row in series.table if row.tflops]
        for row in rows[:: 1 + len(rows) // _MOST_POINTS]:
            style = kind_of(row), colour_of(kind_of(row))
            if len(results.series) > 1:
                style = series.label, nth_colour(index)
            groups.setdefault(style, []).append(row)
            roofs[roof_for(row.op, series.table.target)] = None
    data = [
        _points(rows, name, {"color": colour, "size": 9 if len(rows) < 40 else 5})
        for (name, colour), rows in groups.items()
    ]
    subjects: dict[int, list[Op]] = {
        index: [row.op for row in rows] for index, rows in enumerate(groups.values())
    }
    if mark and mark.tflops:
        roofs[roof_for(mark.op, results.tables[0].target)] = None
        ring = {"symbol": "circle-open", "size": 16, "color": GREY, "line": {"width": 2.5}}
        data.append(_points([mark], "this problem", ring))
    xs = [x for trace in data for x in trace["x"]] + [roof.tflops / roof.tbps for roof in roofs]
    span = min(xs, default=1) / 2, max(xs, default=1) * 5
    data += _roofs(list(roofs), span)
    layout = frame(380, results.title)
    layout["margin"]["b"] = 76
    scale = {"type": "log", "dtick": 1}
    layout["xaxis"] = axis("operations a byte", range=list(map(log10, span)), **scale)
    layout["yaxis"] = axis("estimated TFLOP/s", **scale)
    return Figure(data, layout, f"Roofline: {title_of(results)}", subjects)


def _points(rows: Sequence[Row], name: str, marker: dict[str, object]) -> Trace:
    return {
        "x": [intensity(row.op) for row in rows],
        "y": [row.tflops for row in rows],
        "text": [problem_hover(row) for row in rows],
        "hoverinfo": "text",
        "name": plain(name),
        "mode": "markers",
        "marker": marker,
    }


def _roofs(roofs: Sequence[Roof], span: tuple[float, float]) -> Iterator[Trace]:
    """Neighbouring roofs are labelled on opposite sides."""
    for index, roof in enumerate(sorted(roofs, key=lambda roof: -roof.tflops)):
        xs = [span[0], roof.tflops / roof.tbps, span[1]]
        label = f"{roof.name}: {significant(roof.tflops)} TFLOP/s, {roof.tbps:g} TB/s "
        yield {
            "x": xs,
            "y": [roof.at(x) for x in xs],
            "text": ["", "", label],
            "textposition": "bottom left" if index % 2 else "top left",
            "textfont": {"size": 11},
            "mode": "lines+text",
            "line": {"color": GREY, "width": 1.5},
            "hoverinfo": "skip",
            "showlegend": False,
        }
