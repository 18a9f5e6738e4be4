"""A large map, predicted from coarse to fine so that it can be shown as it fills in."""

from collections.abc import Callable, Iterable, Iterator
from itertools import product

from iree_explorer.inputs.sources import as_op
from iree_explorer.predict.dispatches import form_ahead
from iree_explorer.predict.outcome import outcomes_of
from iree_explorer.predict.rows import Row, row_of
from iree_explorer.predict.table import Table
from iree_explorer.studies.axes import Point, parse_axes, placed
from iree_explorer.studies.plan import Plan
from iree_explorer.studies.series import Series
from iree_explorer.support.bulk import batches, in_bulk

_STRIDES = (8, 4, 2, 1)


def finer_maps(
    plan: Plan, track: Callable[[Iterable[Point]], Iterable[Point]]
) -> Iterator[tuple[Series, bool]]:
    """For a plan of one problem on one target: each map, and whether it is the whole one.

    No point is predicted twice.
    `track` is handed the new points of each pass, to count them or to cut them short.
    """
    [(problem, _, _)], [setup], axes = plan.entries, plan.setups, parse_axes(plan.axes)
    op = as_op(problem, "be mapped over sizes")
    rows: dict[Point, Row | None] = {}
    for stride in _STRIDES:
        points = list(product(*(axis.every(stride).values for axis in axes)))
        new = [point for point in points if point not in rows]
        rows |= dict.fromkeys(new)
        form_ahead((other for _, other in placed(op, axes, new)), setup)
        with in_bulk():
            for batch in batches(placed(op, axes, track(new))):
                outcomes = outcomes_of([other for _, other in batch], setup)
                rows.update([(point, row_of(x)) for (point, _), x in zip(batch, outcomes)])
        if valid := [row for point in points if (row := rows[point])]:
            yield (
                Series(setup.target.name, Table(valid, setup), tuple(axis.name for axis in axes)),
                stride == 1,
            )
