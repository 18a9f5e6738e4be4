"""What each of upstream's changes did to a workload."""

from collections.abc import Iterator

from iree_explorer.compare.history import UNDO, History
from iree_explorer.heuristics.patches import PATCHES
from iree_explorer.present.describe.diff import named, speedup, times
from iree_explorer.present.markup.blocks import Block, Bullets, Caption, Grid, Title
from iree_explorer.support.result import Note
from iree_explorer.support.words import counted


def history_blocks(history: History) -> Iterator[Block]:
    yield Title(history.title, str(history.setup))
    moved, count = history.moved, len(history.diffs) + len(history.unknown)
    changes = counted(count, "upstream change")
    unknown = f", and {len(history.unknown)} may have" * bool(history.unknown)
    yield Note("info", f"Of {changes}, {len(moved)} moved these problems{unknown}.")
    rows, reasons = [], []
    for name, found in moved.items():
        most = max(found.changes, key=lambda x: abs(x.before.total_us - x.after.total_us))
        counts = (found.changes, found.gains, found.regressions)
        figures = (speedup(found.speedup), times(*found.totals))
        rows.append([name.removeprefix(UNDO), *(f"{len(x):,}" for x in counts), *figures])
        patch, effect = PATCHES[name], times(most.before.latency_us, most.after.latency_us)
        reasons.append(
            f"{rows[-1][0]} (iree-org/iree@{patch.commit}). Without it: {patch.summary} Moved most:"
            f" {named(most.before)}. {most.transition}{f', {effect}*' * bool(most.ratio)}."
        )
    if moved:
        yield Grid(("Change", "Moved", "Gains*", "Regressions*", "Geomean*", "Total*"), rows)
        yield Bullets(reasons)
    if history.unknown:
        numbers = ", ".join(name.removeprefix(UNDO) for name in history.unknown)
        cause = "they set split sizes, and the compiler has already formed these dispatches"
        yield Note("warning", f"The effect of {numbers} is unknown: {cause}.")
    yield from history.notes
    yield Caption(
        "* Estimated, from today's rules without that one change to today's rules. For every"
        f" problem that a change moved, run diff with --before-patch {UNDO}N."
    )
