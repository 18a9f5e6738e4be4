"""Slow work in the background, with progress and a way to cancel."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from threading import Event, RLock, Thread
from typing import TypeVar

import ipywidgets

from iree_explorer.support import Note
from iree_explorer.widgets.browser import Panel, error_note
from iree_explorer.widgets.controls import button, column, row

T = TypeVar("T")


class Job:
    """One piece of work at a time. Starting another cancels the last, and drops its result."""

    def __init__(self, lock: RLock) -> None:
        self._lock = lock
        self._cancel: Event | None = None
        self._label = ""
        self._status, self._outcome = ipywidgets.HTML(), Panel("ix-outcome")
        self._bar = row(self._status, button("Cancel", self._press_cancel)).add_class("ix-job")
        self.widget = column().add_class("ix-jobs")

    def start(self, label: str, work: Callable[[Event], T], finish: Callable[[T], object]) -> None:
        """`work` gets the event that cancels it. `finish` is called with the lock held."""
        with self._lock:
            self.drop()
            self._cancel, self._label = Event(), label
            self.report()
            self.widget.children = [self._bar]
            run = partial(self._run, self._cancel, work, finish)
            Thread(target=run, name="iree-explorer job", daemon=True).start()

    def drop(self) -> None:
        with self._lock:
            if self._cancel:
                self._cancel.set()
            self._cancel, self.widget.children = None, []

    def report(self, done: int = 0, total: int = 0) -> None:
        amount, words = (
            (f' value="{done}" max="{total}"', f"{done:,} of {total:,}") if total else ("", "")
        )
        self._status.value = f"<label>{self._label} <progress{amount}></progress></label> {words}"

    def counting(self, items: Iterable[T], total: int) -> Iterator[T]:
        self.report(0, total)
        for done, item in enumerate(items, 1):
            yield item
            self.report(done, total)

    def _press_cancel(self) -> None:
        self.drop()
        self._say(Note("warning", f"{self._label} was cancelled."))

    def _say(self, note: Note) -> None:
        self._outcome.show([note])
        self.widget.children = [self._outcome]

    def _run(
        self, cancel: Event, work: Callable[[Event], T], finish: Callable[[T], object]
    ) -> None:
        try:
            result = work(cancel)
            with self._lock:
                if not cancel.is_set():
                    self._cancel, self.widget.children = None, []
                    finish(result)
        except Exception as error:
            with self._lock:
                if not cancel.is_set():
                    self._say(error_note(error))
