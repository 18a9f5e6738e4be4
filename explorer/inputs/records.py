"""A CSV, TSV or JSON file as people save it, read into problems and their other columns."""

import csv
import io
import json
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from iree_explorer.inputs.columns import Columns
from iree_explorer.inputs.entries import FORMULA_STARTS, SETTINGS, BadRow
from iree_explorer.ir.errors import InputError, shorten
from iree_explorer.ir.program import Problem

EXPORT_VERSION = 1  # of an exported sweep

_SEPARATORS = ",;\t| "
_TOTAL = re.compile(r"(grand |sub)?totals?:?", re.IGNORECASE)
_HEADER_WITHIN = 50  # lines


class Record(NamedTuple):
    where: str  # "line 7", or in JSON "item 7"
    ops: list[Problem]  # several, if the row has a range
    cells: Mapping[str, str]  # by each column's plain_name, without the empty ones
    columns: Columns


_Reader = Callable[[str, Columns, Sequence[str]], Record | BadRow]


def read_records(
    text: str, notes: set[str], folder: Path | None = None
) -> Iterator[Record | BadRow] | None:
    """None if the text is neither JSON nor has a header. What is assumed is added to `notes`."""
    read = partial(_record, notes, folder)
    start = text[:1000].lstrip()
    if start.startswith("{") or (start[:1] == "[" and start[1:].lstrip()[:1] in '{["]'):
        return _json_records(text, read)
    lack = None
    for number, line in enumerate(islice(io.StringIO(text[: 2**20], None), _HEADER_WITHIN), 1):
        for separator in _SEPARATORS if "=" not in line and len(line) < 2**16 else ():
            header: list[str] = next(_reader([line.strip("\n")], separator), [])
            columns = Columns(header, "," if separator == ";" else ".")
            prose = separator == " " or line.startswith("#")  # may well mention M, N and K
            if prose and not set(columns.names) <= {*columns.known, ""}:
                continue
            if columns.ops or (columns.problem and (len(header) > 1 or separator == " ")):
                return _rows(text, number, separator, columns, read, notes)
            lack = lack or columns.lack()
    if lack:
        raise InputError(lack)
    return None


def _reader(lines: Any, separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _rows(
    text: str, header_line: int, separator: str, columns: Columns, read: _Reader, notes: set[str]
) -> Iterator[Record | BadRow]:
    names = columns.names
    for name in columns.known:
        if names.count(name) > 1:
            raise InputError(f"Line {header_line} has two columns called {name}.")
    lone = len(names) == 1  # then nothing is separated, and a problem may hold any character
    reader = _reader(islice(lines_of(text), header_line, None), "\0" if lone else separator)
    while True:
        where = f"line {header_line + reader.line_num + 1}"
        try:
            row = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            yield BadRow(where, f"{str(error).capitalize()}. Is a quote left open?")
            continue
        if not any(cell.strip("-:") for cell in row) or _is_comment(row, columns):
            continue
        if _is_total(row, columns):
            notes.add(f"The row of totals, {where}, is left out.")
        elif any(row[len(names) :]):
            yield BadRow(where, f"It has {len(row)} cells, and the header {len(names)}.")
        elif [cell.lower() for cell in row[: len(names)]] != names:  # else files were joined
            yield read(where, columns, list(map(_unguarded, row)))


def _unguarded(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(FORMULA_STARTS) else cell


def lines_of(text: str) -> Iterator[str]:
    """With any system's line ends, and a piece at a time: StringIO takes four bytes a letter."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + 2**16) + 1 or len(text)
        yield from io.StringIO(text[start:end], None)
        start = end


def _is_comment(row: Sequence[str], columns: Columns) -> bool:
    """A tag may start with # too, but then the row has all its cells."""
    tagged = columns.names[0] == columns.tag and len(row) >= len(columns.names) and any(row[1:])
    return row[0].startswith("#") and not tagged


def _is_total(row: Sequence[str], columns: Columns) -> bool:
    """Beside a problem column, such a word in the first cell is a tag."""
    is_tag = columns.problem not in (None, columns.names[0])
    return not is_tag and bool(_TOTAL.fullmatch(row[0]))


def _record(
    notes: set[str], folder: Path | None, where: str, columns: Columns, row: Sequence[str]
) -> Record | BadRow:
    cells = {name: cell for name, cell in zip(columns.names, row) if cell}
    try:
        return Record(where, columns.problems(cells, notes, folder), cells, columns)
    except InputError as error:
        return BadRow(where, str(error))


def _json_records(text: str, read: _Reader) -> Iterator[Record | BadRow]:
    items, shared = _json_items(text)
    headers: dict[tuple[str, ...], Columns] = {}
    for number, item in enumerate(items, 1):
        where = f"item {number}"
        if not isinstance(item, dict | str):
            yield BadRow(where, f"Expected an object or a problem line, not {shorten(item)}.")
            continue
        cells = shared | (item if isinstance(item, dict) else {"problem": item})
        header = tuple(cells)
        columns = headers.get(header) or headers.setdefault(header, Columns(header))
        if columns.problem or columns.ops:
            yield read(where, columns, [_cell(value) for value in cells.values()])
        else:
            yield BadRow(where, columns.lack() or "It has neither a problem nor an op's sizes.")


def _json_items(text: str) -> tuple[Sequence[Any], dict[str, Any]]:
    """The rows, and what the document says of them all."""
    try:
        try:
            document = json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            document = json.loads(f"[{','.join(filter(str.strip, text.split(chr(10))))}]")
    except (ValueError, RecursionError) as error:
        raise InputError(f"This is not valid JSON: {error}.") from None
    if isinstance(document, list):
        return document, {}
    if document.get("format_version", EXPORT_VERSION) != EXPORT_VERSION:
        raise InputError("This file is of another format_version. Update iree-explorer.")
    shared = {name: document[name] for name in SETTINGS if name in document}
    lists = [
        value
        for name, value in document.items()
        if name not in shared and isinstance(value, list) and value
        if isinstance(value[0], dict | str)
    ]
    if len(lists) > 1:
        raise InputError("The JSON has several lists. Keep just the one of problems.")
    return (lists[0], shared) if lists else ([document], {})


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return shlex.join(map(str, value))
    return "" if value is None else str(value).strip()
