"""A large map, predicted from coarse to fine so that it can be shown as it fills in."""

from collections.abc import Callable, Iterable, Iterator
from itertools import product

from iree_explorer.predict.predictor import Predictor
from iree_explorer.predict.rows import Row, row_of
from iree_explorer.predict.table import Table
from iree_explorer.studies.axes import Point, parse_axes, placed
from iree_explorer.studies.series import Plan, Series
from iree_explorer.support.bulk import in_bulk

_STRIDES = (8, 4, 2, 1)


def finer_maps(
    plan: Plan, track: Callable[[Iterable[Point]], Iterable[Point]]
) -> Iterator[tuple[Series, bool]]:
    """For a plan of one problem on one target: each map, and whether it is the whole one.

    No point is predicted twice.
    `track` is handed the new points of each pass, to count them or to cut them short.
    """
    [(op, _, _)], [target], axes = plan.entries, plan.targets, parse_axes(plan.axes)
    predictor = Predictor(target, plan.flags, plan.patches, plan.profile)
    rows: dict[Point, Row | None] = {}
    for stride in _STRIDES:
        points = list(product(*(axis.every(stride).values for axis in axes)))
        new = [point for point in points if point not in rows]
        rows |= dict.fromkeys(new)
        with in_bulk():
            for point, other in placed(op, axes, track(new)):
                rows[point] = row_of(predictor(other, record=False))
        if valid := [row for point in points if (row := rows[point])]:
            yield (
                Series(target, Table(valid, predictor), tuple(axis.name for axis in axes)),
                stride == 1,
            )
