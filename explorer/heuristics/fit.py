"""Shrinking a schedule until it is valid."""

from collections.abc import Callable
from math import prod

from iree_explorer.heuristics.gemm import Gemm, Schedule
from iree_explorer.ir.dtypes import BITS
from iree_explorer.ir.trace import Rule, Trace
from iree_explorer.targets.known import LANES, LOAD_BITS

SHRUNK = Rule(
    "schedule.shrink",
    "fitScheduleInSharedMemory",
    "rejected",
    "The tile {tile} {flaw}, so a smaller one is tried.",
)
TOO_LARGE = Rule(
    "schedule.shrink-for-lds",
    "fitScheduleInSharedMemory",
    "rejected",
    "The tile {tile} needs {lds:,} B of LDS and the limit is {limit:,}, so a smaller one is tried.",
)


def fit(
    schedule: Schedule,
    find_flaw: Callable[[Schedule], str | None],
    lds_bytes: Callable[[Schedule], int],
    lds_limit: int,
    trace: Trace,
) -> Schedule | None:
    current: Schedule | None = schedule
    while current:
        if (lds := lds_bytes(current)) > lds_limit:
            trace(TOO_LARGE, tile=current.tile(), lds=lds, limit=lds_limit)
        elif flaw := find_flaw(current):
            trace(SHRUNK, tile=current.tile(), flaw=flaw)
        else:
            break
        current = _smaller(current)
    return current


def _smaller(schedule: Schedule) -> Schedule | None:
    """One less of the first count above 1: tiles on M, N, K, then waves on M, N."""
    counts = list(schedule[1:])
    for which, sizes in enumerate(counts):
        for index, size in enumerate(sizes):
            if size > 1:
                counts[which] = (*sizes[:index], size - 1, *sizes[index + 1 :])
                return Schedule(schedule.intrinsic, *counts)
    return None


def flaw(gemm: Gemm, schedule: Schedule, aligned: bool) -> str | None:
    """Upstream: isValidMMASchedule."""
    m, n, k = schedule.extents()
    if aligned:
        for size, extent in zip(gemm.m + gemm.n + gemm.k, m + n + k):
            if size % extent:
                return "does not divide the problem"
    threads, per_load = LANES * schedule.waves, LOAD_BITS // BITS[gemm.dtype]
    for row in (m if gemm.lhs_transposed else k, k if gemm.rhs_transposed else n):
        loads = prod(row) // per_load
        if loads % threads and threads % loads:
            return "has rows that the threads can't load evenly in 128-bit pieces"
    return None
