"""A user's patch in a Python file."""

import runpy
import traceback
from pathlib import Path

from iree_explorer.heuristics.patches import NamedPatch, UserPatch
from iree_explorer.heuristics.steps import HOOKS
from iree_explorer.heuristics.user_code import no_monkeypatching
from iree_explorer.ir.errors import InputError
from iree_explorer.support.files import read_bytes

_TEMPLATE = '''\
"""Medium GEMMs with a long K get 8 waves per workgroup."""

# Reports show the sentence above. To see what this patch moves:
#
#   iree-explorer diff "matmul m=256..4096:x2 n=4096 k=8192" --target mi300x --patch THIS_FILE

from math import prod


def seeds(iree, gemm, size):
    """`iree` is the step as IREE has it. Call it with these values, with others, or not at all."""
    usual = iree(gemm, size)
    if gemm.kind == "gemm" and size == "medium" and prod(gemm.k) >= 4096:
        return usual._replace(waves=8)
    return usual


def patch(policy):
    return policy.wrapping("seeds", seeds)


# The steps that `wrapping` takes, in the order in which they run. docs/patches.md has their values.
#
{points}
'''


def load_patch(path: Path) -> NamedPatch:
    """Run the file, and take its function `patch`. The file's docstring is the summary."""
    if not path.is_file():
        raise InputError(f"There is no patch file {path}.")
    source = read_bytes(path)
    with no_monkeypatching(path.name):
        try:
            names = runpy.run_path(str(path))
        except Exception as error:
            raise blame(error, path) or InputError(f"{path}: {error}") from None
    if not callable(names.get("patch")):
        raise InputError(f"{path} must define a function patch(policy) that returns a policy.")
    summary = names["patch"].__doc__ or names["__doc__"] or ""
    derive = UserPatch(path.name, (path.resolve(), source), names["patch"])
    return NamedPatch(path.name, " ".join(summary.split()), "", derive)


def blame(error: Exception, path: Path) -> InputError | None:
    """The error as bad input, with its line, if it passed through that file."""
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == str(path)]
    if not lines:
        return None
    return InputError(f"{path}, line {lines[-1]}: {type(error).__name__}: {error}")


def template() -> str:
    """A patch file that works as it stands, with a list of the hook points."""
    points = (
        f"#   {x.name}({', '.join(('iree', *x.parameters))})\n#       Decides {x.decides}."
        for x in HOOKS.values()
    )
    return _TEMPLATE.format(points="\n".join(points))


def new_patch_file(path: Path) -> None:
    """Write the template. An existing file is left as it is."""
    if path.suffix != ".py":
        raise InputError(f"A patch file's name must end in .py, and {path} does not.")
    try:
        with path.open("x") as file:
            file.write(template())
    except OSError as error:
        raise InputError(f"Can't create {path}: {error.strerror}.") from None
