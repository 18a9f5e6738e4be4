"""Saving a diff or a search in the format that a file name asks for."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

from iree_explorer.files import write_atomically
from iree_explorer.report.export import IMAGES, format_of
from iree_explorer.whatif.markdown import to_markdown

if TYPE_CHECKING:
    from iree_explorer.whatif.diff import Diff
    from iree_explorer.whatif.tuning import Tuning

FORMATS = ("md", "json", "html", *IMAGES)


def save(result: "Diff | Tuning", path: str | os.PathLike[str]) -> None:
    path = Path(path).expanduser()
    write_atomically(path, _rendered(result, format_of(path, FORMATS)))


def _rendered(result: "Diff | Tuning", kind: str) -> bytes:
    if kind == "json":
        return json.dumps(result.to_dict(), indent=2).encode() + b"\n"
    if kind == "md":
        return to_markdown(result.blocks()).encode()
    if kind == "html":
        from iree_explorer.report.document import to_document

        return to_document(result.title, [*result.blocks(), result.plot()])
    from iree_explorer.report.image import to_image

    return to_image(result.plot(), kind)
