"""Reading what users bring, and writing files so that an interruption loses nothing."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO
lazy import gzip
lazy import zlib

from iree_explorer.ir.errors import InputError, unknown

MAX_BYTES = 100 * 2**20
_SPLIT = "Split it."
_outputs = ContextVar[tuple[Path, ...]]("outputs", default=())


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


def read_bytes(path: Path, fix: str = _SPLIT) -> bytes:
    path = path.expanduser()
    check_not_output(path)
    try:
        check_size(path.stat().st_size, path, fix)
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            data: bytes = file.read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"Can't read {path}: {getattr(error, 'strerror', None) or error}."
        ) from None
    check_size(len(data), path, fix)
    return data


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
