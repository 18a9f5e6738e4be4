"""Reading what users bring, and writing files so that an interruption loses nothing."""

import io
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO
lazy import csv
lazy import gzip
lazy import zlib

lazy import charset_normalizer
lazy import python_calamine

from iree_explorer.ir.errors import InputError, shorten, unknown

MAX_BYTES = 100 * 2**20
_SPLIT = "Split it."
_GZIP, _WORKBOOKS = b"\x1f\x8b", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # their first bytes
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]
_outputs = ContextVar[tuple[Path, ...]]("outputs", default=())


def check_size(size: int, name: object, fix: str = _SPLIT) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name} is over the limit of {MAX_BYTES >> 20} MiB. {fix}")


def unzipped(data: bytes, name: object, fix: str = _SPLIT) -> bytes:
    """The contents of a gzip file, or any other bytes as they are."""
    if data.startswith(_GZIP):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{name} is a damaged gzip file: {error}.") from None
    check_size(len(data), name, fix)
    return data


def as_text(data: str | bytes, name: object) -> str:
    """Text in any usual encoding, gzipped or not. A workbook's sheet comes as CSV."""
    if isinstance(data, str):
        check_size(len(data), name)
        return data.removeprefix("\ufeff")
    data = unzipped(data, name)
    if data.startswith(_WORKBOOKS):
        return _sheet_as_csv(data, name)
    found = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1).best()
    if found is None or "\0" in (text := str(found)):
        raise InputError(f"{name} is neither text nor a workbook.")
    return text


def _sheet_as_csv(data: bytes, name: object) -> str:
    try:
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        found = (book.get_sheet_by_name(x, load_merged_cells=False) for x in book.sheet_names)
        sheets = {sheet.name: rows for sheet in found if (rows := sheet.to_python())}
    except python_calamine.CalamineError:
        raise InputError(f"{name} is neither text nor a workbook.") from None
    if len(sheets) > 1:
        raise InputError(f"{name} has several sheets: {shorten(list(sheets), 100)}. Keep just one.")
    text = io.StringIO()
    csv.writer(text).writerows(row for rows in sheets.values() for row in rows)
    return text.getvalue()


def read_bytes(path: Path, fix: str = _SPLIT) -> bytes:
    path = path.expanduser()
    check_not_output(path)
    try:
        check_size(path.stat().st_size, path, fix)
        with path.open("rb") as file:
            return unzipped(file.read(MAX_BYTES + 1), path, fix)
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from None


def read_text(path: Path, fix: str = _SPLIT) -> str:
    return as_text(read_bytes(path, fix), path)


@contextmanager
def writing_to(outputs: Iterable[Path]) -> Iterator[None]:
    """In here, reading one of `outputs` is refused, since writing it would destroy an input."""
    with _outputs.set((*_outputs.get(), *(path.expanduser() for path in outputs))):
        yield


def check_not_output(path: Path) -> None:
    for output in _outputs.get():
        if os.path.isfile(output) and os.path.exists(path) and output.samefile(path):
            raise InputError(f"{output} is an input too. Choose another name for the output.")


def ending_of(path: Path, endings: Collection[str]) -> str:
    """The format that an output's name asks for. Call it before long work, to fail early."""
    ending = path.suffix.lower().removeprefix(".")
    if ending not in endings:
        raise unknown("file ending", ending, endings)
    if not path.expanduser().parent.is_dir():
        raise InputError(f"There is no folder {path.parent} to write {path.name} in.")
    return ending


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file to write. Readers see the old file or the whole new one, never a part."""
    path = path.expanduser()
    if path.exists() and not path.is_file():  # a device or a pipe can't be replaced
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    partial = path.with_name(f".{os.urandom(16).hex()}.partial")
    try:
        partial.touch(mode=path.stat().st_mode if path.exists() else 0o666)
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)
