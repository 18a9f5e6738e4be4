"""Verifying many problems."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from random import Random
from threading import Event
from typing import TypeVar

from iree_explorer.actions import verify
from iree_explorer.display import Displayable
from iree_explorer.display.blocks import Block, Note
from iree_explorer.ir.errors import unknown
from iree_explorer.ir.op import Op
from iree_explorer.targets.known import find_target
from iree_explorer.toolchain.process import available_memory
from iree_explorer.verification import Verification
from iree_explorer.workloads.sampling import FAMILIES, random_op

T = TypeVar("T")
R = TypeVar("R")

_SHOWN = 10
_POLL_S = 0.05
_BYTES_PER_WORKER = 2**30


def random_problems(families: Sequence[str], count: int, seed: int, target: str) -> list[Op]:
    for family in families:
        if family not in FAMILIES:
            raise unknown("op", family, FAMILIES)
    rng, f8_types = Random(seed), find_target(target).arch.f8_types
    return [random_op(rng, rng.choice(families or list(FAMILIES)), f8_types) for _ in range(count)]


def verify_each(
    ops: Iterable[Op], target: str, flags: Sequence[str], full: bool, timeout_s: float
) -> Iterator[Verification]:
    def check(op: Op, cancel: Event) -> Verification:
        return verify(op, target, flags, full=full, timeout_s=timeout_s, cancel=cancel)

    return in_parallel(check, ops)


def in_parallel(
    function: Callable[[T, Event], R], items: Iterable[T], cancel: Event | None = None
) -> Iterator[R]:
    """In order, on all cores. Leaving the loop or `cancel` sets the event that `function` gets."""
    workers = max(1, min(os.cpu_count() or 1, available_memory() // _BYTES_PER_WORKER))
    stop = Event()
    pending: deque[Future[R]] = deque()

    def oldest() -> R:
        while not wait([pending[0]], _POLL_S).done:
            if cancel and cancel.is_set():
                stop.set()
        return pending.popleft().result()

    with ThreadPoolExecutor(workers) as pool:
        try:
            for item in items:
                pending.append(pool.submit(function, item, stop))
                if len(pending) > 8 * workers:
                    yield oldest()
            while pending:
                yield oldest()
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


@dataclass(frozen=True, repr=False)
class Survey(Displayable):
    count: int
    failed_as_predicted: int
    mismatches: Sequence[Verification]
    seed: int | None

    @classmethod
    def of(cls, checks: Iterable[Verification], seed: int | None) -> "Survey":
        count, failed, mismatches = 0, 0, []
        for check in checks:
            count += 1
            failed += check.ok and not check.compilation.ok
            if not check.ok:
                mismatches.append(check)
        return cls(count, failed, mismatches, seed)

    @property
    def ok(self) -> bool:
        return not self.mismatches

    def to_dict(self) -> dict[str, object]:
        return vars(self) | {"mismatches": [check.to_dict() for check in self.mismatches]}

    def blocks(self) -> Iterator[Block]:
        for check in self.mismatches[:_SHOWN]:
            yield from check.blocks()
        text = f"{self.count - len(self.mismatches):,} of {self.count:,} problems match"
        if self.failed_as_predicted:
            text += f"; on {self.failed_as_predicted:,} the compiler fails, as predicted"
        seed = "" if self.seed is None else f" (seed {self.seed})"
        yield Note("good" if self.ok else "error", f"{text}{seed}.")
