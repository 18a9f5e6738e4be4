"""Saving a sweep in the format that a file name asks for."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from iree_explorer.ir.errors import InputError, unknown
from iree_explorer.model.profile import GivenProfile
from iree_explorer.predict.table import Table
from iree_explorer.present.files.data import WRITERS
from iree_explorer.present.files.tables import tables_to_csv, tables_to_json
from iree_explorer.runtime.measurement import Measurement
from iree_explorer.studies.results import Results, Subject, results_of
from iree_explorer.support.files import write_atomically

IMAGES = ("png", "svg", "pdf")
FORMATS = ("csv", "json", "html", *IMAGES)


def format_of(path: Path, formats: Sequence[str] = FORMATS) -> str:
    """Also checks what can be checked before a long sweep."""
    kind = path.suffix.lower().removeprefix(".")
    if kind not in formats:
        raise unknown("file ending", kind, formats)
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent} to write {path.name} in.")
    return kind


def render(results: Results, kind: str, figure: str = "auto") -> bytes:
    if kind in ("csv", "json"):
        return (tables_to_csv if kind == "csv" else tables_to_json)(results.tables)
    if kind == "html":
        from iree_explorer.present.files.report import to_page

        return to_page(results)
    from iree_explorer.present.files.image import to_image
    from iree_explorer.present.plots.sweep_figure import plot

    return to_image(plot(results, figure), kind)


def save(
    subject: Subject,
    path: str | os.PathLike[str],
    *,
    timings: Iterable[Measurement] = (),
    compiled: Iterable[object] = (),
    profile: GivenProfile = None,
    figure: str = "auto",
) -> None:
    """Write a study's or a table's rows (.csv, .json), report (.html) or figure (.png, .svg, .pdf).

    The options are those of `plot`, where `figure` is called `kind`.
    """
    path = Path(path).expanduser()
    kind = format_of(path)
    if isinstance(subject, Table) and kind in WRITERS and profile is None:
        data = b"".join(WRITERS[kind](subject.schema, subject.rows))
    else:
        data = render(results_of(subject, timings, compiled, profile), kind, figure)
    write_atomically(path, data)
