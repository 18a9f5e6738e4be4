"""Compiled and measured points, over a sweep's estimates."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from iree_explorer.present.markup.palette import SOURCES, nth_colour
from iree_explorer.present.plots.figure import Trace
from iree_explorer.present.plots.style import plain
from iree_explorer.studies.results import Observation, Results
from iree_explorer.support.words import duration

Placed = tuple[int, Observation]


def other_devices(results: Results) -> list[str]:
    """Those whose times must not share an axis with the target's."""
    seen = (x for series in results.series for x in results.seen(series))
    return list(dict.fromkeys(x.device for x in seen if not x.on_target))


def observed_traces(results: Results, panels: Mapping[str, str]) -> Iterator[Trace]:
    """`panels` has the axis for each of the other devices."""
    for lane, series in enumerate(results.series if results.observed else ()):
        sizes = {row.op: size for size, row in series.points}
        groups: dict[tuple[str, str, bool], list[Placed]] = {}
        for seen in results.seen(series):
            key = seen.source, seen.device, seen.on_target
            groups.setdefault(key, []).append((sizes[seen.op], seen))
        for (source, device, on_target), points in groups.items():
            alone = len(results.series) == 1
            name = f"measured on {device}" if device else source
            symbol = "diamond" if source == "measured" else "circle-open"
            colour = SOURCES[source] if alone else nth_colour(lane)
            style = {
                "name": plain(name if alone else f"{series.label}, {name}"),
                "legendgroup": f"{lane} {name}",
                "mode": "markers",
                "marker": {"symbol": symbol, "size": 8, "color": colour, "line": {"width": 1.5}},
                "hoverinfo": "skip",
            }
            yield from _traces(points, style, "y" if on_target else panels[device])


def _traces(points: Sequence[Placed], style: dict[str, Any], panel: str) -> Iterator[Trace]:
    timed = [(size, x.latency_us, x) for size, x in points if x.latency_us]
    if timed:
        spreads = [x.spread_us or (us, us) for _, us, x in timed]
        bars = {
            "array": [high - us for (_, us, _), (_, high) in zip(timed, spreads)],
            "arrayminus": [us - low for (_, us, _), (low, _) in zip(timed, spreads)],
            "thickness": 1,
            "width": 0,
        }
        at = {"x": [size for size, _, _ in timed]}
        yield style | at | {"y": [us for _, us, _ in timed], "error_y": bars, "yaxis": panel}
        if panel == "y":
            rates = [x.op.flops / us / 1e6 for _, us, x in timed]
            yield style | at | {"y": rates, "yaxis": "y2", "showlegend": False}
    if counted := [(size, x.waves_per_simd) for size, x in points if x.waves_per_simd]:
        sizes, waves = map(list, zip(*counted))
        yield style | {"x": sizes, "y": waves, "yaxis": "y3", "showlegend": not timed}


def observed_text(seen: Observation) -> str:
    time = f" {duration(seen.latency_us)}" if seen.latency_us else ""
    if seen.source == "measured":
        return plain(f"measured on {seen.device}:{time}")
    return f"compiled: {seen.waves_per_simd} waves per SIMD{time and ', refined estimate'}{time}"
