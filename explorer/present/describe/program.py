"""A program's prediction: the time of one call, where it goes, and what to do about it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from iree_explorer.ir.program import TRANSFERS, Program
from iree_explorer.predict.prediction import Prediction
from iree_explorer.predict.rows import row_of
from iree_explorer.predict.shares import Share, shares, shares_by_kind, short_name
from iree_explorer.present.describe.prediction import advice_note, not_ported_blocks
from iree_explorer.present.describe.tables import pipeline_cell
from iree_explorer.present.markup.blocks import (
    Amount,
    Bars,
    Block,
    Caption,
    Facts,
    Grid,
    Heading,
    Title,
)
from iree_explorer.support.result import Note
from iree_explorer.support.words import counted, duration, significant

_TRANSFER_NAMES = {"fill": "Fills", "copy": "Copies"}
_MOST_FUNCTIONS = 8
_MOST_ROWS = 15
_MOST_WARNINGS = 5
_MOST_NOT_PORTED = 20


def program_blocks(prediction: Prediction, program: Program) -> Iterator[Block]:
    count = len({kernel.name for kernel in program.kernels})
    missing = len(prediction.not_ported)
    detail = f"{prediction.setup}, {counted(count, 'kernel')}"
    yield Title(str(program), detail + f", {missing:,} not ported" * bool(missing))
    if len(program.signatures) > 1:
        yield from _functions(prediction, program)
    else:
        yield from _call(prediction, program)
    yield from islice(not_ported_blocks(prediction), 2 * _MOST_NOT_PORTED)
    if count:
        yield Caption("Add kernel=N after the file's name to see one kernel's config and reasons.")
    else:
        yield Note("info", "IREE forms no kernel of it. A tuning spec goes in a flag.")
    yield from (Note("info", note) for note in (*prediction.notes, *program.notes))


def _functions(prediction: Prediction, program: Program) -> Iterator[Block]:
    calls = [Prediction.of(program.called(x.name), prediction.setup) for x in program.signatures]
    rows = [(str(x), _time(call)) for x, call in zip(program.signatures, calls)]
    yield Grid(("Function", "One call*"), rows)
    yield Caption(
        f"* Estimated for {prediction.setup.estimated_for}. Choose a function with --function, and"
        " give its sizes with --input."
    )
    for signature, call in zip(program.signatures, calls[:_MOST_FUNCTIONS]):
        yield Heading(signature.name)
        yield from _call(call, program.called(signature.name))


def _time(call: Prediction) -> str:
    if call.latency_us is not None:
        return duration(call.latency_us)
    if call.failure:
        return "none: IREE fails"
    return "none: see below" if call.lacks else "none: a kernel is not ported"


def _call(call: Prediction, program: Program) -> Iterator[Block]:
    groups = shares(call)
    total = sum(group.total_us for group in groups)
    yield from (advice_note(x) for x in call.warnings if x.id == "failure")
    if call.lacks:
        yield Note("warning", f"No total. {call.lacks}")
    else:
        yield Facts(f"One call on {call.setup.estimated_for}", "estimated", _totals(call, total))
    if total and not call.lacks:
        kinds = [(kind, x.total_us) for kind, x in shares_by_kind(call).items() if x.total_us]
        rows = [(kind, us, f"{duration(us)} ({us / total:.0%})") for kind, us in kinds]
        yield Bars("Where the time goes", rows)
    if groups:
        yield from _kernel_grid(call, groups, 0 if call.lacks else total)
    warnings = [x for x in call.warnings if x.id != "failure"]
    for advice in warnings[:_MOST_WARNINGS]:
        cost = f" Up to {duration(advice.cost_us)} of a call is at stake."
        yield Note("warning", f"{advice}{cost * bool(advice.cost_us and not call.lacks)}")
    if (more := len(warnings) - _MOST_WARNINGS) > 0:
        yield Caption(f"{counted(more, 'smaller warning')} not shown; --json has them all.")


def _totals(call: Prediction, total: float) -> list[tuple[str, str]]:
    rows = [("Latency", _time(call))]
    if call.latency_us is None:
        left_out = sum(not part.dispatches for part in call.parts if not part.latency_us)
        without = f"without {counted(left_out, 'kernel')} with no estimate" * bool(left_out)
        built = "if IREE built every kernel" * any(x.failure and x.dispatches for x in call.parts)
        rows.append(
            ("Its kernels", f"{duration(total)} {', '.join(filter(None, [without, built]))}")
        )
    elif call.latency_us:
        rows.append(("Rate", f"{significant(call.op.flops / total / 1e6)} TFLOP/s"))
    assert isinstance(call.op, Program)
    counts = Counter[str]()
    for transfer in call.op.call.transfers:
        counts[transfer.kind] += transfer.times
    rows.append(("Launches", f"{sum(x.launches for x in call.op.kernels):,}"))
    return rows + [(name, f"{counts[x]:,}") for x, name in _TRANSFER_NAMES.items() if counts[x]]


def _kernel_grid(call: Prediction, groups: Sequence[Share], total: float) -> Iterator[Block]:
    """Those with no estimate come first, so that they are never cut off."""
    ordered = sorted(groups, key=lambda x: x.main.latency_us is not None or bool(x.main.lacks))
    if not total:
        ordered.sort(key=lambda x: not (x.main.dispatches and x.main.main.config.intrinsic))
    header = ("Share*", "Launches", "Each*", "TFLOP/s*", "Pipeline", "Tile", "kernel=", "Name")
    yield Grid(header, [_cells(call, group, total) for group in ordered[:_MOST_ROWS]])
    notes = ["* Estimated. Kernels with the same name and tile share a row."]
    if rest := ordered[_MOST_ROWS:]:
        share = f", with {sum(x.total_us for x in rest) / total:.1%} of the time" if total else ""
        notes.append(f"{counted(len(rest), 'more row')}{share}: sweep lists every kernel.")
    yield Caption(" ".join(notes))


def _cells(call: Prediction, group: Share, total: float) -> list[str]:
    row, us, launches = row_of(group.main), group.total_us, group.launches
    names = list(dict.fromkeys(short_name(part, call) for part, _ in group.parts))
    cells: list[str] = ["", Amount(f"{launches:,}", launches) if launches else "at load", "", ""]
    if us:
        cells[0] = Amount(f"{us / total:.1%}", us / total, us / total) if total else ""
        cells[2] = Amount(duration(us / launches), us / launches)
        if (rate := group.flops / us / 1e6) >= 1:  # below that it is a matter of memory
            cells[3] = Amount(significant(rate), rate)
    if group.name == TRANSFERS:
        return [cells[0], "", cells[2], "", "", "", "", "fills and copies, in all"]
    picks = ", ".join(names[:2]) + ", ..." * (len(names) > 2)
    return [*cells, pipeline_cell(row), row.tile or "", picks, group.name]
