"""A matrix product's waves and lanes, and its operands' banks in LDS."""

from collections.abc import Callable, Sequence
from typing import Any

from iree_explorer.ir.arithmetic import power_of_two_above
from iree_explorer.ir.errors import InputError, unknown
from iree_explorer.model.banks import WORD, Access
from iree_explorer.model.lanes import Matrix, Product, fragment
from iree_explorer.model.layout import OperandTile, read_of, write_of
from iree_explorer.predict.layout import MATRICES, Layout
from iree_explorer.present.describe.layout import access_text
from iree_explorer.present.markup.palette import nth_colour
from iree_explorer.present.plots.figure import Figure, Trace
from iree_explorer.present.plots.style import axis, frame, plain, titled
from iree_explorer.targets.known import LANES

FIGURES = ("lanes", "banks")

type Cell = tuple[float | None, str, str]  # what colours it, its label, and its hover text

_SIDES = {"A": ("M", "K"), "B": ("K", "N"), "C": ("M", "N")}
_MOST_ROWS, _MOST_COLUMNS, _MOST_LABELS = 32, 128, 16
_GAP = 0.07  # of the figure's width, between panels
_CONFLICTS = [[0, "rgba(138,143,152,0.18)"], [0.25, "#009e73"], [0.5, "#e69f00"], [1, "#d55e00"]]


class _Panels:
    """Heatmaps in a grid. Each has a heading, and axes of its own."""

    def __init__(self, title: str, heights: Sequence[int], columns: int) -> None:
        self.title, self.heights, self.columns = title, heights, columns
        self.data: list[Trace] = []
        self.layout = frame(sum(heights) + 20, title, showlegend=False, annotations=[])
        self.layout["margin"] = {"l": 48, "r": 8, "t": 24, "b": 10}

    def add(
        self,
        place: tuple[int, int],
        heading: str,
        sides: tuple[str, str],
        cells: Sequence[Sequence[Cell]],
        colours: dict[str, Any],
        steps: tuple[int, int] = (1, 1),
    ) -> None:
        """`sides` names the rows and the columns. A cell stands for `steps` of them."""
        (row, column), total, number = place, sum(self.heights), len(self.data) + 1
        suffix = str(number) if number > 1 else ""
        top = 1 - (sum(self.heights[:row]) + 22) / total
        bottom = 1 - (sum(self.heights[: row + 1]) - 44) / total
        left = column * (1 + _GAP) / self.columns
        right = min(1, (column + 1) * (1 + _GAP) / self.columns - _GAP)
        values, labels, hovers = ([[cell[i] for cell in line] for line in cells] for i in range(3))
        trace = {
            "type": "heatmap",
            "z": values,
            "hovertext": hovers,
            "hoverinfo": "text",
            "showscale": False,
        }
        trace |= {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}", "dy": steps[0], "dx": steps[1]}
        trace |= {"y0": (steps[0] - 1) / 2, "x0": (steps[1] - 1) / 2, "hoverongaps": False}
        if max(len(cells), len(cells[0])) <= 64:
            trace |= {"xgap": 0.5, "ygap": 0.5}
        if max(len(cells), len(cells[0])) <= _MOST_LABELS:
            trace |= {"text": labels, "texttemplate": "%{text}"}
        self.data.append(trace | colours)
        bare = {"showgrid": False, "showline": False, "tickfont": {"size": 10}}
        self.layout[f"yaxis{suffix}"] = axis(
            sides[0],
            domain=[bottom, top],
            anchor=f"x{suffix}",
            autorange="reversed",
            dtick=_tick(len(cells) * steps[0]),
            **bare,
        )
        self.layout[f"xaxis{suffix}"] = axis(
            sides[1],
            domain=[left, right],
            anchor=f"y{suffix}",
            dtick=_tick(len(cells[0]) * steps[1]),
            **bare,
        )
        for name in ("xaxis", "yaxis"):
            self.layout[f"{name}{suffix}"]["title"] |= {"standoff": 2}
        self.layout["annotations"].append(
            {"text": plain(heading), "x": left, "y": top, "xref": "paper", "yref": "paper"}
            | {"xanchor": "left", "yanchor": "bottom", "showarrow": False}
        )

    def figure(self) -> Figure:
        return Figure(self.data, self.layout, self.title, least_width=520)


def _title(subject: str, layout: Layout) -> str:
    setup = layout.prediction.setup
    return titled(f"{subject} of {layout.title} on {setup.target}", [setup])


