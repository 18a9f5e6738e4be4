"""What a study shows, in sentences."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from heapq import nlargest
from itertools import groupby
from operator import itemgetter

from iree_explorer.ir.program import TRANSFERS, Program
from iree_explorer.model.latency import TERM_NAMES
from iree_explorer.predict.rows import Row, kind_of
from iree_explorer.present.describe.tables import is_call_sweep, no_total, span, total_of
from iree_explorer.present.markup.blocks import Block, Bullets, Heading, Title
from iree_explorer.studies.results import Results
from iree_explorer.studies.series import Series
from iree_explorer.support.words import counted, duration, significant

_MOST_NAMED = 5
_MOST_CLIFFS = 4
_MOST_SHARES = 3


def results_blocks(results: Results) -> Iterator[Block]:
    yield Title(results.title, settings_of(results))
    yield from findings(results)
    yield from results.tables[0].remarks


def settings_of(results: Results) -> str:
    table = results.tables[0]
    setups = (table.setup for table in results.tables)
    names = (x.target.name + f" on {x.gpu.name}" * bool(x.gpu_name) for x in setups)
    targets = ", ".join(dict.fromkeys(names))
    problems = [f"{results.problems} on"] * (results.title != results.problems)
    return " ".join([*problems, targets, *table.flags, *(x.name for x in table.setup.patches)])


def findings(results: Results) -> Iterator[Block]:
    for series in results.series:
        if len(results.series) > 1:
            yield Heading(series.label)
        yield Bullets(list(_sentences(series)))


def _sentences(series: Series) -> Iterator[str]:
    rows = [row for _, row in series.points] if len(series.axes) == 1 else series.table.rows
    sound = [row for row in rows if row.latency_us]
    if not (calls := is_call_sweep(series.table)):
        yield _choices(series, rows)
    elif sound:
        ends = (f"{duration(x.total_us)} at {_name(series, x)}" for x in (sound[0], sound[-1]))
        yield f"One call is estimated at {' and '.join(dict.fromkeys(ends))}."
    for failure, count in Counter(row.failure for row in rows if row.failure).most_common(3):
        first = next(row for row in rows if row.failure == failure)
        yield f"On {counted(count, _noun(rows))}, starting with {_name(series, first)}: {failure}"
    if not sound:
        return
    steepest = [cliff for cliff in series.cliffs if cliff.after.latency_us][:_MOST_CLIFFS]
    yield from (f"Cliff: {cliff.sentence(series.sizes[0])}" for cliff in steepest)
    if series.axes:
        best = max(sound, key=lambda row: row.tflops or 0)
        rate = significant(best.tflops or 0)
        yield f"The best estimated rate is {rate} TFLOP/s, at {_name(series, best)}."
    else:
        yield _total(series, sound)
    if calls or not (sound := [row for row in sound if row.kernels]):
        return
    limits = (row.limiter if row.limiter != "none" else "nothing" for row in sound)
    yield f"Estimated occupancy is limited by {_shares(limits, _noun(sound))}."
    bounds = (TERM_NAMES[row.bound or ""] for row in sound)
    yield f"What takes the most time in the estimates: {_shares(bounds, _noun(sound))}."


def _total(series: Series, rows: Sequence[Row]) -> str:
    if reason := no_total(series.table):
        return f"There is no total. {reason}"
    times = defaultdict[str, float](float)
    for row in rows:
        times[_name(series, row)] += row.total_us
    whole = series.table.total_us or 1
    (top, time), *others = nlargest(
        _MOST_SHARES if _noun(rows) == "kernel" else 1, times.items(), itemgetter(1)
    )
    rest = "".join(f", {name} {us / whole:.0%}" for name, us in others)
    shares = f"{top} takes {time / whole:.0%} of that{rest}"
    return f"The estimated time is {total_of(series.table)}; {shares}."


def _noun(rows: Sequence[Row]) -> str:
    return "kernel" if all(isinstance(x.op, Program) and x.op.only for x in rows) else "problem"


def _choices(series: Series, rows: Sequence[Row]) -> str:
    rows = [x for x in rows if not (isinstance(x.op, Program) and x.op.only == TRANSFERS)] or rows
    tiles = counted(len({row.choice for row in rows if row.status == "ok"}), "configuration")
    opening = f"IREE uses {tiles} for {counted(len(rows), _noun(rows))}"
    runs = [(kind, list(x)) for kind, x in groupby(rows, kind_of)] if len(series.axes) == 1 else []
    if 0 < len(runs) <= _MOST_NAMED:
        where = (f"{kind} at {series.axes[0]}={span(run, series.sizes[0])}" for kind, run in runs)
        return f"{opening}: {'; '.join(where)}."
    return f"{opening}: {_shares(map(kind_of, rows), _noun(rows))}."


def _name(series: Series, row: Row) -> str:
    sizes = (f"{axis}={row.op.sizes[size]}" for axis, size in zip(series.axes, series.sizes))
    return " ".join(sizes) or row.tag or row.problem


def _shares(values: Iterable[object], noun: str) -> str:
    counts = Counter(values)
    if len(counts) == 1:
        return f"{next(iter(counts))} throughout"
    (first, most), *others = counts.most_common()
    return "; ".join([f"{first} on {counted(most, noun)}", *(f"{x} on {n:,}" for x, n in others)])
