"""One table of a study, with the sizes that place its rows on a plot."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from iree_explorer.ir.program import Problem
from iree_explorer.model.profile import Band
from iree_explorer.predict.cliffs import Cliff, find_cliffs
from iree_explorer.predict.outcome import Outcome, outcomes_of
from iree_explorer.predict.rows import FAILS, Row, kind_of
from iree_explorer.predict.setup import Setup
from iree_explorer.predict.table import Table
from iree_explorer.support.bulk import batches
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
    def setup(self) -> Setup:
        return self.table.setup

    def line(self, sizes: Mapping[str, str]) -> str:
        """Its problem line, with other text in place of some sizes."""
        return self.table.rows[0].op.line_with(sizes)

    def outcomes(self, rows: Iterable[Row], record: bool = False) -> Iterator[Outcome]:
        """Some of its rows predicted again, for what a row doesn't keep."""
        for batch in batches(rows):
            yield from outcomes_of([row.op for row in batch], self.setup, record)

    @cached_property
    def points(self) -> list[tuple[int, Row]]:
        """In order along the first axis."""
        size = self.sizes[0]
        return sorted([(row.op.sizes[size], row) for row in self.table], key=lambda x: x[0])

    @cached_property
    def cliffs(self) -> list[Cliff]:
        if len(self.axes) != 1:
            return []
        return find_cliffs([row for _, row in self.points], self.setup, _MOST_CLIFFS)

    @cached_property
    def bands(self) -> list[Band | None]:
        """Each point's or row's validated error. It is known only for problems of one kernel."""
        rows = [row for _, row in self.points] if self.axes else self.table.rows
        keys = [(row.op.name, row.choice, row.strategy, row.vgprs) for row in rows]
        kinds = {k: x for k, x in dict(zip(keys, rows)).items() if x.latency_us and x.kernels == 1}
        found = {key: x.main.band for key, x in zip(kinds, self.outcomes(kinds.values()))}
        return list(map(found.get, keys))

    def sample(self, most: int, failing: bool = False) -> list[Problem]:
        """The problems most worth a compile or a run: the ends of regimes and then an even spread,
        or in a workload those that take longest. With `failing`, those on which IREE is predicted
        to fail count too, and come first."""
        rows = [row for row in self.table if row.latency_us or (failing and kind_of(row) == FAILS)]
        ranked = sorted(rows, key=lambda row: (row.status == "ok", -row.total_us))
        if self.axes:
            runs = [list(run) for _, run in groupby(rows, lambda row: row.choice)]
            ranked = [row for end in (-1, 0) for row in _spread([run[end] for run in runs], most)]
            ranked.sort(key=lambda row: row.status == "ok")
            ranked += _spread(rows, most)
        return list(dict.fromkeys(row.op for row in ranked))[:most]


def _spread(rows: Sequence[Row], most: int) -> list[Row]:
    count = min(most, len(rows))
    return [rows[index * len(rows) // count] for index in range(count)]


def axes_of(table: Table) -> tuple[str, ...]:
    """None unless the rows are of one problem, and one or two of its sizes tell them apart."""
    if table.schema.labelled or not 0 < len(table.axes) <= 2:
        return ()
    values = {name: table[name] for name in table.varied}
    columns = [values[name] for name in table.axes]
    if len(set(zip(*columns))) < len(table) or table.title == counted(len(table), "problem"):
        return ()
    return tuple("=".join(name for name in values if values[name] == x) for x in columns)
