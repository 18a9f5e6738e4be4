"""Whole tables as CSV or JSON."""

import csv
import io
from collections.abc import Sequence
from itertools import chain, islice

from iree_explorer.inputs.records import EXPORT_VERSION
from iree_explorer.predict.table import Table
from iree_explorer.present.files.data import as_cell, csv_pieces, flags_cell, to_json
lazy from iree_explorer.compare.compiled_table import CompiledRow, CompiledTable
lazy from iree_explorer.toolchain.compiler import compiler_version


def tables_to_csv(tables: Sequence[Table]) -> bytes:
    """Under one header. A row's problem and target say which table it is of."""
    varied = tuple(dict.fromkeys(size for table in tables for size in table.varied))
    pieces = (
        islice(csv_pieces(table.schema._replace(varied=varied), table.rows), index > 0, None)
        for index, table in enumerate(tables)
    )
    return b"".join(chain(*pieces))


def tables_to_json(tables: Sequence[Table]) -> bytes:
    if len(tables) == 1:
        return to_json(tables[0])
    head = b'{"format": "iree-explorer sweeps", "format_version": %d, "sweeps": [' % EXPORT_VERSION
    return head + b", ".join(map(to_json, tables)) + b"]}\n"


def compiled_to_csv(table: CompiledTable) -> bytes:
    text, settings = io.StringIO(), (table.target, flags_cell(table.flags), compiler_version())
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow((*CompiledRow._fields, "target", "flags", "compiler_version"))
    writer.writerows(map(as_cell, row + settings) for row in table.rows)
    return text.getvalue().encode(errors="replace")
