"""Saving a sweep in the format that a file name asks for."""

import os
from pathlib import Path

from iree_explorer.files import write_atomically
from iree_explorer.ir.errors import InputError, unknown
from iree_explorer.report.data import to_csv, to_json
from iree_explorer.sweeps.table import Table

FORMATS = ("csv", "json", "html", "png", "svg", "pdf")


def format_of(path: Path) -> str:
    """Also checks what can be checked before a long sweep."""
    kind = path.suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise unknown("file ending", kind, FORMATS)
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent} to write {path.name} in.")
    return kind


def render(table: Table, kind: str) -> bytes:
    if kind in ("csv", "json"):
        return to_csv(table) if kind == "csv" else to_json(table)
    if kind == "html":
        from iree_explorer.report.page import to_page

        return to_page(table)
    from iree_explorer.report.image import to_image

    return to_image(table, kind)


def save(table: Table, path: str | os.PathLike[str]) -> None:
    """Write a .csv, .json, .html, .png, .svg or .pdf file."""
    path = Path(path).expanduser()
    write_atomically(path, render(table, format_of(path)))
