"""Where in a sweep the problems change."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from iree_explorer.compare.pairs import KINDS, Pair

_MOST_COLUMNS, _MOST_ROWS, _MOST_RUNS = 64, 16, 10
_MARKS = dict(zip(KINDS, "L!MS-o+F."))
_RANK = {kind: rank for rank, kind in enumerate(KINDS)}

Columns = Mapping[str, Sequence[int]]


class ChangeMap(NamedTuple):
    """Over the sizes that tell most. A cell has the worst kind among its problems, or None."""

    targets: Sequence[str]
    x: str
    y: str
    xs: Sequence[str]
    ys: Sequence[str]
    cells: Sequence[Sequence[str | None]]  # by row

    def text(self) -> str:
        width, gap = max(map(len, (*self.ys, self.y))), " " * (len(self.xs) <= _MOST_COLUMNS // 2)
        lines = [self.y] if self.y else []
        for label, row in reversed(list(zip(self.ys, self.cells))):
            lines.append(f"{label:>{width}}  {gap.join(_MARKS.get(x or '', ' ') for x in row)}")
        ticks = ""
        for column, label in enumerate(self.xs):
            if (place := column * (1 + len(gap))) >= len(ticks):
                ticks = f"{ticks:{place}}{label.partition('..')[0]}  "
        used = {kind for row in self.cells for kind in row}
        legend = "   ".join(f"{mark} {kind}" for kind, mark in _MARKS.items() if kind in used)
        return "\n".join([*lines, f"{'':{width}}  {ticks}{self.x}", legend])


def varied_sizes(pairs: Sequence[Pair]) -> Columns:
    """The sizes that all problems have and that vary on their own, each with its column."""
    sizes = [pair.before.op.sizes for pair in pairs]
    columns: dict[tuple[int, ...], str] = {}
    if all(x.keys() == sizes[0].keys() for x in sizes):
        for name in sizes[0] if sizes else ():
            columns.setdefault(tuple([x[name] for x in sizes]), name)
    return {name: column for column, name in columns.items() if len(set(column)) > 1}


def where(columns: Columns, members: Sequence[int]) -> str:
    """The values that these problems have, of each size of which they don't have all."""
    words = []
    for name, column in columns.items():
        own, swept = {column[index] for index in members}, sorted(set(column))
        runs = [_span(list(run)) for inside, run in groupby(swept, own.__contains__) if inside]
        if len(own) < len(swept):
            words.append(f"{name}={','.join(runs[:_MOST_RUNS])}{',…' * (len(runs) > _MOST_RUNS)}")
    return " ".join(words)


def maps_of(pairs: Sequence[Pair]) -> list[ChangeMap]:
    """Targets that have the same map share it."""
    maps: list[ChangeMap] = []
    for target, group in groupby(pairs, lambda pair: pair.target):
        new = _map(target, list(group))
        same = next((i for i, old in enumerate(maps) if old[1:] == new[1:]), None)
        if same is None:
            maps.append(new)
        else:
            maps[same] = new._replace(targets=(*maps[same].targets, target))
    return maps


def _map(target: str, pairs: Sequence[Pair]) -> ChangeMap:
    columns = dict(varied_sizes(pairs)) or {"row": range(1, len(pairs) + 1)}
    changed = [pair.kind != "same" for pair in pairs]
    telling = sorted(columns, key=lambda name: _impurity(columns[name], changed))[:2]
    x, y, *_ = *sorted(telling, key=lambda name: -len(set(columns[name]))), ""
    columns[""] = [0] * len(pairs)
    (xs, x_bin), (ys, y_bin) = _bins(columns[x], _MOST_COLUMNS), _bins(columns[y], _MOST_ROWS)
    cells: list[list[str | None]] = [[None] * len(xs) for _ in ys]
    for pair, across, up in zip(pairs, map(x_bin, columns[x]), map(y_bin, columns[y])):
        if _RANK[pair.kind] < _RANK.get(cells[up][across] or "", len(KINDS)):
            cells[up][across] = pair.kind
    return ChangeMap((target,), x, y, xs, ys if y else [""], cells)


def _impurity(column: Sequence[int], changed: Sequence[bool]) -> float:
    """How much is still unknown of whether a problem changes, once this size is known."""
    totals, hits = Counter(column), defaultdict[int, int](int)
    for value, hit in zip(column, changed):
        hits[value] += hit
    return sum(hits[value] * (1 - hits[value] / total) for value, total in totals.items())


def _bins(column: Sequence[int], most: int) -> tuple[list[str], Callable[[int], int]]:
    values = sorted(set(column))
    width = -(-len(values) // most)
    labels = [_span(values[start : start + width]) for start in range(0, len(values), width)]
    return labels, {value: place // width for place, value in enumerate(values)}.__getitem__


def _span(values: Sequence[int]) -> str:
    return f"{values[0]}..{values[-1]}" if len(values) > 1 else str(values[0])
