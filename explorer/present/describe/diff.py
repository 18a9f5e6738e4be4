"""A diff put into words, and into plain data."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from random import Random
from statistics import median

from iree_explorer.compare.change_map import varied_sizes, where
from iree_explorer.compare.diff import Diff, mean_speedup, totals_of
from iree_explorer.compare.pairs import KINDS, Pair
from iree_explorer.predict.rows import Row
from iree_explorer.present.describe.boo_lines import boo_line
from iree_explorer.present.markup.blocks import (
    Block,
    Bullets,
    Caption,
    Code,
    Grid,
    Heading,
    Headlines,
    Title,
)
from iree_explorer.support.result import Note
from iree_explorer.support.words import counted, duration
from iree_explorer.targets.known import LANES

_MOST_GROUPS, _MOST_ROWS, _MOST_MAPS = 12, 10, 4
_MOST_TRACED = 300
_NOISE = 0.02  # a measured change below this has no direction


def diff_blocks(diff: Diff) -> Iterator[Block]:
    """As a pull request has it: the mean, the losses and gains, then how to make it again."""
    targets = list(dict.fromkeys(pair.target for pair in diff.pairs))
    yield Title(diff.title, ", ".join(targets))
    yield from _means(diff)
    yield _verdict(diff, len(targets))
    if not diff.complete:
        yield Note("warning", f"Cancelled after {counted(len(diff.pairs), 'problem')}.")
    if left := sum(not pair.compared for pair in diff.pairs):
        yield Note("warning", f"Not ported, and so not compared: {counted(left, 'problem')}.")
    both = [f"Flags of both: {flags}"] if (flags := diff.command.shared_flags) else []
    yield Bullets([f"Before: {diff.before}", f"After: {diff.after}", *both])
    for heading, pairs in (("Regressions", diff.regressions), ("Gains", diff.gains)):
        yield from ranked(f"Measured {heading.lower()}", [x for x in pairs if x.measured], diff)
    for heading, pairs in (("Regressions", diff.regressions), ("Gains", diff.gains)):
        yield from ranked(heading, [x for x in pairs if not x.measured], diff)
    yield Code("To make this diff again", str(diff.command))
    yield from diff.notes
    if all(pair.kind == "same" for pair in diff.pairs):
        return
    yield from _counts(diff)
    yield from _groups(diff.pairs)
    for found in diff.maps[:_MOST_MAPS] if len(diff.pairs) > len(targets) else ():
        yield Code(f"Where, on {', '.join(found.targets)}", found.text())
    yield Caption(
        "* Estimated by the model, not measured. A speedup is the time before over the time after,"
        f" and is a gain or a regression if they differ by more than {diff.tolerance:.0%}. Totals"
        " count every repeat, of the problems that have a time on both sides."
    )


def speedup(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}x" if 0.95 < value < 1.05 else f"{value:,.2f}x"


def _means(diff: Diff) -> Iterator[Block]:
    weighted = ", weighted by count" * any(pair.before.repeats != 1 for pair in diff.pairs)
    moved = [pair for pair in diff.pairs if pair.kind != "same"]
    if timed := [pair for pair in moved if pair.measured_ratio]:
        scope = f"{len(timed):,} of the " * (len(timed) < len(moved))
        scope += counted(len(moved), "changed problem")
        mean = speedup(diff.measured_speedup)
        yield Headlines([(mean, f"measured geometric mean speedup over {scope}{weighted}")])
        yield _scored(timed)
    if known := [pair for pair in diff.pairs if pair.ratio]:
        scope = counted(len(known), "problem")
        figures = [
            (speedup(diff.speedup), f"estimated geometric mean speedup over {scope}{weighted}")
        ]
        if 0 < len(moved := [pair for pair in moved if pair.ratio]) < len(known):
            mean = speedup(mean_speedup((pair.ratio, pair.before.repeats) for pair in moved))
            figures.append((mean, f"over the {len(moved):,} that change"))
        yield Headlines(figures)


def _scored(timed: Sequence[Pair]) -> Note:
    """How the estimates did."""
    both = [(x.ratio, x.measured_ratio) for x in timed if x.ratio and x.measured_ratio]
    if not both:
        return Note("info", "None of those has an estimate on both sides.")
    error = median(abs(measured / estimated - 1) for estimated, measured in both)
    text = f"The estimated speedups were off by {error:.0%} at the median"
    if clear := [(a, b) for a, b in both if abs(b - 1) > _NOISE]:
        right = sum((a - 1) * (b - 1) > 0 for a, b in clear)
        text += f", and had the right direction for {right:,} of the {len(clear):,} that moved by"
        text += f" more than {_NOISE:.0%}"
    return Note("info", f"{text}.")


def _verdict(diff: Diff, targets: int) -> Note:
    over = f" ({len(diff.pairs) // targets:,} on each of {targets} targets)" if targets > 1 else ""
    share = f"{len(diff.changes):,} of {counted(len(diff.pairs), 'problem')}{over}"
    worse = counted(len(diff.regressions), "regression") if diff.regressions else "no regression"
    better = counted(len(diff.gains), "gain") if diff.gains else "no gain"
    text = f"IREE's choice changes for {share}, with {worse} and {better}."
    if faster := sum((x.measured_ratio or x.ratio or 1) < 1 for x in diff.regressions):
        text += (
            f" Losing MFMA or going scalar counts as a regression even if faster ({faster:,} here)."
        )
    return Note("warning" if diff.regressions else "good", text)


def _counts(diff: Diff) -> Iterator[Block]:
    kinds = [kind for kind in KINDS if kind not in ("changed", "same")]
    mark = "" if all(x.measured or x.kind == "same" for x in diff.pairs) else "*"
    header = [kind[0].upper() + kind[1:] + mark * kind.endswith("er") for kind in kinds]
    rows = []
    for target, group in groupby(diff.pairs, lambda pair: pair.target):
        pairs = list(group)
        tally = Counter(pair.kind for pair in pairs)
        counts = (sum(pair.changed for pair in pairs), *(tally[kind] for kind in kinds))
        rows.append([target, *(f"{x:,}" for x in counts), times(*totals_of(pairs))])
    yield Heading("By target")
    yield Grid(("Target", "Changed", *header, "Total*"), rows)


def times(before: float | None, after: float | None) -> str:
    if not (before and after):
        return "-"
    return f"{duration(before)} → {duration(after)} ({speedup(before / after)})"


def _groups(pairs: Sequence[Pair]) -> Iterator[Block]:
    """By transition and deciding rule. Of a very common transition, only a sample is traced."""
    by_transition = defaultdict[str, list[int]](list)
    for index, pair in enumerate(pairs):
        if pair.changed:
            by_transition[pair.transition].append(index)
    members = defaultdict[tuple[str, str], list[int]](list)
    for transition, indices in by_transition.items():
        if len(indices) > _MOST_TRACED:
            sample = Random(0).sample(indices, _MOST_TRACED)
            rules = " and ".join(x for x, _ in Counter(pairs[i].rule for i in sample).most_common())
            members[transition, f"{rules} in a sample of {_MOST_TRACED}"] = indices
        else:
            for index in indices:
                members[transition, pairs[index].rule].append(index)
    if not members:
        return
    columns, largest = varied_sizes(pairs), sorted(members, key=lambda key: -len(members[key]))
    items = [
        _group(*key, [pairs[i] for i in members[key]], where(columns, members[key]))
        for key in largest[:_MOST_GROUPS]
    ]
    if (more := len(members) - _MOST_GROUPS) > 0:
        items.append(f"{counted(more, 'smaller group')}: export JSON to see every change.")
    yield Heading("What changes, and why")
    yield Bullets(items)


def _group(transition: str, rule: str, group: Sequence[Pair], span: str) -> str:
    words = [f"{transition}, for {counted(len(group), 'problem')}, decided by {rule}."]
    if ratios := [1 / pair.ratio for pair in group if pair.ratio]:
        low, middle, high = (speedup(f(ratios)) for f in (min, median, max))
        spread = f" at the median, from {low} to {high}" * (low != high)
        words.append(f"The speedup* is {middle}{spread}.")
    example = max(group, key=lambda pair: pair.ratio or 0)
    words += [f"At {span}."] * bool(span)
    return " ".join([*words, f"For example, {example.before.op}: {example.cause}"])


def ranked(heading: str, pairs: Sequence[Pair], diff: Diff) -> Iterator[Block]:
    shown = pairs[:_MOST_ROWS]
    if not shown:
        return
    yield Heading(
        heading + (f": the {len(shown)} largest of {len(pairs):,}" * (len(pairs) > len(shown)))
    )
    rows = [_cells(pair, diff) for pair in shown]
    header = [name for name in rows[0] if any(row[name] for row in rows)]
    yield Grid(header, [[row[name] for name in header] for row in rows])
    failures = (
        pair.measured.diagnosis if pair.measured else pair.after.failure
        for pair in shown
        if pair.kind in ("LDS overflow", "new failure")
    )
    yield from (Note("error", text) for text in dict.fromkeys(filter(None, failures)))


def _cells(pair: Pair, diff: Diff) -> dict[str, str]:
    """By column. One that is empty in all rows is left out."""
    old, new, mark = pair.before.latency_us, pair.after.latency_us, "*"
    if pair.measured:
        (old, new, _), mark = pair.measured, ""
    return {
        f"Before{mark}": duration(old) if old else "-",
        f"After{mark}": duration(new) if new else "-",
        f"Speedup{mark}": speedup(old / new if old and new else None),
        "Estimate*": speedup(pair.ratio and 1 / pair.ratio) if pair.measured else "",
        "Kind": "" if pair.kind in ("slower", "faster") else pair.kind,
        "Count": f"{pair.before.repeats:,}" if pair.before.repeats != 1 else "",
        "Change": _change(pair),
        "Target": pair.target if len(diff.setups) > 1 else "",
        "Problem": named(pair.before),
        "BOO driver line": boo_line(pair.before.op) or "",
    }


def named(row: Row) -> str:
    return row.problem if row.tag in row.problem else f"{row.problem} {row.tag}"


def _change(pair: Pair) -> str:
    """The tiles, and whatever else differs between two that are on the same pipeline."""
    old, new = pair.before, pair.after
    words = [f"{_choice(old)} → {_choice(new)}" if _choice(old) != _choice(new) else _choice(old)]
    if old.pipeline != new.pipeline and old.tile and new.tile:
        words.append(f"now {new.pipeline}")
    elif old.threads and new.threads:
        if old.threads != new.threads:
            words.append(f"{-(-old.threads // LANES)} → {-(-new.threads // LANES)} waves")
        words += [f"now {new.intrinsic}"] * bool(new.intrinsic and new.intrinsic != old.intrinsic)
        words += ["DMA gained" if new.dma else "DMA lost"] * (old.dma != new.dma)
        words += [f"{old.kernels} → {new.kernels} kernels"] * (old.kernels != new.kernels)
    if pair.changed and old.choice == new.choice:  # as a swizzle or the padding
        words.append(f"by {pair.rule}")
    return ", ".join(words)


def _choice(row: Row) -> str:
    return row.tile or row.pipeline or ("no kernel" if row.status == "ok" else row.status)
