"""Several tables in one CSV or JSON file."""

from collections.abc import Sequence
from itertools import chain, islice

from iree_explorer.inputs.records import EXPORT_VERSION
from iree_explorer.predict.table import Table
from iree_explorer.present.files.data import csv_pieces, to_json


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
