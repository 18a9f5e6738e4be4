"""The shell command that makes a diff again, for those who read it in a review."""

import os
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from iree_explorer.compare.sides import Side
from iree_explorer.heuristics.knobs import KNOBS
from iree_explorer.heuristics.patches import PATCHES, as_patches
from iree_explorer.inputs.commands import read_command
from iree_explorer.inputs.entries import Workload
from iree_explorer.inputs.flags import PRESETS, Flags
from iree_explorer.inputs.sources import names_file
from iree_explorer.model.profile import PUBLIC
from iree_explorer.predict.setup import Setup

_MOST_LISTED = 40


class DiffCommand(NamedTuple):
    """`str` of it is the command."""

    problems: str  # a line or a file's name; or "-", for those in `listed`
    options: Sequence[str]
    listed: str
    shared_flags: str

    def __str__(self) -> str:
        words = shlex.join(["iree-explorer", "diff", self.problems, *self.options])
        return f"{words} <<'PROBLEMS'\n{self.listed}PROBLEMS" if self.problems == "-" else words


def diff_command(
    problems: object,
    workload: Workload,
    shared: Sequence[Setup],
    sides: tuple[Side, Side],
    more: Sequence[str],
) -> DiffCommand:
    given = os.fspath(problems) if isinstance(problems, str | os.PathLike) else workload.name
    lines: Sequence[object] = workload.entries
    if isinstance(problems, list) and all(_is_line(x) for x in problems):
        lines = problems  # with their ranges
    if "\n" in given or not (isinstance(problems, str | os.PathLike) or os.path.exists(given)):
        given = "-" if len(lines) <= _MOST_LISTED else "PROBLEMS"
    setup = shared[0]
    words = ["--target", ",".join(x.target.name for x in shared)]
    words += ["--gpu", setup.gpu_name] if setup.gpu_name else []
    words += ["--profile", "PROFILE.json"] * (setup.profile != PUBLIC)
    words += [f"--flags={written_flags(setup.flags)}"] * bool(setup.flags)
    words += [*_side(sides[0], "--before-", "--before-"), *_side(sides[1], "--", "--after-")]
    listed = "".join(f"{line}\n" for line in lines) if given == "-" else ""
    return DiffCommand(given, [*words, *more], listed, written_flags(setup.flags))


def _is_line(given: object) -> bool:
    return isinstance(given, str) and "\n" not in given and not names_file(given)


def written_flags(flags: Flags) -> str:
    """By their preset's name, if they have one."""
    return next((name for name, x in PRESETS.items() if x and tuple(x) == flags), shlex.join(flags))


def _side(side: Side, short: str, long: str) -> Iterator[str]:
    for patch in as_patches(side.patches):
        ships = patch.name in PATCHES or patch.name.partition("=")[0] in KNOBS
        name = patch.name if ships else f"{patch.name.removesuffix('.py')}.py"
        yield from (f"{short}patch", name)
    if flags := read_command(side.flags).flags:
        yield f"{long}flags={written_flags(flags)}"
    if target := side.target or read_command(side.flags).target:
        yield from (f"{long}target", target)
    if side.gpu:
        yield from (f"{long}gpu", side.gpu)
    if side.compiler:
        yield from (f"{short}compiler", os.fspath(side.compiler))
