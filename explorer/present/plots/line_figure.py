"""Latency, rate and occupancy over one size, with regimes, cliffs and what was observed."""

from typing import Any

from iree_explorer.ir.program import Problem
from iree_explorer.present.markup.palette import GREY
from iree_explorer.present.plots import line_traces, size_axis
from iree_explorer.present.plots.figure import Figure, Shape, Trace, room_for_legend
from iree_explorer.present.plots.observed import observed_traces, other_devices
from iree_explorer.present.plots.size_axis import SizeAxis
from iree_explorer.present.plots.style import (
    amount_scale,
    axis,
    frame,
    plain,
    title_of,
)
from iree_explorer.studies.results import Results
from iree_explorer.targets.hardware import WAVES_PER_SIMD

_MOST_BANDED = 2  # series; more would be a fog
_LANE, _TALL_LANE, _GAP = 20, 70, 14  # pixels


def draw_sweep(results: Results) -> Figure:
    everything = [point for series in results.series for point in series.points]
    scale = SizeAxis(results.axes[0], [size for size, _ in everything])
    alone, devices = len(results.series) == 1, other_devices(results)
    heights = {"y4": _LANE * len(results.series)} | {
        name: height for name, _, height in line_traces.PANELS
    }
    heights |= {f"y{5 + i}": 110 for i in range(len(devices))}
    domains, total = _domains(heights)

    data: list[Trace] = []
    subjects, setups, hovers, kinds = {}, {}, {}, set[str]()
    for lane, series in enumerate(results.series):
        points = line_traces.thinned(series)
        subjects[len(data)], setups[len(data)] = [row.op for _, row in points], series.setup
        hovers[len(data)] = line_traces.hover_text(results, series, points)
        data.append(line_traces.hover_line(series, points))
        data += line_traces.lines(series, points, scale, lane, len(results.series))
        data += line_traces.band(series, lane) if len(results.series) <= _MOST_BANDED else ()
        data += line_traces.cliff_marks(series, scale, lane, labelled=alone)
        bands = size_axis.bands_of(points, scale)
        data += [x | {"yaxis": "y4"} for x in size_axis.strip(bands, scale, lane, kinds)]
        shaded = bands if alone else []
    data += observed_traces(results, {x: f"y{5 + i}" for i, x in enumerate(devices)})

    def marks(op: Problem) -> list[Shape]:
        size = op.sizes[results.series[0].sizes[0]]
        line: Shape = {"line": {"color": GREY, "width": 1.5, "dash": "dot"}, "x0": size, "x1": size}
        line |= {"type": "line", "yref": "paper", "y0": 0, "y1": domains["y4"][0]}
        return [line] if any(x == size and row.op == op for x, row in everything) else []

    times = [row.latency_us for _, row in everything if row.latency_us]
    gpus = {series.setup.gpu.name for series in results.series}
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
    layout = frame(total + 82, f"{scale.name} {scale.low} {scale.high} {results.title}")
    layout["margin"] |= {"l": max(72 if devices else 62, 6.5 * max(map(len, lanes)) + 14)}
    layout |= room_for_legend(layout, data)
    layout |= {"xaxis": scale.layout(anchor=list(heights)[-1])}
    layout |= {"hovermode": "x", "hoversubplots": "axis", "hoverdistance": -1}
    layout |= {"barmode": "overlay", "uniformtext": {"mode": "hide", "minsize": 10}}

    def panels(lane: int) -> dict[str, Any]:
        own, _ = _domains(heights | {"y4": lane * len(lanes)})
        placed = {f"yaxis{name[1:]}": x | {"domain": own[name]} for name, x in axes.items()}
        return placed | {"shapes": list(size_axis.shading(shaded, own["y4"][0]))}

    # A slide has no hover, so its lanes are tall enough for each regime's name to stand upright.
    slide = panels(_TALL_LANE) | {"height": layout["height"] + (_TALL_LANE - _LANE) * len(lanes)}
    layout |= panels(_LANE)
    return Figure(data, layout, title_of(results), subjects, marks, hovers, setups, slide)


def _domains(heights: dict[str, int]) -> tuple[dict[str, list[float]], int]:
    """Panels from the top down, and their height together."""
    top = total = sum(heights.values()) + _GAP * (len(heights) - 2) + _GAP // 2
    domains = {}
    for index, (name, height) in enumerate(heights.items()):
        domains[name] = [(top - height) / total, top / total]
        top -= height + (_GAP if index else _GAP // 2)
    return domains, total
