"""A pasted or uploaded list or model, and the settings that it comes with."""

import atexit
import shutil
import tempfile
from copy import replace
from pathlib import Path
from typing import Any

import iree_explorer as ix
from iree_explorer.inputs import embedded_target, read_command
from iree_explorer.support import Note


def read_upload(name: str, data: str | bytes) -> ix.Workload:
    if isinstance(data, str) or not name.lower().endswith(".onnx"):
        return ix.parse_workload(data, name)
    # IREE's importer takes only a file, and other flags or sizes need it again.
    folder = Path(tempfile.mkdtemp(prefix="iree-explorer-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    (folder / "model.onnx").write_bytes(data)
    [program] = ix.read_workload(folder / "model.onnx").programs
    return ix.Workload(name, [ix.Entry(replace(program, label=name))])


def own_settings(workload: ix.Workload) -> tuple[dict[str, Any], list[Note]]:
    """The parts of a setup that the file names, and a note that says what was done with them."""
    named = set(workload.settings)
    commands = (read_command(x, from_file=True) for x in workload.settings.get("flags", ()))
    try:
        if any(x.target for x in commands) or any(
            embedded_target(x.source) for x in workload.programs
        ):
            named.add("target")
        own = ix.Setup.of(problems=workload)
    except ix.InputError as error:
        return {}, [Note("warning", f"{error} The page's own settings are used.")]
    parts = {"target": own.target.name, "gpu": own.gpu.name, "flags": own.flags}
    taken = {k: x for k, x in (parts | {"patches": own.patches}).items() if k in named}
    text = f"The {' and '.join(taken)} above came from {workload.name}."
    return taken, [Note("info", text)] * bool(taken)
