"""Building many small records at once."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

_FIRST_BATCH, _LARGEST_BATCH = 16, 1024


def batches[T](items: Iterable[T]) -> Iterator[list[T]]:
    """They start small, for a caller who wants only the first few items, and then grow."""
    left, size = iter(items), _FIRST_BATCH
    while batch := list(islice(left, size)):
        yield batch
        size = min(4 * size, _LARGEST_BATCH)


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
