"""A sweep that goes straight to files, and keeps no row."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import tee, zip_longest
from pathlib import Path
from typing import Unpack

from iree_explorer.inputs.commands import GivenFlags
from iree_explorer.inputs.entries import Workload
from iree_explorer.inputs.sources import Problems
from iree_explorer.predict.dispatches import by_kernel
from iree_explorer.predict.rows import Schema, rows_of
from iree_explorer.predict.setup import GivenTarget, Settings, settled
from iree_explorer.present.files.data import WRITERS
from iree_explorer.support.files import ending_of, replacing, writing_to
from iree_explorer.support.progress import progress

type PathLike = str | os.PathLike[str]


def sweep_to_file(
    problems: Problems,
    target: GivenTarget,
    path: PathLike | Iterable[PathLike],
    flags: GivenFlags | None = None,
    **settings: Unpack[Settings],
) -> Workload:
    """As `sweep`, into .csv or .json files. Returns what was swept, with its bad rows."""
    paths = list(map(Path, [path] if isinstance(path, str | os.PathLike) else path))
    kinds = [ending_of(x, WRITERS) for x in paths]
    with writing_to(paths):
        workload, setup = settled(problems, target, flags, settings)
    workload = by_kernel(workload, setup)
    schema = Schema.of(workload.entries, setup)
    copies = tee(rows_of(progress(workload, len(workload)), setup), len(paths))
    with ExitStack() as stack:
        files = [stack.enter_context(replacing(x)) for x in paths]
        writers = [WRITERS[kind](schema, rows) for kind, rows in zip(kinds, copies)]
        for pieces in zip_longest(*writers, fillvalue=b""):
            for file, piece in zip(files, pieces):
                file.write(piece)
    return workload
