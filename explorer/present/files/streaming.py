"""A sweep that goes straight to files, and keeps no row."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import tee, zip_longest
from pathlib import Path

from iree_explorer.heuristics.policy import Patch
from iree_explorer.inputs.entries import Workload
from iree_explorer.inputs.sources import Problems
from iree_explorer.ir.errors import InputError
from iree_explorer.model.profile import GivenProfile
from iree_explorer.predict.predictor import Predictor
from iree_explorer.predict.rows import Schema, rows_of, workload_for
from iree_explorer.present.files.data import WRITERS
from iree_explorer.present.files.export import format_of
from iree_explorer.support.files import replacing
from iree_explorer.support.progress import progress

PathLike = str | os.PathLike[str]


def sweep_to_file(
    problems: Problems,
    target: str,
    path: PathLike | Iterable[PathLike],
    flags: Iterable[str] = (),
    patches: Iterable[Patch] = (),
    profile: GivenProfile = None,
) -> Workload:
    """As `sweep`, into .csv or .json files. Returns what was swept, with its bad rows."""
    paths = [
        Path(x).expanduser() for x in ([path] if isinstance(path, str | os.PathLike) else path)
    ]
    kinds = [format_of(x) for x in paths]
    if not set(kinds) <= WRITERS.keys():
        raise InputError("Only .csv and .json files can be written a row at a time.")
    predictor = Predictor(target, flags, patches, profile)
    workload = workload_for(problems, predictor)
    schema = Schema.of(workload.entries, predictor)
    copies = tee(rows_of(progress(workload, len(workload)), predictor), len(paths))
    with ExitStack() as stack:
        files = [stack.enter_context(replacing(x)) for x in paths]
        writers = [WRITERS[kind](schema, rows) for kind, rows in zip(kinds, copies)]
        for pieces in zip_longest(*writers, fillvalue=b""):
            for file, piece in zip(files, pieces):
                file.write(piece)
    return workload
