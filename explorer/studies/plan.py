"""What a study asks for, with its text read: problems, setups, axes and types."""

from collections.abc import Iterator, Sequence
from copy import replace
from math import prod
from typing import NamedTuple, Self

from iree_explorer.inputs.entries import Entry, Workload
from iree_explorer.inputs.lines import check_count
from iree_explorer.inputs.sources import as_op
from iree_explorer.ir.op import Op
from iree_explorer.ir.program import Problem, Program
from iree_explorer.predict.dispatches import imported
from iree_explorer.predict.setup import Setup
from iree_explorer.predict.table import Table
from iree_explorer.studies.axes import Axis, parse_axes, swept, typed
from iree_explorer.studies.series import Series, axes_of
from iree_explorer.support.result import Note


class Plan(NamedTuple):
    """Unlike a study, which is only text, it can hold patch functions and imported programs."""

    entries: tuple[Entry, ...]
    setups: tuple[Setup, ...]  # they differ only in their target
    axes: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()
    remarks: tuple[Note, ...] = ()  # on the input: its bad rows, and what was assumed
    name: str = ""  # of a list, which is then never shown as a sweep

    def _identity(self) -> tuple[object, ...]:
        """Equal ops sweep differently if only one was given a field that follows another."""
        return *self, tuple(str(x.op) for x in self.entries) if self.axes else ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Plan) and self._identity() == other._identity()

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(tuple(self))

    @classmethod
    def of_series(cls, series: Series) -> Self:
        table = series.table
        values = (sorted(set(table[size])) for size in series.sizes)
        axes = [Axis((name,), listed) for name, listed in zip(series.axes, values)]
        if not axes or prod(len(axis.values) for axis in axes) != len(table):
            axes = []
        entries = tuple(Entry(*row[:3]) for row in table.rows[: 1 if axes else None])
        return cls(entries, (table.setup,), tuple(map(str, axes)), (), table.remarks)

    @property
    def points(self) -> int:
        return prod(len(axis.values) for axis in parse_axes(self.axes))

    @property
    def size(self) -> int:
        """Of rows, if every point of the axes is a valid problem."""
        return len(self.entries) * len(self.setups) * (len(self.dtypes) or 1) * self.points

    @property
    def line(self) -> str:
        """The first problem, with the span of each axis."""
        axes = parse_axes(self.axes)
        spans = {size: f"{x.values[0]}..{x.values[-1]}" for x in axes for size in x.sizes}
        return self.entries[0].op.line_with(spans)

    def imported(self) -> Self:
        """With its programs imported for its first target, as a study keeps them."""
        return self._replace(
            entries=tuple(
                x._replace(op=imported(x.op, self.setups[0])) if isinstance(x.op, Program) else x
                for x in self.entries
            )
        )

    def coarsened(self, stride: int) -> Self:
        return self._replace(axes=tuple(str(x.every(stride)) for x in parse_axes(self.axes)))

    def groups(self) -> dict[str, Sequence[Entry]]:
        """The problems by label: a group for each type, and under axes for each problem too."""
        check_count(self.size)
        axes = parse_axes(self.axes)
        return self._swept(axes) if axes else self._typed()

    def ops(self) -> list[Problem]:
        """Every problem, at every type and every point of the axes."""
        return [entry.op for group in self.groups().values() for entry in group]

    def series(self) -> Iterator[Series]:
        """One for each group on each target."""
        groups, axes = self.groups(), parse_axes(self.axes)
        for label, group in groups.items():
            for setup in self.setups:
                table = Table.of(Workload(label, group), setup)
                table = replace(table, remarks=tuple(dict.fromkeys(self.remarks + table.remarks)))
                words = [setup.target.name] * (len(self.setups) > 1 or len(groups) == 1)
                name = " ".join(words + [label] * (len(groups) > 1))
                names = tuple(axis.name for axis in axes)
                yield Series(name, table, names or (() if self.name else axes_of(table)))

    def _typed(self) -> dict[str, Sequence[Entry]]:
        return {
            dtype: [x._replace(op=_variable(x).changed(dtype=dtype)) for x in self.entries]
            for dtype in self.dtypes
        } or {"": self.entries}

    def _swept(self, axes: Sequence[Axis]) -> dict[str, Sequence[Entry]]:
        """By tag where tags tell the problems apart, and else by the words that do."""
        tags: dict[Problem, str] = {
            op: entry.tag
            for entry in self.entries
            for op in (typed(_variable(entry), self.dtypes) if self.dtypes else [entry.op])
        }
        labels = list(tags.values())
        if len(set(filter(None, labels))) < len(tags):
            labels = _differences(list(tags))
        return {label: list(map(Entry, swept(op, axes))) for op, label in zip(tags, labels)}


def _variable(entry: Entry) -> Op:
    return as_op(entry.op, "be taken at other types")


def _differences(ops: Sequence[Problem]) -> list[str]:
    lines = [str(op).split() for op in ops]
    shared = set(lines[0]).intersection(*lines)
    labels = (" ".join(x for x in line if x not in shared) for line in lines)
    return [label.replace("dtype=", "") or "plain" for label in labels]
