"""A user's patch in a Python file."""

import runpy
import traceback
from pathlib import Path

from iree_explorer.heuristics.patches import NamedPatch, UserPatch
from iree_explorer.heuristics.user_code import no_monkeypatching
from iree_explorer.ir.errors import InputError


def load_patch(path: Path) -> NamedPatch:
    """Run the file, and take its function `patch`. The file's docstring is the summary."""
    if not path.is_file():
        raise InputError(f"There is no patch file {path}.")
    with no_monkeypatching(path.name):
        try:
            source, names = path.read_bytes(), runpy.run_path(str(path))
        except Exception as error:
            raise blame(error, path) or InputError(f"{path}: {error}") from None
    if not callable(names.get("patch")):
        raise InputError(f"{path} must define a function patch(policy) that returns a policy.")
    summary = names["patch"].__doc__ or names["__doc__"] or ""
    derive = UserPatch(path.name, (path.resolve(), source), names["patch"])
    return NamedPatch(path.name, " ".join(summary.split()), "", derive)


def blame(error: Exception, path: Path) -> InputError | None:
    """The error as bad input, with its line, if it passed through that file."""
    frames = [x for x in traceback.extract_tb(error.__traceback__) if x.filename == str(path)]
    if not frames:
        return None
    return InputError(f"{path}, line {frames[-1].lineno}: {type(error).__name__}: {error}")
