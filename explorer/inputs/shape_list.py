"""A list of problems with their tags and repeat counts, from a file, a paste or an upload."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
lazy import json

from iree_explorer.inputs.entries import SETTINGS, BadRow, Entry, Workload
from iree_explorer.inputs.lines import check_count, parse_op
from iree_explorer.inputs.notations.any_line import problems_on
from iree_explorer.inputs.programs import is_bytecode, is_mlir, program_of
from iree_explorer.ir.errors import InputError, shorten
from iree_explorer.ir.fields import SIZE
from iree_explorer.ir.program import Program
from iree_explorer.support.bulk import in_bulk
from iree_explorer.support.files import as_text
lazy from iree_explorer.inputs.columns import whole_number
lazy from iree_explorer.inputs.records import Record, lines_of, read_records

_LABEL = re.compile(r'(?<!\S)(?:(tag|count|repeats)=("(?:[^"\\]|\\.)*"|\S*)|#.*)', re.IGNORECASE)
_UNIQ_COUNT = re.compile(r"([0-9]+)\s+(?=[^\s0-9])")
_FENCE = re.compile(r"^```\w*[ \t]*(?=\r?$)", re.MULTILINE)  # around a paste from Markdown
_OUR_COLUMNS = {*SETTINGS, "", "index", "id", "no"}


@in_bulk()
def parse_workload(
    data: str | bytes, name: str = "The list", folder: Path | None = None
) -> Workload:
    """Problem lines, other tools' commands, CSV, TSV, JSON or MLIR. Not all rows may be bad.

    Rows may name MLIR files only if there is a `folder` to look in.
    """
    if is_bytecode(data):
        return Workload(name, [Entry(program_of(data, name))])
    text = _FENCE.sub("", as_text(data, name))
    if is_mlir(text):
        return Workload(name, [Entry(Program(label=name, source=text))])
    notes: set[str] = set()
    settings: dict[str, set[str]] = {name: set() for name in SETTINGS}
    entries: list[Entry] = []
    bad_rows: list[BadRow] = []
    try:
        records = read_records(text, notes, folder)
        lines = _lines(text, notes, folder)
        for found in lines if records is None else _rows(records, settings, notes):
            if isinstance(found, BadRow):
                bad_rows.append(found)
            else:
                entries += found
            check_count(len(entries) + len(bad_rows))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    if not entries:
        raise InputError(f"{name}, {bad_rows[0]}" if bad_rows else f"{name} holds no problems.")
    named = frozendict(
        {column: frozenset(found) for column, found in settings.items() if any(found)}
    )
    return Workload(name, entries, bad_rows, sorted(notes), named)


def parse_line(line: str, folder: Path | None = None) -> Workload:
    notes: set[str] = set()
    entries = entries_on(line, notes, folder) or [
        Entry(parse_op(""))
    ]  # which says that it is empty
    return Workload("The line", entries, notes=sorted(notes))


def entries_on(line: str, notes: set[str], folder: Path | None) -> list[Entry]:
    """A line may have tag=, count= and a # comment, or start with the count of `uniq -c`."""
    labels = {x[1].lower(): x[2] for x in _LABEL.finditer(line) if x[1]}
    line = _LABEL.sub("", line).strip()
    repeats = SIZE.read("count", labels.get("count", labels.get("repeats", "1")))
    if leading := _UNIQ_COUNT.match(line):
        line, repeats = line[leading.end() :], repeats * SIZE.read("count", leading[1])
    tag = labels.get("tag", "")
    try:
        tag = json.loads(tag, strict=False) if tag.startswith('"') else tag
    except ValueError:
        raise InputError(f"The tag {shorten(tag)} has an open quote or a stray \\.") from None
    return [Entry(op, tag, repeats) for op in problems_on(line, notes, folder)] if line else []


def _lines(text: str, notes: set[str], folder: Path | None) -> Iterator[list[Entry] | BadRow]:
    carried: list[str] = []
    for number, line in enumerate(lines_of(f"{text}\n\n"), 1):
        carried.append(line.rstrip().removesuffix("\\"))
        if line.rstrip().endswith("\\"):  # a shell command goes on
            continue
        try:
            yield entries_on(" ".join(carried), notes, folder)
        except InputError as error:
            yield BadRow(f"line {number - len(carried) + 1}", str(error))
        carried.clear()


def _rows(
    records: Iterable[Record | BadRow], settings: dict[str, set[str]], notes: set[str]
) -> Iterator[list[Entry] | BadRow]:
    headers = set()
    for record in records:
        if isinstance(record, BadRow):
            yield record
            continue
        where, ops, cells, columns = record
        headers.add(columns)
        for name, values in settings.items():
            values.add(cells.get(name, ""))
        tag = cells.get(columns.tag or "\0", "")
        try:
            count = whole_number(
                "count", cells.get(columns.repeats or "\0", "1"), columns.decimal_mark
            )
            repeats = SIZE.read("count", count)
        except InputError as error:
            yield BadRow(where, str(error))
        else:
            yield [Entry(op, tag, repeats) for op in ops]
    # Beside a problem column, the others are results. Beside sizes, one may be misspelt.
    unused = {x for h in headers if not h.problem for x in h.names if x not in h.known}
    if unused := unused - _OUR_COLUMNS:
        notes.add(f"Columns that are not used: {shorten(', '.join(sorted(unused)), 200)}.")
