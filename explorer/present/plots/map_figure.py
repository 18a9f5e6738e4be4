"""One property of the choice or the estimate over two sizes."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import replace
from itertools import batched, product
from operator import itemgetter
from typing import Any

from iree_explorer.ir.errors import InputError, unknown
from iree_explorer.ir.program import Problem
from iree_explorer.model.latency import TERM_NAMES
from iree_explorer.predict.cliffs import deciding_step
from iree_explorer.predict.roofline import place_of
from iree_explorer.predict.rows import FAILS, kind_of
from iree_explorer.present.markup.palette import GREY, colour_of, nth_colour
from iree_explorer.present.plots.figure import Figure, Shape, Trace
from iree_explorer.present.plots.style import axis, frame, hover, legend_entry, plain, title_of
from iree_explorer.studies.results import Results
from iree_explorer.studies.series import Series
from iree_explorer.support.bulk import in_bulk
from iree_explorer.targets.hardware import WAVES_PER_SIMD

MOST_CELLS = 100_000
_MOST_CLASSES = 20
_LIMITERS = ("LDS", "registers", "workgroup size")


def _rules(series: Series) -> Iterator[str]:
    steps = map(deciding_step, series.outcomes(series.table, record=True))
    return (step.rule.id if step else "none" for step in steps)


def _efficiencies(series: Series) -> Iterator[float]:
    places = map(place_of, series.outcomes(series.table))
    return (round(100 * place.efficiency, 1) if place else 0 for place in places)


# Each gives a value for every row.
_CLASSES: Mapping[str, Callable[[Series], Iterable[str | None]]] = {
    "pipeline": lambda series: map(kind_of, series.table),
    "tile": lambda series: series.table["tile"],
    "rule": _rules,
    "limiter": lambda series: series.table["limiter"],
    "bound": lambda series: map(TERM_NAMES.get, series.table["bound"]),
}
_AMOUNTS: Mapping[str, tuple[str, int, Callable[[Series], Iterable[float | None]]]] = {
    "occupancy": ("estimated waves per SIMD", WAVES_PER_SIMD, lambda x: x.table["waves_per_simd"]),
    "efficiency": ("estimated % of the roofline", 100, _efficiencies),
}
COLOURINGS = (*_CLASSES, *_AMOUNTS)


def check_cells(cells: int) -> None:
    if cells > MOST_CELLS:
        raise InputError(f"A map has up to {MOST_CELLS:,} cells, not {cells:,}. Add a step.")


class Cells:
    """Problems on a grid of two sizes. Each value gets an equal share of its axis."""

    def __init__(self, series: Series) -> None:
        self._axes, self._sizes, self._rows = series.axes, series.sizes, series.table.rows
        point = itemgetter(*reversed(self._sizes))
        index = {point(row.op.sizes): i for i, row in enumerate(self._rows)}
        self._down, self._across = (sorted(set(values)) for values in zip(*index))
        check_cells(len(self._across) * len(self._down))
        self._places = list(map(index.get, product(self._down, self._across)))  # row by row

    def _placed(self, values: Sequence[Any]) -> list[Any]:
        """From one value for each problem, one for each cell."""
        return [None if i is None else values[i] for i in self._places]

    def heatmap(self, values: Sequence[Any], **settings: Any) -> Trace:
        gap = int(max(len(self._across), len(self._down)) <= 48)
        plain = {"type": "heatmap", "xgap": gap, "ygap": gap, "hoverongaps": False}
        grid = list(map(list, batched(self._placed(values), len(self._across), strict=True)))
        return plain | {"z": grid, "showscale": False, "hoverinfo": "skip", **settings}

    def classes(self, labels: Sequence[str], colours: Mapping[str, str]) -> list[Trace]:
        """A heatmap of labels and its legend. Those without a colour are lumped together."""
        colours = dict(colours) | ({"other": GREY} if set(labels) - colours.keys() else {})
        index = {label: i for i, label in enumerate(colours)}
        steps = [[(i + j) / len(index), x] for i, x in enumerate(colours.values()) for j in (0, 1)]
        values = [index.get(label, len(index) - 1) for label in labels]
        scale = {"colorscale": steps, "zmin": -0.5, "zmax": len(index) - 0.5}
        return [self.heatmap(values, **scale), *(legend_entry(*x) for x in colours.items())]

    def figure(self, data: list[Trace], text: Callable[[int], str], title: str) -> Figure:
        """The first trace gets the clicks, and the text of each problem, by its index."""
        data[0] |= {"hoverinfo": "none"}
        layout = frame(500, f"{self._axes} {self._across} {self._down}")
        for name, label, values in zip(("xaxis", "yaxis"), self._axes, (self._across, self._down)):
            powers = [i for i, x in enumerate(values) if x.bit_count() == 1]
            ticks = powers if 3 * len(powers) >= len(values) else list(range(len(values)))
            ticks = ticks[:: 1 + len(ticks) // (10 if name == "xaxis" else 18)]
            layout[name] = axis(label, showgrid=False, range=[-0.5, len(values) - 0.5])
            layout[name] |= {"tickvals": ticks, "ticktext": [f"{values[i]:,}" for i in ticks]}
        layout["margin"] |= {"l": 84, "b": 46}
        layout["legend"] = {"itemclick": False, "itemdoubleclick": False, "tracegroupgap": 0}
        subjects = {0: self._placed([row.op for row in self._rows])}

        def cell_text(cell: int) -> str:
            return "" if (index := self._places[cell]) is None else text(index)

        return Figure(data, layout, title, subjects, self._marks, {0: cell_text})

    def _marks(self, op: Problem) -> list[Shape]:
        across, up = (op.sizes[size] for size in self._sizes)
        if across not in self._across or up not in self._down:
            return []
        x, y = self._across.index(across), self._down.index(up)
        if (index := self._places[y * len(self._across) + x]) is None or self._rows[index].op != op:
            return []
        box = {"x0": x - 0.5, "x1": x + 0.5, "y0": y - 0.5, "y1": y + 0.5, "type": "rect"}
        rims = ({"color": "white", "width": 4}, {"color": "black", "width": 2})
        return [box | {"line": rim} for rim in rims]


@in_bulk()
def draw_map(results: Results, colour: str = "tile", index: int = 0) -> Figure:
    """Of one of the series."""
    if colour not in COLOURINGS:
        raise unknown("colour", colour, COLOURINGS)
    series = results.series[index]
    rows, cells = series.table.rows, Cells(series)
    labels: list[str] = []
    if colour in _CLASSES:
        classes = zip(rows, _CLASSES[colour](series))
        labels = [x or "none" if row.status == "ok" else FAILS for row, x in classes]
        data = cells.classes(labels, _colours(colour, labels))
    else:
        name, most, amounts = _AMOUNTS[colour]
        bar = {"title": {"text": name, "side": "right"}, "thickness": 12, "outlinewidth": 0}
        values = [x if row.latency_us else 0 for row, x in zip(rows, amounts(series))]
        scale = {"colorscale": "Viridis", "zmin": 0, "zmax": most, "showscale": True}
        data = [cells.heatmap(values, **scale, colorbar=bar | {"len": 0.85, "y": 0.42})]
        if any(failed := [1 if row.status != "ok" else None for row in rows]):
            data.append(cells.heatmap(failed, colorscale=[[x, colour_of(FAILS)] for x in (0, 1)]))
            data.append(legend_entry(FAILS, colour_of(FAILS)))
    marks = {size: f"{{{i}}}" for i, axis in enumerate(series.axes) for size in axis.split("=")}
    heading = f"<b>{plain(series.line(marks))}</b><br>"

    def text(index: int) -> str:
        rule = f"<br>rule: {labels[index]}" if colour == "rule" else ""
        sizes = rows[index].op.sizes
        return heading.format(*(sizes[x] for x in series.sizes)) + hover(rows[index]) + rule

    return cells.figure(data, text, title_of(replace(results, series=[series]), colour))


def _colours(colouring: str, labels: Sequence[str]) -> dict[str, str]:
    common = [label for label, _ in Counter(labels).most_common(_MOST_CLASSES)]
    if FAILS in labels and FAILS not in common:
        common.append(FAILS)
    order = _LIMITERS if colouring == "limiter" else common
    return {
        label: colour_of(label)
        if colouring == "pipeline" or label == FAILS or label not in order
        else nth_colour(order.index(label))
        for label in common
    }
