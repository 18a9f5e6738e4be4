"""Setting measured times beside the pairs of a diff."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import replace
from statistics import median

from iree_explorer.compare.building import change_of, compiler_flags
from iree_explorer.compare.pairs import Measured, Pair, kind_by_time
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.program import Problem
from iree_explorer.predict.setup import Setup
from iree_explorer.runtime.measurement import Measurement
from iree_explorer.support.result import Note
from iree_explorer.support.words import counted

_SAYS_NOTHING = ("refused", "cancelled")


def with_timings(
    pairs: Sequence[Pair],
    setups: Mapping[str, tuple[Setup, Setup]],
    timings: Iterable[Measurement],
    tolerance: float,
) -> tuple[list[Pair], list[Note]]:
    """A timing counts only if it is of the side's GPU, flags and configs as they are now."""
    by_problem, used = defaultdict[Problem, list[Measurement]](list), set[int]()
    for measurement in (timings := list(timings)):
        by_problem[measurement.op].append(measurement)

    def taken(problem: Problem, setup: Setup) -> list[Measurement]:
        try:
            wanted = setup.target.name, compiler_flags(setup), change_of(problem, setup), setup.gpu
        except InputError:
            return []
        found = by_problem[setup.own(problem)]
        found = [x for x in found if (x.target, x.flags, x.change, x.ran_on) == wanted]
        found = [x for x in found if bool(x.tile) == bool(setup.tile)]
        used.update(map(id, found))
        return [x for x in found if x.status not in _SAYS_NOTHING]

    def timed(pair: Pair) -> Pair:
        old, new = (taken(pair.before.op, setup) for setup in setups[pair.target])
        if not (old and new):
            return pair
        measured = Measured(
            _median(old), _median(new), (new[-1].diagnosis or "").partition("\n")[0]
        )
        if measured.before_us and measured.after_us:
            ratio = measured.after_us / measured.before_us
            kind = kind_by_time(ratio, tolerance) or "changed"
        else:
            kind = (
                "fixed" if measured.after_us else "new failure" if measured.before_us else "changed"
            )
        return replace(pair, kind=kind, measured=measured)

    found = [pair if pair.kind == "same" else timed(pair) for pair in pairs]
    changed = {setups[x.target][0].own(x.before.op) for x in pairs if x.kind != "same"}
    left = [x for x in timings if id(x) not in used and x.op in changed]
    return found, list(_left_out(left, any(pair.measured for pair in found)))


def _median(found: Sequence[Measurement]) -> float | None:
    times = [x.median_us for x in found if x.median_us]
    return median(times) if times else None


def _left_out(left: Sequence[Measurement], some_used: bool) -> Iterator[Note]:
    if elsewhere := [x for x in left if not x.on_target]:
        devices = ", ".join(dict.fromkeys(str(x.device) for x in elsewhere))
        count = counted(len(elsewhere), "timing")
        yield Note("warning", f"Left out {count} of another device than the target's: {devices}.")
    if stale := len(left) - len(elsewhere):
        count = counted(stale, "timing")
        yield Note("warning", f"Left out {count} of other flags, configs or targets than these.")
    if not some_used:
        yield Note("warning", "No changed problem has a timing on both sides.")
