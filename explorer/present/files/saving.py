"""The one place that turns a result into the file that an ending asks for."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from iree_explorer.ir.errors import InputError
from iree_explorer.model.profile import GivenProfile
from iree_explorer.predict.table import Table
from iree_explorer.studies.results import Results
from iree_explorer.studies.study import Study, Subject, results_of
from iree_explorer.support.files import ending_of, write_atomically
from iree_explorer.support.result import Result
lazy from iree_explorer.compare.compiled_table import CompiledTable
lazy from iree_explorer.compare.diff import Diff
lazy from iree_explorer.compare.refinement import Refinement
lazy from iree_explorer.compare.spec import Spec
lazy from iree_explorer.predict.layout import Layout
lazy from iree_explorer.present.describe.any_result import describe
lazy from iree_explorer.present.files.document import to_document
lazy from iree_explorer.present.files.image import to_image
lazy from iree_explorer.present.files.report import to_page
lazy from iree_explorer.present.files.tables import compiled_to_csv, tables_to_csv, tables_to_json
lazy from iree_explorer.present.markup.markdown import to_markdown
lazy from iree_explorer.present.plots.any_figure import plot
lazy from iree_explorer.present.plots.layout_figure import FIGURES
lazy from iree_explorer.runtime.measurement import Measurement
lazy from iree_explorer.runtime.timings import Timings
lazy from iree_explorer.studies.bundle import Bundle, bundle
lazy from iree_explorer.toolchain.compilation import Compilation
lazy from iree_explorer.tuning.calibration import Calibration
lazy from iree_explorer.tuning.knob_search import KnobSearch
lazy from iree_explorer.tuning.results import Tuning

type Writers = Mapping[str, Callable[[Any], bytes]]  # by file ending

IMAGES = ("png", "svg", "pdf")


def _writers(kind: type, figure: str = "auto") -> Writers:
    images = {ending: partial(_image, ending, figure) for ending in IMAGES}
    if issubclass(kind, Study | Table | Results):
        return {
            "csv": lambda x: tables_to_csv(_tables(x)),
            "json": lambda x: tables_to_json(_tables(x)),
            "html": lambda x: to_page(results_of(x)),
        } | images
    words: Writers = {"md": _markdown, "html": _document} | (
        {"json": _json} if hasattr(kind, "to_dict") else {}
    )
    if kind is Diff:
        built: Writers = {"mlir": lambda x: x.spec().text.encode(), "zip": lambda x: bundle(x).data}
        return {**words, **images, **built}
    if kind is Layout:
        return {**words, **images}
    if kind is Tuning:
        return {"mlir": _proved_spec, **words, **images}
    own: Mapping[type, Writers] = {
        CompiledTable: {"csv": compiled_to_csv, "json": _json},
        Compilation: {"vmfb": _binary, **words},
        KnobSearch: {
            "py": lambda x: x.patch_file.encode(),
            "zip": lambda x: bundle(x.to_confirm).data,
            **words,
        },
        Spec: {"mlir": lambda x: x.text.encode()},
        Timings: {"jsonl": lambda x: x.to_text().encode()},
        Bundle: {"zip": lambda x: x.data},
        Calibration: {"json": lambda x: x.profile.to_text().encode()},
    }
    return own.get(kind, words)


def check_ending(kind: type, path: Path) -> str:
    """The ending of a file for a result of this kind. Call it before long work, to fail early."""
    return ending_of(path, _writers(kind))


def render(result: Result | Study, ending: str, figure: str = "auto") -> bytes:
    """The contents of the result's file with that ending."""
    return _writers(type(result), figure)[ending](result)


def save(
    subject: Result | Study,
    path: str | os.PathLike[str],
    *,
    timings: Iterable[Measurement] = (),
    compiled: Iterable[Refinement] = (),
    profile: GivenProfile = None,
    figure: str = "auto",
) -> None:
    """Write a result in the format that the file's ending asks for.

    A study or a table gives its rows (.csv, .json), report (.html) or figure (.png, .svg, .pdf),
    and takes the options of `plot`, where `figure` is called `kind`.
    """
    if not isinstance(subject, Result | Study):
        raise InputError(f"Expected a result or a Study, not a {type(subject).__name__}.")
    ending = check_ending(type(subject), Path(path))
    if isinstance(subject, Study | Table | Results) and (timings or compiled or profile):
        subject = results_of(subject, timings, compiled, profile)
    write_atomically(Path(path), render(subject, ending, figure))


def _tables(subject: Subject) -> list[Table]:
    return [subject] if isinstance(subject, Table) else results_of(subject).tables


def _image(ending: str, figure: str, result: Any) -> bytes:
    return to_image(plot(result, figure), ending)


def _markdown(result: Result) -> bytes:
    return to_markdown(describe(result)).encode()


def _json(result: Any) -> bytes:
    return json.dumps(result.to_dict(), indent=2).encode() + b"\n"


def _document(result: Any) -> bytes:
    if isinstance(result, Layout):
        figures = [result.plot(kind) for kind in FIGURES]
    else:
        figures = [result.plot()] if hasattr(result, "plot") else []
    return to_document(getattr(result, "title", "iree-explorer"), [*describe(result), *figures])


def _binary(compilation: Compilation) -> bytes:
    if not compilation.binary:
        raise InputError(
            "There is no binary to write: the compile failed, or stopped at the configs."
        )
    return compilation.binary


def _proved_spec(tuning: Tuning) -> bytes:
    if not (tuning.spec and tuning.ok):
        raise InputError("There is no proved spec to write.")
    return tuning.spec.text.encode()
