"""What a search over the knobs found."""

from collections.abc import Iterator

from iree_explorer.compare.diff import Diff
from iree_explorer.heuristics.knobs import KNOBS
from iree_explorer.present.describe.diff import ranked, speedup
from iree_explorer.present.markup.blocks import (
    Block,
    Bullets,
    Caption,
    Code,
    Grid,
    Headlines,
    Title,
)
from iree_explorer.support.result import Note
from iree_explorer.support.words import counted
from iree_explorer.tuning.knob_search import KnobSearch


def knob_search_blocks(search: KnobSearch) -> Iterator[Block]:
    held_out = search.held_out
    yield Title(search.title, f"{held_out.title}, on {', '.join(held_out.setups)}")
    if search.values:
        scope = counted(len(held_out.pairs), "held-out problem")
        mean = speedup(held_out.speedup)
        yield Headlines([(mean, f"estimated geometric mean speedup over {scope}")])
        if (held_out.speedup or 1) <= 1:
            yield Note("warning", "The gain doesn't carry over to the held-out half.")
        halves = [_half("Held out", held_out), _half("Fitted", search.fitted)]
        slower = f"Over {held_out.tolerance:.0%} slower*"
        yield Grid(("Half", "Problems", "Changed", "Speedup*", slower, "Worst*"), halves)
        rows = [(name, str(KNOBS[name].default), str(x)) for name, x in search.values.items()]
        yield Grid(("Knob", "IREE", "Found"), rows)
        yield from ranked("Held-out regressions", held_out.regressions, held_out)
        yield Code("For the whole diff, with the constants to edit in IREE", str(held_out.command))
    else:
        yield Note("info", "No values clearly beat IREE's on these problems.")
    tried, knobs = counted(search.tried, "set"), counted(len(search.knobs), "knob")
    yield Bullets(
        [
            f"Tried {tried} of values of the {knobs} that matter here, with seed {search.seed}.",
            f"Ruled out {search.ruled_out:,} for a new failure or spill in either half.",
        ]
    )
    if not search.complete:
        yield Note("warning", "The search was stopped early. A larger budget may find more.")
    yield from search.notes
    yield Caption("* Estimated, and a search favours the model's errors. Time it on a GPU.")


def _half(name: str, diff: Diff) -> list[str]:
    ratios = [pair.ratio for pair in diff.pairs if pair.ratio]
    slower = sum(ratio > 1 + diff.tolerance for ratio in ratios)
    share = f"{slower:,} ({slower / max(1, len(ratios)):.1%})"
    counts = (f"{len(x):,}" for x in (diff.pairs, diff.changes))
    return [name, *counts, speedup(diff.speedup), share, speedup(1 / max(ratios, default=1))]
