"""A progress bar for work that turns out to take a while."""

import time
from collections.abc import Iterable, Iterator

lazy from tqdm import tqdm

from iree_explorer.support.waiting import is_watched

_QUIET_S = 2.0


def progress[T](items: Iterable[T], total: int) -> Iterator[T]:
    """Shown in a terminal or under a notebook's cell, and never for work in the background."""
    remaining = iter(items)
    if is_watched():
        deadline = time.monotonic() + _QUIET_S
        for done, item in enumerate(remaining, 1):
            yield item
            if time.monotonic() > deadline:
                yield from tqdm(remaining, total=total, initial=done, leave=False, unit=" problems")
                return
    yield from remaining
