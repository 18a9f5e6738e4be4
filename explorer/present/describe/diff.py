"""A diff put into words, and into plain data."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import median

from iree_explorer.compare.change_map import varied_sizes, where
from iree_explorer.compare.diff import Diff
from iree_explorer.compare.pairs import KINDS, Pair
from iree_explorer.predict.rows import Row
from iree_explorer.present.markup.blocks import Block, Bullets, Caption, Code, Grid, Heading, Title
from iree_explorer.support.result import Note
from iree_explorer.support.words import counted, duration, significant

_MOST_GROUPS, _MOST_ROWS, _MOST_MAPS = 12, 8, 4


def diff_blocks(diff: Diff) -> Iterator[Block]:
    targets = list(dict.fromkeys(pair.target for pair in diff.pairs))
    yield Title(diff.title, ", ".join(targets))
    yield Bullets([f"Before: {diff.before}", f"After: {diff.after}"])
    yield from diff.notes
    if not diff.complete:
        yield Note("warning", f"Cancelled after {counted(len(diff.pairs), 'problem')}.")
    if left := sum(not pair.compared for pair in diff.pairs):
        yield Note("warning", f"Not ported, and so not compared: {counted(left, 'problem')}.")
    yield _verdict(diff, len(targets))
    if all(pair.kind == "same" for pair in diff.pairs):
        return
    yield from _counts(diff)
    yield from _groups(diff.pairs)
    yield from _ranked("Regressions, the worst first", diff.regressions)
    yield from _ranked("Gains, the best first", diff.gains)
    for found in diff.maps[:_MOST_MAPS] if len(diff.pairs) > len(targets) else ():
        yield Code(f"Where, on {', '.join(found.targets)}", found.text())
    yield Caption(
        f"* Estimated by the model, not measured. Slower and faster mean by over"
        f" {diff.tolerance:.0%}. The total counts repeats, over problems with both estimates."
    )


def _verdict(diff: Diff, targets: int) -> Note:
    over = f" ({len(diff.pairs) // targets:,} on each of {targets} targets)" if targets > 1 else ""
    share = f"{len(diff.changes):,} of {counted(len(diff.pairs), 'problem')}{over}"
    worse = counted(len(diff.regressions), "regression") if diff.regressions else "no regression"
    text = f"IREE's choice changes for {share}, with {worse}."
    return Note("warning" if diff.regressions else "good", text)


def _counts(diff: Diff) -> Iterator[Block]:
    kinds = [kind for kind in KINDS if kind not in ("changed", "same")]
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    totals: dict[str, list[float]] = defaultdict(lambda: [0, 0])
    for pair in diff.pairs:
        tallies[pair.target][pair.kind] += 1
        tallies[pair.target]["choices"] += pair.changed
        if pair.ratio:
            totals[pair.target][0] += pair.before.total_us
            totals[pair.target][1] += pair.after.total_us
    header = [kind[0].upper() + kind[1:] + "*" * kind.endswith("er") for kind in kinds]
    rows = [
        [target, *(f"{tally[x]:,}" for x in ("choices", *kinds)), _times(*totals[target])]
        for target, tally in tallies.items()
    ]
    yield Grid(("Target", "Changed", *header, "Total*"), rows)


def _times(before: float | None, after: float | None) -> str:
    if not (before and after):
        return "-"
    return f"{duration(before)} → {duration(after)} ({significant(after / before)}x)"


def _groups(pairs: Sequence[Pair]) -> Iterator[Block]:
    members: dict[tuple[str, str], list[int]] = defaultdict(list)
    for index, pair in enumerate(pairs):
        if pair.changed:
            members[pair.transition, pair.rule].append(index)
    if not members:
        return
    columns, items = varied_sizes(pairs), []
    largest = sorted(members.items(), key=lambda item: -len(item[1]))[:_MOST_GROUPS]
    for (transition, rule), indices in largest:
        group = [pairs[index] for index in indices]
        example = max(group, key=lambda pair: pair.ratio or 0)
        words = [f"{len(group):,}: {transition}, by {rule}."]
        if ratios := [pair.ratio for pair in group if pair.ratio]:
            low, middle, high = (significant(f(ratios)) for f in (min, median, max))
            words.append(f"Time* {middle}x" + (f" ({low} to {high})." if low != high else "."))
        if span := where(columns, indices):
            words.append(f"At {span}.")
        items.append(" ".join([*words, f"For {example.before.op}: {example.cause}"]))
    if (more := len(members) - _MOST_GROUPS) > 0:
        items.append(f"{counted(more, 'smaller group')}: export JSON to see every change.")
    yield Heading("By transition and deciding rule")
    yield Bullets(items)


def _ranked(heading: str, pairs: Sequence[Pair]) -> Iterator[Block]:
    shown = pairs[:_MOST_ROWS]
    if not shown:
        return
    yield Heading(heading + (f": {len(shown)} of {len(pairs):,}" if pairs[len(shown) :] else ""))
    rows = [
        (
            pair.kind,
            _times(pair.before.latency_us, pair.after.latency_us),
            f"{_choice(pair.before)} → {_choice(pair.after)}",
            pair.target,
            _named(pair.before),
        )
        for pair in shown
    ]
    yield Grid(("Kind", "Time*", "Tile", "Target", "Problem"), rows)
    failures = (pair.after.failure for pair in shown if pair.before.status == "ok")
    yield from (Note("error", text) for text in dict.fromkeys(filter(None, failures)))


def _named(row: Row) -> str:
    return row.problem if row.tag in row.problem else f"{row.problem} {row.tag}"


def _choice(row: Row) -> str:
    return row.tile or row.pipeline or ("no kernel" if row.status == "ok" else row.status)
