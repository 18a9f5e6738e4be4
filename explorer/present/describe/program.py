"""A program's prediction: its kernels, by their share of the time."""

from collections.abc import Iterator
from itertools import islice

from iree_explorer.ir.program import Program
from iree_explorer.predict.prediction import Prediction
from iree_explorer.predict.rows import row_of
from iree_explorer.predict.table import Table
from iree_explorer.present.describe.prediction import not_ported_blocks
from iree_explorer.present.describe.tables import time_grid
from iree_explorer.present.markup.blocks import Block, Title
from iree_explorer.support.result import Note
from iree_explorer.support.words import counted

_MOST_ROWS = 200


def program_blocks(prediction: Prediction, program: Program) -> Iterator[Block]:
    kernels, setup = program.kernels, prediction.setup
    ported = f"{len(kernels) - len(prediction.not_ported):,} ported"
    yield Title(str(program), f"{setup}, {counted(len(kernels), 'kernel')}, {ported}")
    if kernels:
        rows = [row_of(part, x.name, x.launches) for x, part in zip(kernels, prediction.parts)]
        yield from time_grid(Table(rows, setup), _MOST_ROWS)
        yield Note("info", "Add kernel=NAME, or its dispatch's number, for one kernel's reasons.")
    else:
        yield Note("info", "IREE forms no kernel of it. A tuning spec goes in a flag.")
    for advice in prediction.warnings[:_MOST_ROWS]:
        yield Note("error" if advice.id == "failure" else "warning", str(advice))
    yield from islice(not_ported_blocks(prediction), 2 * _MOST_ROWS)
    yield from (Note("info", note) for note in program.notes)
