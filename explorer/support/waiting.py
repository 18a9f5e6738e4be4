"""A running clock for one long step, whose share done can't be known."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread, current_thread, main_thread

lazy from tqdm import tqdm

_QUIET_S = 2.0


@contextmanager
def waiting(text: str) -> Iterator[None]:
    """Shown in a terminal or under a notebook's cell, and never for work in the background."""
    if not is_watched():
        yield
        return
    done = Event()
    with tqdm(desc=text, bar_format="{desc}: {elapsed}", delay=_QUIET_S, leave=False) as clock:

        def tick() -> None:
            while not done.wait(1):
                clock.update(0)

        thread = Thread(target=tick, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()


def is_watched() -> bool:
    return current_thread() is main_thread() and (sys.stderr.isatty() or "ipykernel" in sys.modules)
