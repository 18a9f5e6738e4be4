"""Reading what users bring, and writing files so that an interruption loses nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from iree_explorer.ir.errors import InputError

MAX_BYTES = 100 * 2**20
_SPLIT = "Split it."


def check_size(size: int, name: object, fix: str = _SPLIT) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name} is over the limit of {MAX_BYTES >> 20} MiB. {fix}")


def as_text(data: str | bytes, name: object) -> str:
    check_size(len(data), name)
    try:
        text = data.removeprefix("\ufeff") if isinstance(data, str) else data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{name} is not UTF-8 text. Save it as UTF-8, and a workbook as CSV.")
    return text


def read_text(path: Path, fix: str = _SPLIT) -> str:
    try:
        with path.open("rb") as file:
            check_size(os.fstat(file.fileno()).st_size, path, fix)
            return as_text(file.read(MAX_BYTES + 1), path)
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from None


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file to write. Readers see the old file or the whole new one, never a part."""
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
