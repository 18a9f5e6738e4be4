"""A sweep's rows as CSV and JSON, a piece at a time."""

import csv
import io
import json
import shlex
from collections.abc import Iterable, Iterator
from itertools import batched
from typing import Any

from iree_explorer.inputs.entries import FORMULA_STARTS
from iree_explorer.inputs.flags import Flags
from iree_explorer.inputs.records import EXPORT_VERSION
from iree_explorer.predict.rows import SOURCES, Row, Schema
from iree_explorer.predict.table import Table
from iree_explorer.targets.known import IREE_VERSION

_ROWS_A_PIECE = 1000


def as_cell(value: Any) -> Any:
    """Text that a spreadsheet would take for a formula gets the ' that marks it as text."""
    if isinstance(value, float):
        return f"{value:.6g}"
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value


def flags_cell(flags: Flags) -> str:
    """With a space first, since a spreadsheet would take a leading dash for a formula."""
    return f" {shlex.join(flags)}".rstrip()


def csv_pieces(schema: Schema, rows: Iterable[Row]) -> Iterator[bytes]:
    """The columns after `estimated_for` are estimates; those before it are given or ported."""
    gpu = schema.setup.estimated_for
    readers: dict[str, Any] = {}
    for name in schema.columns:
        if SOURCES.get(name) == "estimated":
            readers.setdefault("estimated_for", lambda _: gpu)
        readers[name] = schema.reader(name)
    flags = flags_cell(schema.setup.flags)
    readers["flags"] = lambda _: flags
    yield f"{','.join(readers)}\n".encode()
    for piece in batched(rows, _ROWS_A_PIECE, strict=False):
        text = io.StringIO()
        columns = (map(as_cell, map(read, piece)) for read in readers.values())
        csv.writer(text, lineterminator="\n").writerows(zip(*columns))
        yield text.getvalue().encode(errors="replace")


def json_pieces(schema: Schema, rows: Iterable[Row]) -> Iterator[bytes]:
    readers = {x: schema.reader(x) for x in schema.columns if x not in schema.settings}
    document = {
        "format": "iree-explorer sweep",
        "format_version": EXPORT_VERSION,
        "iree_version": IREE_VERSION,
        "target": schema.setup.target.name,
        **({"gpu": schema.setup.gpu_name} if schema.setup.gpu_name else {}),
        "flags": schema.setup.flags,
        "patches": [patch.name for patch in schema.setup.patches],
        "estimated_for": schema.setup.estimated_for,
        "sources": SOURCES,
        "rows": [],
    }
    yield json.dumps(document).removesuffix("]}").encode()
    for number, piece in enumerate(batched(rows, _ROWS_A_PIECE, strict=False)):
        objects = [{name: read(row) for name, read in readers.items()} for row in piece]
        yield (", " * bool(number) + json.dumps(objects)[1:-1]).encode()
    yield b"]}\n"


WRITERS = {"csv": csv_pieces, "json": json_pieces}


def to_json(table: Table) -> bytes:
    return b"".join(json_pieces(table.schema, table.rows))
