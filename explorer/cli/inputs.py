"""The problems that a command is given."""

import os
from pathlib import Path

import iree_explorer as ix
from iree_explorer.workloads.lines import expand
from iree_explorer.workloads.problem_file import read_problems


def problems_in(text: str) -> list[ix.Op]:
    if os.path.exists(text) or (Path(text).suffix and "=" not in text):
        return read_problems(Path(text))
    return list(expand(text))
