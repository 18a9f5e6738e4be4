"""A sweep's rows as CSV and JSON."""

import csv
import io
import json

from iree_explorer.sweeps.table import SOURCES, Table
from iree_explorer.targets.hardware import gpu_for
from iree_explorer.targets.known import IREE_VERSION

FORMAT_VERSION = 1


def to_csv(table: Table) -> bytes:
    """The columns after `estimated_for` are estimates; those before it are given or ported."""
    columns = {}
    for name in table.columns:
        if SOURCES.get(name) == "estimated" and "estimated_for" not in columns:
            columns["estimated_for"] = [gpu_for(table.target).name] * len(table)
        columns[name] = table[name]
    if table.flags:  # a spreadsheet would take a leading dash for a formula
        columns["flags"] = [f" {flags}" for flags in columns["flags"]]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    for row in zip(*columns.values()):
        writer.writerow(f"{cell:.6g}" if isinstance(cell, float) else cell for cell in row)
    return text.getvalue().encode()


def to_json(table: Table) -> bytes:
    names = [name for name in table.columns if name not in ("target", "flags")]
    document = {
        "format": "iree-explorer sweep",
        "format_version": FORMAT_VERSION,
        "iree_version": IREE_VERSION,
        "target": table.target.name,
        "flags": table.flags,
        "estimated_for": gpu_for(table.target).name,
        "sources": SOURCES,
        "rows": [dict(zip(names, row)) for row in zip(*(table[name] for name in names))],
    }
    return json.dumps(document).encode() + b"\n"
