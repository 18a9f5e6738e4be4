"""Building many small records at once."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import batched

_BATCH = 1024


def batches[T](items: Iterable[T]) -> Iterator[tuple[T, ...]]:
    """Large enough for one stage's code to stay in the CPU's caches, and small enough to cancel."""
    return batched(items, _BATCH, strict=False)


@contextmanager
def in_bulk() -> Iterator[None]:
    """Pause the cycle collector, which would walk the growing result again and again for nothing.

    Reference counting goes on freeing whatever is dropped.
    """
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
