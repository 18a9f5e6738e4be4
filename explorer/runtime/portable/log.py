"""The timings file: JSON Lines, with a header and then a record a line. It is only appended to."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from .devices import Device
from .errors import CannotRun

FORMAT, FORMAT_VERSION = "iree-explorer timings", 1
HEADER = json.dumps({"format": FORMAT, "format_version": FORMAT_VERSION})

type Record = dict[str, Any]

_IDENTITY = ("problem", "target", "flags", "device", "gpu", "tile", "change")


def is_timings(text: str) -> bool:
    return FORMAT in text.lstrip()[:200].partition("\n")[0]


def lines_of(text: str, name: object) -> list[tuple[int, str]]:
    """The records' lines with their numbers. Files that were joined have several headers."""
    lines = [(n, line) for n, line in enumerate(re.split(r"\r\n?|\n", text), 1) if line.strip()]
    try:
        version = json.loads(lines[0][1])["format_version"] if is_timings(text) else None
    except (ValueError, TypeError, KeyError, RecursionError):
        version = None
    if version is None:
        raise CannotRun(f"{name} is not a file of timings from iree-explorer.")
    if version != FORMAT_VERSION:
        raise CannotRun(f"{name} has format version {version!r:.40}. Update iree-explorer.")
    return [(number, line) for number, line in lines[1:] if line.strip() != HEADER]


def key_of(record: Record) -> str:
    """Equal for two measurements of the same thing on the same device."""
    return json.dumps([record.get(field) or None for field in _IDENTITY], sort_keys=True)


def still_holds(earlier: Record, later: Record) -> bool:
    """Whether `earlier` answers what `later`, which has the same key, asks.

    A failure may have been the machine's doing, and a file that a flag names may have changed.
    """
    return earlier.get("status") == "ok" and earlier.get("files") == later.get("files")


class Log:
    """The records so far. With a path, each is on disk as soon as it is added."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._latest: dict[str, Record] = {}
        text = path.read_text("utf-8-sig", "replace") if path and path.exists() else ""
        for _, line in lines_of(text, path) if text else ():
            with suppress(ValueError, AttributeError, RecursionError):  # it is measured again
                record = json.loads(line)
                self._latest[key_of(record)] = record
        self._append(f"{HEADER}\n" if not text else "" if text.endswith("\n") else "\n")

    def _append(self, text: str) -> None:
        if self._path:
            with self._path.open("a", encoding="utf-8") as file:
                file.write(text)

    def answer_to(self, asked: Record) -> Record | None:
        """The record that makes measuring `asked` needless, if there is one."""
        found = self._latest.get(key_of(asked))
        return found if found and still_holds(found, asked) else None

    def add(self, record: Record) -> None:
        self._latest[key_of(record)] = record
        self._append(f"{json.dumps(record)}\n")


def device_record(device: Device) -> Record:
    """GPU 0 is written without its number, as it was before there was one."""
    return {name: x for name, x in device._asdict().items() if name != "number" or x}
