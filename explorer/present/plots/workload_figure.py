"""Where a workload's time goes."""

from heapq import nlargest

from iree_explorer.predict.rows import Row, kind_of
from iree_explorer.present.markup.palette import colour_of, nth_colour
from iree_explorer.present.plots.figure import Figure, room_for_legend
from iree_explorer.present.plots.style import (
    axis,
    frame,
    plain,
    problem_hover,
    title_of,
)
from iree_explorer.studies.results import Results
from iree_explorer.support.words import duration

_MOST_BARS = 10
_LONGEST_LABEL = 40


def draw_workload(results: Results) -> Figure:
    """The problems that take longest in the first series."""
    first, alone = results.tables[0].rows, len(results.series) == 1
    shown = nlargest(_MOST_BARS, range(len(first)), lambda index: first[index].total_us)
    groups: dict[tuple[str, str], list[tuple[int, Row]]] = {}
    for number, series in enumerate(results.series):
        for place, row in enumerate(series.table.rows[index] for index in shown):
            style = kind_of(row), colour_of(kind_of(row))
            style = style if alone else (series.label, nth_colour(number))
            groups.setdefault(style, []).append((place, row))
    data = [
        {
            "type": "bar",
            "orientation": "h",
            "name": plain(name),
            "marker": {"color": colour},
            "width": 0.7 if alone else None,  # else plotly goes by the gaps in this trace alone
            "y": [place for place, _ in bars],
            "x": [row.total_us / 1e3 for _, row in bars],
            "text": [duration(row.total_us) if row.latency_us else row.status for _, row in bars],
            "textposition": "outside",
            "cliponaxis": False,
            "constraintext": "none",
            "textfont": {"size": 11},
            "hovertext": [problem_hover(row) for _, row in bars],
            "hoverinfo": "text",
        }
        for (name, colour), bars in groups.items()
    ]
    labels = [first[index].tag or first[index].problem for index in shown]
    labels = [x if len(x) <= _LONGEST_LABEL else f"{x[: _LONGEST_LABEL - 1]}…" for x in labels]
    layout = frame(82 + len(shown) * (7 + 12 * len(results.series)), results.title)
    layout["margin"] |= {"l": 16 + 6.4 * max(map(len, labels)), "r": 60}
    layout |= room_for_legend(layout, data)
    layout |= {"barmode": "overlay" if alone else "group", "bargap": 0.3}
    layout["xaxis"] = axis("estimated ms, repeats counted", rangemode="tozero")
    layout["yaxis"] = axis("", showgrid=False, range=[len(shown) - 0.5, -0.5])
    layout["yaxis"] |= {"tickvals": list(range(len(shown))), "ticktext": list(map(plain, labels))}
    subjects = {index: [row.op for _, row in bars] for index, bars in enumerate(groups.values())}
    setups = {index: series.setup for index, series in enumerate(results.series) if not alone}
    least_width = round(layout["margin"]["l"]) + 220
    return Figure(data, layout, title_of(results), subjects, setups=setups, least_width=least_width)
