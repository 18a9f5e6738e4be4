"""Slow work in the background. A job knows only its question, and its answer is filed under that.

So a view can't show an answer under other settings than those that it is of: it puts the question
for the settings in hand, and gets that question's job, or none.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from threading import Event, RLock, Thread
from time import monotonic
from typing import Any, ClassVar, Literal

import iree_explorer as ix
from iree_explorer.widgets.settings import Settings

_KEPT = 6  # finished jobs of each kind
_FEW, _REPORT_EVERY_S = 200, 0.25  # progress over more steps than a few is reported by the clock

type Status = Literal["running", "done", "failed", "cancelled"]
type Asker[R] = Callable[[Settings], Question[R]]


class Question[R]:
    """A frozen record of all that an answer depends on."""

    doing: ClassVar[str]  # as in "Compiling"
    # Such a job starts by itself, and stops when it is no longer wanted. The others are the user's:
    # they go on whatever the page shows, but one at a time, so that none disturbs a timing.
    automatic: ClassVar[bool] = False

    @property
    def about(self) -> str:
        """What the work is for, in words."""
        return ""

    def answer(self, job: Job[R]) -> R:
        raise NotImplementedError


class Job[R]:
    def __init__(self, jobs: Jobs, ask: Asker[R], settings: Settings) -> None:
        self._jobs, self._reported = jobs, 0.0
        self.ask, self.settings, self.question = ask, settings, ask(settings)
        self.cancel = Event()
        self.status: Status = "running"
        self.result: R | None = None  # so far, until it is done
        self.error: Exception | None = None
        self.done, self.total, self.remark = 0, 0, ""

    def report(self, done: int, total: int) -> None:
        """Tell the page of progress. It raises if the job has been cancelled."""
        if self.cancel.is_set():
            raise CancelledError
        self.done, self.total = done, total
        if total < _FEW or monotonic() > self._reported + _REPORT_EVERY_S:
            self._reported = monotonic()
            self._jobs.tell_progress()

    def counting[T](self, items: Iterable[T], total: int) -> Iterator[T]:
        self.report(0, total)
        for done, item in enumerate(items, 1):
            yield item
            self.report(done, total)

    def show(self, so_far: R) -> None:
        with self._jobs.lock:
            if self.status == "running":
                self.result = so_far
                self._jobs.on_result()

    def run(self, then: Callable[[R], object]) -> None:
        try:
            result = self.question.answer(self)
            with self._jobs.lock:
                if self.status == "running":
                    self.status, self.result = "done", result
                    then(result)
        except Exception as error:
            if not self.cancel.is_set():
                self.status, self.error, self.result = "failed", error, None
        with self._jobs.lock:
            if not self.cancel.is_set():
                self._jobs.on_result()


class Jobs:
    """The running jobs, and the last few that ended, by their question."""

    def __init__(self, lock: RLock) -> None:
        self.lock = lock
        self.on_result: Callable[[], None] = lambda: None
        self.watchers: list[Callable[[], None]] = []  # of progress
        self._jobs: dict[Question[Any], Job[Any]] = {}

    def of[R](self, question: Question[R]) -> Job[R] | None:
        return self._jobs.get(question)

    def answer[R](self, question: Question[R]) -> R | None:
        """None unless it is whole."""
        job = self.of(question)
        return job.result if job and job.status == "done" else None

    @property
    def running(self) -> list[Job[Any]]:
        return [job for job in self._jobs.values() if job.status == "running"]

    @property
    def users(self) -> Job[Any] | None:
        """The job that the user started, if it is still running."""
        return next((job for job in self.running if not job.question.automatic), None)

    def start[R](self, ask: Asker[R], settings: Settings, then: Callable[[R], object]) -> Job[R]:
        """`then` gets the whole answer, with the lock held."""
        job = Job(self, ask, settings)
        kind = type(job.question)
        ended = [q for q, x in self._jobs.items() if type(q) is kind and x.status != "running"]
        for question in (*ended[:-_KEPT], job.question):
            self._jobs.pop(question, None)
        self._jobs[job.question] = job
        Thread(target=job.run, args=[then], name="iree-explorer job", daemon=True).start()
        return job

    def cancel(self, job: Job[Any]) -> None:
        if job.status == "running":
            job.cancel.set()
            job.status, job.result = "cancelled", None

    def follow(self, settings: Settings) -> None:
        """Forget the automatic jobs that these settings don't ask for, unless they are done."""
        for job in [x for x in self._jobs.values() if x.question.automatic and x.status != "done"]:
            with suppress(ix.InputError):
                if job.ask(settings) == job.question:
                    continue
            self.cancel(job)
            del self._jobs[job.question]

    def tell_progress(self) -> None:
        with self.lock:
            for watcher in self.watchers:
                watcher()
