"""Saving a diff or a search in the format that a file name asks for."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

from iree_explorer.present.files.export import IMAGES, format_of
from iree_explorer.present.markup.markdown import to_markdown
from iree_explorer.support.files import write_atomically

if TYPE_CHECKING:
    from iree_explorer.compare.diff import Diff
    from iree_explorer.tuning.results import Tuning

FORMATS = ("md", "json", "html", *IMAGES)


def save(result: Diff | Tuning, path: str | os.PathLike[str]) -> None:
    path = Path(path).expanduser()
    write_atomically(path, _rendered(result, format_of(path, FORMATS)))


def _rendered(result: Diff | Tuning, kind: str) -> bytes:
    if kind == "json":
        return json.dumps(result.to_dict(), indent=2).encode() + b"\n"
    if kind == "md":
        return to_markdown(result.blocks()).encode()
    if kind == "html":
        from iree_explorer.present.files.document import to_document

        return to_document(result.title, [*result.blocks(), result.plot()])
    from iree_explorer.present.files.image import to_image

    return to_image(result.plot(), kind)
