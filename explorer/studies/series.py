"""Tables that are drawn and reported together, and how they are predicted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from math import prod
from typing import NamedTuple, Self

from iree_explorer.heuristics.patches import as_patches
from iree_explorer.heuristics.policy import Patch
from iree_explorer.inputs.entries import Entry
from iree_explorer.inputs.lines import check_count
from iree_explorer.ir.catalog import OPS
from iree_explorer.ir.op import Op
from iree_explorer.model.profile import PUBLIC, Band, GivenProfile, Profile, as_profile
from iree_explorer.predict.cliffs import Cliff, find_cliffs
from iree_explorer.predict.predictor import Predictor
from iree_explorer.predict.rows import Row
from iree_explorer.predict.table import Table, sweep
from iree_explorer.studies.axes import Axis, parse_axes, swept, typed
from iree_explorer.studies.study import Study
from iree_explorer.support.words import counted

_MOST_CLIFFS = 24


@dataclass(frozen=True)
class Series:
    """One table, with the sizes that place its rows: one for a sweep, two for a map, or none."""

    label: str
    table: Table
    axes: tuple[str, ...]  # "m", or for sizes that move together "m=n=k"

    @property
    def sizes(self) -> list[str]:
        return [axis.partition("=")[0] for axis in self.axes]

    @property
    def predictor(self) -> Predictor:
        return self.table.predictor

    @cached_property
    def points(self) -> list[tuple[int, Row]]:
        """In order along the first axis."""
        size = self.sizes[0]
        return sorted([(row.op.sizes[size], row) for row in self.table], key=lambda x: x[0])

    @cached_property
    def cliffs(self) -> list[Cliff]:
        if len(self.axes) != 1:
            return []
        return find_cliffs([row for _, row in self.points], self.predictor, _MOST_CLIFFS)

    @cached_property
    def bands(self) -> list[Band | None]:
        """Each point's or row's validated error. It is known only for problems of one kernel."""
        rows = [row for _, row in self.points] if self.axes else self.table.rows
        keys = [(row.op.name, row.choice, row.strategy, row.vgprs) for row in rows]
        found = {
            key: self.predictor(row.op, False).main.band
            if row.latency_us and row.kernels == 1
            else None
            for key, row in dict(zip(keys, rows)).items()
        }
        return [found[key] for key in keys]

    def sample(self, most: int) -> list[Op]:
        """The problems most worth a compile or a run: the ends of regimes and then an even spread,
        or in a workload those that take longest. None is predicted to fail."""
        rows = [row for row in self.table if row.latency_us]
        ranked = sorted(rows, key=lambda row: -row.total_us)
        if self.axes:
            runs = [list(run) for _, run in groupby(rows, lambda row: row.choice)]
            ranked = [row for end in (-1, 0) for row in _spread([run[end] for run in runs], most)]
            ranked += _spread(rows, most)
        return list(dict.fromkeys(row.op for row in ranked))[:most]


def _spread(rows: Sequence[Row], most: int) -> list[Row]:
    count = min(most, len(rows))
    return [rows[index * len(rows) // count] for index in range(count)]


class Plan(NamedTuple):
    """A study with its text read. Unlike one, it can hold functions and imported kernels."""

    entries: tuple[Entry, ...]
    targets: Sequence[str]
    flags: Sequence[str] = ()
    patches: Sequence[Patch] = ()
    axes: Sequence[str] = ()
    dtypes: Sequence[str] = ()
    profile: Profile = PUBLIC

    @classmethod
    def of_study(cls, study: Study, profile: GivenProfile = None) -> Self:
        settings = study.targets, study.flags, study.patches, study.axes, study.dtypes
        return cls(tuple(study.entries()), *settings, as_profile(profile))

    @classmethod
    def of_series(cls, series: Series) -> Self:
        table = series.table
        values = (sorted(set(table[size])) for size in series.sizes)
        axes = [Axis((name,), listed) for name, listed in zip(series.axes, values)]
        if not axes or prod(len(axis.values) for axis in axes) != len(table):
            axes = []
        entries = tuple(Entry(*row[:3]) for row in table.rows[: 1 if axes else None])
        settings = [table.target.name], table.flags, series.predictor.patches
        return cls(entries, *settings, list(map(str, axes)), (), series.predictor.profile)

    def study(self, title: str = "") -> Study | None:
        """None for imported kernels, which no problem line names."""
        if not all(type(entry.op) in OPS.values() for entry in self.entries):
            return None
        lines, names = list(map(str, self.entries)), [x.name for x in as_patches(self.patches)]
        return Study(lines, self.targets, self.flags, names, self.axes, self.dtypes, title=title)

    @property
    def points(self) -> int:
        return prod(len(axis.values) for axis in parse_axes(self.axes))

    @property
    def size(self) -> int:
        """Of rows, if every point of the axes is a valid problem."""
        return len(self.entries) * len(self.targets) * (len(self.dtypes) or 1) * self.points

    @property
    def line(self) -> str:
        """The first problem, with the span of each axis."""
        axes = parse_axes(self.axes)
        spans = {size: f"{x.values[0]}..{x.values[-1]}" for x in axes for size in x.sizes}
        return self.entries[0].op.line_with(spans)

    def coarsened(self, stride: int) -> Self:
        return self._replace(axes=tuple(str(x.every(stride)) for x in parse_axes(self.axes)))

    def groups(self) -> dict[str, Sequence[Entry]]:
        """The problems by label: a group for each type, and under axes for each problem too."""
        check_count(self.size)
        axes = parse_axes(self.axes)
        return self._swept(axes) if axes else self._typed()

    def series(self) -> Iterator[Series]:
        """One for each group on each target."""
        groups, axes = self.groups(), parse_axes(self.axes)
        for label, group in groups.items():
            for target in self.targets:
                table = sweep(group, target, self.flags, self.patches, self.profile)
                words = [target] * (len(self.targets) > 1 or len(groups) == 1)
                name = " ".join(words + [label] * (len(groups) > 1))
                yield Series(name, table, tuple(axis.name for axis in axes) or axes_of(table))

    def _typed(self) -> dict[str, Sequence[Entry]]:
        return {
            dtype: [x._replace(op=x.op.changed(dtype=dtype)) for x in self.entries]
            for dtype in self.dtypes
        } or {"": self.entries}

    def _swept(self, axes: Sequence[Axis]) -> dict[str, Sequence[Entry]]:
        """By tag where tags tell the problems apart, and else by the words that do."""
        tags = {op: entry.tag for entry in self.entries for op in typed(entry.op, self.dtypes)}
        labels = list(tags.values())
        if len(set(filter(None, labels))) < len(tags):
            labels = _differences(list(tags))
        return {label: list(map(Entry, swept(op, axes))) for op, label in zip(tags, labels)}


def _differences(ops: Sequence[Op]) -> list[str]:
    lines = [str(op).split() for op in ops]
    shared = set(lines[0]).intersection(*lines)
    labels = (" ".join(x for x in line if x not in shared) for line in lines)
    return [label.replace("dtype=", "") or "plain" for label in labels]


def axes_of(table: Table) -> tuple[str, ...]:
    """None unless the rows are of one problem, and one or two of its sizes tell them apart."""
    if table.schema.labelled or not 0 < len(table.axes) <= 2:
        return ()
    columns = [table[name] for name in table.axes]
    if len(set(zip(*columns))) < len(table) or table.title == counted(len(table), "problem"):
        return ()
    return tuple(
        "=".join(name for name in table.varied if table[name] == column) for column in columns
    )
