"""A CSV, TSV or JSON file as people save it, read into problems and their other columns."""

import csv
import io
import json
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any, NamedTuple

from iree_explorer.inputs.columns import Columns, plain_name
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


type _Reader = Callable[[str, Columns, Sequence[str], Set[str]], Record | BadRow]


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
        if not any(cell.strip("-:") for cell in row):
            continue
        if row[0].startswith("#"):  # a comment, unless it is a whole row with a label such as #1
            labelled = names[0] == columns.tag or names[0] not in columns.known
            if labelled and len(row) >= len(names) and not any(row[len(names) :]):
                found = read(where, columns, row, frozenset())
                if isinstance(found, Record) or re.fullmatch(r"#\w+", row[0]):
                    yield found
        elif _is_total(row, columns):
            notes.add(f"The row of totals, {where}, is left out.")
        elif any(row[len(names) :]):
            yield BadRow(where, f"It has {len(row)} cells, and the header {len(names)}.")
        elif [cell.lower() for cell in row[: len(names)]] != names:  # else files were joined
            yield read(where, columns, list(map(_unguarded, row)), frozenset())


def _unguarded(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(FORMULA_STARTS) else cell


def lines_of(text: str) -> Iterator[str]:
    """With any system's line ends, and a piece at a time: StringIO takes four bytes a letter."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + 2**16) + 1 or len(text)
        yield from io.StringIO(text[start:end], None)
        start = end


def _is_total(row: Sequence[str], columns: Columns) -> bool:
    """Beside a problem column, such a word in the first cell is a tag."""
    is_tag = columns.problem not in (None, columns.names[0])
    return not is_tag and bool(_TOTAL.fullmatch(row[0]))


def _record(
    notes: set[str],
    folder: Path | None,
    where: str,
    columns: Columns,
    row: Sequence[str],
    shared: Set[str],
) -> Record | BadRow:
    cells = {name: cell for name, cell in zip(columns.names, row) if cell}
    try:
        return Record(where, columns.problems(cells, shared, notes, folder), cells, columns)
    except InputError as error:
        return BadRow(where, str(error))


def _json_records(text: str, read: _Reader) -> Iterator[Record | BadRow]:
    headers: dict[tuple[str, ...], Columns] = {}
    for number, (item, shared) in enumerate(_json_items(_json(text)), 1):
        where = f"item {number}"
        if not isinstance(item, dict | str):
            yield BadRow(where, f"Expected an object or a problem line, not {shorten(item)}.")
            continue
        own = {"problem": item} if isinstance(item, str) else _by_name(item)
        cells = shared | own
        header = tuple(cells)
        columns = headers.get(header) or headers.setdefault(header, Columns(header))
        if columns.problem or columns.ops:
            yield read(
                where,
                columns,
                [_cell(value) for value in cells.values()],
                shared.keys() - own.keys(),
            )
        else:
            yield BadRow(where, columns.lack() or "It has neither a problem nor an op's sizes.")


def _json(text: str) -> Any:
    """One document, or one on each line."""
    try:
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            return json.loads(f"[{','.join(filter(str.strip, text.split(chr(10))))}]")
    except (ValueError, RecursionError) as error:
        raise InputError(f"This is not valid JSON: {error}.") from None


def _json_items(document: Any) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Each row, with what the document around it says of all its rows."""
    if isinstance(document, list):
        yield from ((item, {}) for item in document)
        return
    if document.get("format_version", EXPORT_VERSION) != EXPORT_VERSION:
        raise InputError("This file is of another format_version. Update iree-explorer.")
    named = _by_name(document)
    lists = [
        name
        for name, value in named.items()
        if name not in SETTINGS and isinstance(value, list) and isinstance(value[0], dict | str)
    ]
    if len(lists) > 1:
        raise InputError("The JSON has several lists. Keep just the one of problems.")
    if not lists:
        yield document, {}
    elif lists == ["sweeps"] and all(isinstance(x, dict) for x in named["sweeps"]):
        yield from chain.from_iterable(map(_json_items, named["sweeps"]))
    else:
        rows = named.pop(lists[0])
        yield from zip(rows, repeat({k: v for k, v in named.items() if not isinstance(v, dict)}))


def _by_name(item: dict[str, Any]) -> dict[str, Any]:
    return {plain_name(key): value for key, value in item.items() if value not in (None, "", [])}


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return shlex.join(map(str, value))
    return "" if value is None else str(value).strip()
