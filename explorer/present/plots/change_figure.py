"""A diff's map, and a search's tiles."""

from collections.abc import Sequence
from textwrap import shorten
from typing import Any

from iree_explorer.compare.change_map import ChangeMap
from iree_explorer.compare.pairs import KINDS
from iree_explorer.ir.errors import InputError
from iree_explorer.present.markup.palette import GREY
from iree_explorer.present.plots.figure import Figure
from iree_explorer.present.plots.style import axis, frame, log_scale, plain
from iree_explorer.support.words import duration
from iree_explorer.targets.hardware import WAVES_PER_SIMD
from iree_explorer.tuning.results import Candidate, Search

_RED, _ORANGE, _BLUE, _GREEN = "#d55e00", "#e69f00", "#1f7fc2", "#009e73"
_WORSE = ("#661100", _RED, "#aa4499", "#cc79a7", _ORANGE)
_KIND_COLOURS = (*_WORSE, "#6f63d2", "#56b4e9", _GREEN, "rgba(138,143,152,0.2)")
_MOST_TILES = 2000
_WORST_SHOWN = 8  # times the estimate of IREE's pick


def map_figure(maps: Sequence[ChangeMap], title: str) -> Figure:
    """A heatmap for each kind of change, so that the kinds make a legend."""
    if not maps:
        raise InputError("The diff is empty: there is nothing to plot.")
    data: list[dict[str, Any]] = []
    layout = frame(100 + sum(90 + 16 * len(x.ys) for x in maps), title) | {
        "grid": {"rows": len(maps), "columns": 1, "pattern": "coupled", "ygap": 0.15},
        "xaxis": axis(maps[0].x, type="category", showgrid=False, nticks=16),
    }
    for number, found in enumerate(maps, 1):
        suffix = str(number) if number > 1 else ""
        label = "<br>".join([", ".join(found.targets), found.y])
        layout[f"yaxis{suffix}"] = axis(label, automargin=True, type="category", showgrid=False)
        for kind, colour in zip(KINDS, _KIND_COLOURS):
            if any(kind in row for row in found.cells):
                where = f"{found.x}=%{{x}}" + (f" {found.y}=%{{y}}" if found.y else "")
                data.append(
                    {
                        "type": "heatmap",
                        "x": found.xs,
                        "y": [y or " " for y in found.ys],
                        "z": [[1 if x == kind else None for x in row] for row in found.cells],
                        "yaxis": f"y{suffix}",
                        "name": kind,
                        "legendgroup": kind,
                        "showlegend": all(x["name"] != kind for x in data),
                        "showscale": False,
                        "colorscale": [[0, colour], [1, colour]],
                        "hoverongaps": False,
                        "hovertemplate": f"{where}: {kind}<extra></extra>",
                        "xgap": 1,
                        "ygap": 1,
                    }
                )
    return Figure(data, layout, plain(shorten(f"What changes: {title}", 100, placeholder="…")))


def tiles_figure(search: Search, gpu: str) -> Figure:
    """Each point's `customdata` is its tile."""
    ceiling = _WORST_SHOWN * (search.default.latency_us or search.best.latency_us or 0)
    others = [x for x in search.candidates[1:] if (x.latency_us or 0) <= ceiling][:_MOST_TILES]
    spilled = [x for x in others if (x.kernel.spills if x.kernel else x.likely_spills)]
    series = (
        ("legal tiles", [x for x in others if not x.likely_spills], GREY, "circle", 5),
        ("spills", spilled, _RED, "x-thin-open", 6),
        ("compiled", [x for x in others if x.sound], _BLUE, "circle", 9),
        ("IREE's pick", [search.default], _ORANGE, "diamond", 13),
        (search.label(search.best), [search.best], _GREEN, "circle-open", 18),
    )
    data = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": [x.waves_per_simd for x in points],
            "y": [x.latency_us for x in points],
            "text": list(map(_hover, points)),
            "customdata": [str(x.tile or "") for x in points],
            "hoverinfo": "text",
            "marker": {"color": colour, "symbol": symbol, "size": size}
            | ({"opacity": 0.45} if size < 9 else {"line": {"width": 2 * ("open" in symbol)}}),
        }
        for name, points, colour, symbol, size in series
        if points
    ]
    layout = frame(440, f"{search.op} {gpu}") | {
        "xaxis": axis("estimated waves per SIMD", range=[0.5, WAVES_PER_SIMD + 0.5], dtick=1),
        "yaxis": axis(f"estimated µs on {gpu}", **log_scale([x.latency_us or 1 for x in others])),
    }
    return Figure(data, layout, plain(f"Tiles for {search.op}"))


def _hover(x: Candidate) -> str:
    lines = [f"<b>{x.tile or 'no MFMA'}</b>"]
    if x.latency_us:
        lines.append(f"estimated: {duration(x.latency_us)}, {x.vgprs} VGPRs, {x.lds_bytes:,} B")
    if x.kernel:
        lines.append(f"compiled: {x.kernel.vgprs} VGPRs, {x.kernel.spills} spilled")
    if x.measured_us:
        lines.append(f"measured: {duration(x.measured_us)}")
    return "<br>".join(lines)