def _tick(count: int) -> int:
    return max(1, power_of_two_above(count) // 4)


def _scale(name: Any, most: int) -> dict[str, Any]:
    return {"colorscale": name, "zmin": 0, "zmax": most}


def draw_layout(layout: Layout, figure: str = "lanes") -> Figure:
    if figure not in ("auto", *FIGURES):
        raise unknown("figure", figure, FIGURES)
    return _banks(layout) if figure == "banks" else _lanes(layout)


def _lanes(layout: Layout) -> Figure:
    """For each matrix: the tile by wave, one intrinsic by lane, and each lane's elements."""
    product = layout.product
    panels = _Panels(_title("Lanes", layout), (190, 270, 130), 3)
    waves = [[(i + j) / 16, nth_colour(i)] for i in range(16) for j in (0, 1)]
    for column, (matrix, name) in enumerate(MATRICES.items()):
        lanes = fragment(product.intrinsic, matrix, product.column_major)
        unit = tuple(1 + max(element[i] for own in lanes for element in own) for i in (1, 2))
        steps, sides, by_lane = (unit[0], unit[1]), _SIDES[matrix], _scale("Viridis", LANES - 1)
        by_wave = {"colorscale": waves, "zmin": -0.5, "zmax": 15.5}
        panels.add(
            (0, column), f"{name}: waves", sides, _by_wave(product, matrix, steps), by_wave, steps
        )
        panels.add(
            (1, column), "One intrinsic: lanes", sides, _by_lane(product, matrix, steps), by_lane
        )
        held: list[list[Cell]] = [
            [
                (
                    lane,
                    "",
                    f"Lane {lane} holds {_element(matrix, *own[slot][1:])} as its value {slot}",
                )
                for lane, own in enumerate(lanes)
            ]
            for slot in range(len(lanes[0]))
        ]
        panels.add((2, column), "Each lane's elements", ("value", "lane"), held, by_lane)
    return panels.figure()


def _element(matrix: Matrix, row: object, column: object) -> str:
    return f"{matrix}[{row}, {column}]"


def _listed(noun: str, numbers: Sequence[int]) -> str:
    return f"{noun}{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}" if numbers else ""


def _by_wave(product: Product, matrix: Matrix, unit: tuple[int, int]) -> list[list[Cell]]:
    def cell(row: int, column: int) -> Cell:
        waves, _, first, _ = product.holder(matrix, row, column)
        last = product.holder(matrix, row + unit[0] - 1, column + unit[1] - 1).register
        spans = (f"{x}..{x + size - 1}" for x, size in zip((row, column), unit))
        text = f"{_element(matrix, *spans)}<br>{_listed('wave', waves)}, registers {first}..{last}"
        return waves[0], ",".join(map(str, waves[:2])) + "…" * (len(waves) > 2), text

    return _grid(cell, product.shape(matrix), unit)


def _by_lane(product: Product, matrix: Matrix, unit: tuple[int, int]) -> list[list[Cell]]:
    def cell(row: int, column: int) -> Cell:
        waves, lanes, register, bit = product.holder(matrix, row, column)
        own = fragment(product.intrinsic, matrix, product.column_major)[lanes[0]]
        others = (_element(matrix, *x[1:]) for x in own[:8])
        return (
            lanes[0],
            str(lanes[0]),
            (
                f"<b>{_element(matrix, row, column)}</b><br>{_listed('wave', waves)};"
                f" {_listed('lane', lanes)}; register {register}, from bit {bit}<br>"
                f"That lane holds {' '.join(others)}{' …' * (len(own) > 8)}"
            ),
        )

    return _grid(cell, unit)


def _grid(
    cell: Callable[[int, int], Cell], shape: tuple[int, int], steps: tuple[int, int] = (1, 1)
) -> list[list[Cell]]:
    rows, columns = (range(0, size, step) for size, step in zip(shape, steps))
    return [[cell(row, column) for column in columns] for row in rows]


def _banks(layout: Layout) -> Figure:
    """For each operand: its tile by bank, and how one read and one write load the banks."""
    if not layout.tiles:
        raise InputError("This kernel keeps no plain tile of A or B in LDS.")
    setup = layout.prediction.setup
    banks = setup.gpu.lds_banks
    panels = _Panels(_title("LDS banks", layout), (290, 140, 140), len(layout.tiles))
    for column, tile in enumerate(layout.tiles):
        cut = " (its corner)" * (
            tile.storage.rows > _MOST_ROWS or tile.storage.columns > _MOST_COLUMNS
        )
        heading = f"{tile.name} by bank, {tile.storage}{cut}"
        panels.add(
            (0, column),
            heading,
            ("row", "column"),
            _by_bank(tile, banks),
            _scale("Viridis", banks - 1),
        )
        for row, (verb, of) in enumerate((("Read", read_of), ("Write", write_of)), 1):
            access = of(tile, setup.gpu)
            cells = _by_phase(access, banks)
            panels.add(
                (row, column),
                f"{verb}: {access_text(access)}",
                ("phase", "bank"),
                cells,
                _scale(_CONFLICTS, 4),
            )
    return panels.figure()


def _by_bank(tile: OperandTile, banks: int) -> list[list[Cell]]:
    storage = tile.storage

    def cell(row: int, column: int) -> Cell:
        if column >= storage.columns:
            return None, "", ""
        address = storage.address(row, column)
        bank = address // WORD % banks
        return bank, str(bank), f"Row {row}, column {column}: byte {address:,}, bank {bank}"

    columns = min(storage.columns, _MOST_COLUMNS)
    padding = storage.padding * 8 // storage.bits if columns == storage.columns else 0  # left blank
    return _grid(cell, (min(storage.rows, _MOST_ROWS), columns + padding))


def _by_phase(access: Access, banks: int) -> list[list[Cell]]:
    """How many different words each bank must serve in each phase, and to which lanes."""
    rows: list[list[Cell]] = []
    for phase, lanes in enumerate(access.phases):
        words: list[dict[int, int]] = [{} for _ in range(banks)]  # a word's first lane
        for lane in lanes:
            first = access.addresses[lane] // WORD
            for word in range(first, first + max(1, access.width // WORD)):
                words[word % banks].setdefault(word, lane)
        rows.append(
            [
                (
                    len(own),
                    "",
                    f"Phase {phase}, bank {bank}: {_listed('lane', [*own.values()]) or 'idle'}",
                )
                for bank, own in enumerate(words)
            ]
        )
    return rows
