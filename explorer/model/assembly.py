"""A compiled kernel's main loop, and the mix of instructions in it."""

import re
from collections import Counter
from typing import NamedTuple

lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

_BRANCH = re.compile(r"s_c?branch\w* (\.LBB\w+)")
_LOAD = re.compile(r"(?:buffer|global|flat)_load_(?:lds_)?[us]?(byte|short|dword)(?:x(\d))?")
_BYTES = {"byte": 1, "short": 2, "dword": 4}


class Mix(NamedTuple):
    """Instructions of one wave."""

    matrix: int = 0
    vector: int = 0
    agpr_copies: int = 0  # to and from AGPRs
    lds: int = 0
    memory: int = 0
    scratch: int = 0  # spills
    waits: int = 0  # and barriers
    scalar: int = 0


_KINDS = {  # by the first prefix that matches
    "matrix": ("v_mfma", "v_smfmac"),
    "agpr_copies": ("v_accvgpr",),
    "vector": ("v_",),
    "lds": ("ds_",),
    "scratch": ("scratch_",),
    "memory": ("buffer_", "global_", "flat_"),
    "waits": ("s_waitcnt", "s_barrier", "s_nop"),
    "scalar": ("s_",),
}


class MainLoop(NamedTuple):
    text: str
    is_loop: bool  # False if the kernel has no loop: then this is the whole kernel
    mix: Mix
    loaded: int  # bytes per lane


def main_loop(assembly: str) -> MainLoop:
    """The loop with the most matrix instructions, or else with the most of any kind."""
    lines = [line.partition(";")[0].strip() for line in assembly.splitlines()]
    lines = [x for x in lines if x and (x.endswith(":") or not x.startswith("."))]
    whole = _counted(lines, False)
    loops = (_counted(loop, True) for loop in _loops(lines))
    best = max(loops, key=lambda loop: (loop.mix.matrix, sum(loop.mix)), default=whole)
    return whole if whole.mix.matrix and not best.mix.matrix else best


def _loops(lines: list[str]) -> list[list[str]]:
    """Each cycle of the control flow. A backward branch alone may just return from a side block."""
    labels = {line[:-1]: place for place, line in enumerate(lines) if line.endswith(":")}
    edges = [(0, 0)]
    for place, line in enumerate(lines):
        if branch := _BRANCH.match(line):
            edges.append((place, labels[branch[1]]))
        if not line.startswith(("s_branch", "s_endpgm")):
            edges.append((place, place + 1))
    graph = coo_array(([1] * len(edges), tuple(zip(*edges))), shape=(len(lines) + 1,) * 2)
    parts: dict[int, list[str]] = {}
    for part, line in zip(connected_components(graph, connection="strong")[1].tolist(), lines):
        parts.setdefault(part, []).append(line)
    return [part for part in parts.values() if len(part) > 1]


def _counted(lines: list[str], is_loop: bool) -> MainLoop:
    counts, loaded = Counter[str](), 0
    for name, count in Counter(line.partition(" ")[0] for line in lines).items():
        for kind in [kind for kind, prefixes in _KINDS.items() if name.startswith(prefixes)][:1]:
            counts[kind] += count
        if load := _LOAD.match(name):
            loaded += count * _BYTES[load[1]] * int(load[2] or 1)
    text = "\n".join(line if line.endswith(":") else f"  {line}" for line in lines)
    return MainLoop(text, is_loop, Mix(**counts), loaded)
