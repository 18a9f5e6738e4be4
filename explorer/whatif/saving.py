"""Saving a diff or a search in the format that a file name asks for."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

from iree_explorer.files import write_atomically
from iree_explorer.ir.errors import InputError, unknown

if TYPE_CHECKING:
    from iree_explorer.whatif.diff import Diff
    from iree_explorer.whatif.tuning import Tuning

FORMATS = ("md", "json")


def format_of(path: Path, *more: str) -> str:
    kind = path.suffix.lower().removeprefix(".")
    if kind not in (*FORMATS, *more):
        raise unknown("file ending", kind, (*more, *FORMATS))
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent} to write {path.name} in.")
    return kind


def save(result: "Diff | Tuning", path: str | os.PathLike[str]) -> None:
    path = Path(path).expanduser()
    kind = format_of(path)
    if kind == "json":
        data = json.dumps(result.to_dict(), indent=2).encode() + b"\n"
    else:
        from iree_explorer.whatif.markdown import to_markdown

        data = to_markdown(result.blocks()).encode()
    write_atomically(path, data)
