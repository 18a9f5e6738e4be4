"""The resources of compiled kernels, as tests/benchmarks/kernels.py recorded them."""

import json
import zlib
from pathlib import Path
from typing import NamedTuple

KEPT = Path(__file__).parents[1] / "corpus" / "kernels.jsonl"


class Real(NamedTuple):
    lds_bytes: int
    vgprs: int
    spills: int
    waves_per_simd: int


def read():
    """By problem, target and tile."""
    rows = map(json.loads, KEPT.read_text().splitlines())
    return {tuple(row[:3]): [Real(*kernel) for kernel in row[3]] for row in rows}


def is_held_out(problem):
    """Whether the fit leaves a problem for the tests. They are a fifth."""
    return zlib.crc32(problem.encode()) % 5 == 0
