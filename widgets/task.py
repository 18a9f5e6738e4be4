"""One kind of slow work on the page: its progress, its Cancel button and how it ended."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import ipywidgets

from iree_explorer.present.markup import markup
from iree_explorer.support import Action, Note
from iree_explorer.widgets import bare
from iree_explorer.widgets.browser import Panel, error_note
from iree_explorer.widgets.controls import button, column, row
from iree_explorer.widgets.jobs import Asker, Job
from iree_explorer.widgets.state import State


class JobBar:
    """A running job's progress and its Cancel button, or else how it went wrong.

    Most never have a job, so the parts are made when they are first shown.
    """

    def __init__(self, state: State, on_action: Callable[[str], None] = lambda _: None) -> None:
        self._state, self._on_action = state, on_action
        self.job: Job[Any] | None = None
        self.widget = column().add_class("ix-jobs")
        state.jobs.watchers.append(self._draw_progress)

    @cached_property
    def _status(self) -> bare.HTML:
        return bare.HTML()

    @cached_property
    def _bar(self) -> ipywidgets.Box:
        return row(self._status, button("Cancel", self._cancel)).add_class("ix-job")

    @cached_property
    def _outcome(self) -> Panel:
        return Panel("ix-outcome", self._on_action)

    def show(self, job: Job[Any] | None, note: Note | None = None, again: bool = False) -> None:
        """With `again`, a job that failed or was cancelled gets a button that says "start"."""
        self.job = job if job and job.status == "running" else None
        restart = Action("Start again", "start") if again else None
        if job and job.error:
            note = error_note(job.error)._replace(action=restart)
        elif job and job.status == "cancelled":
            note = Note("warning", f"{job.question.doing} was cancelled.", restart)
        self._draw_progress()
        parts: list[ipywidgets.Widget] = [self._bar] if self.job else []
        if note:
            self._outcome.show([note])
            parts.append(self._outcome)
        self.widget.children = parts

    def _draw_progress(self) -> None:
        if job := self.job:
            amount = markup(t' value="{job.done}" max="{job.total}"') if job.total else ""
            words = f"{job.done:,} of {job.total:,}" if job.total else ""
            self._status.value = markup(
                t"<label>{job.question.doing} <progress{amount}></progress></label>"
                t" {words} {job.remark}"
            )

    def _cancel(self) -> None:
        with self._state.lock:
            if self.job:
                self._state.jobs.cancel(self.job)
                self._state.jobs.on_result()


class Task[R]:
    """Put `widget` right under the button that calls `start`."""

    def __init__(
        self, state: State, ask: Asker[R], then: Callable[[R], object] = lambda _: None
    ) -> None:
        self._state, self._ask, self._then = state, ask, then
        self._refused_for: Job[Any] | None = None
        self._bar = JobBar(state, self._act)
        self.widget = self._bar.widget

    def start(self) -> None:
        state = self._state
        with state.lock:
            try:
                question = self._ask(state.settings)
            except Exception as error:
                self._bar.show(None, error_note(error))
                return
            self._refused_for = None if question.automatic else state.jobs.users
            if not self._refused_for:
                state.jobs.start(self._ask, state.settings, self._then)
            state.jobs.on_result()

    def draw(self) -> R | None:
        """The answer for the page's settings, as far as there is one."""
        jobs, settings = self._state.jobs, self._state.settings
        question = self._ask(settings)
        job, other = jobs.of(question), jobs.users
        if question.automatic and not job:
            job = jobs.start(self._ask, settings, self._then)
        if other and other is not job and other.ask is self._ask:
            text = f"That is for {other.question.about}, which the page no longer shows."
            self._bar.show(other, Note("info", text, Action("Go back to it", "back")))
        elif other and other is not job and other is self._refused_for:
            text = "One job runs at a time. Wait for this one, or cancel it."
            self._bar.show(other, Note("warning", text))
        else:
            self._bar.show(job, again=True)
        return job.result if job else None

    def hide(self) -> None:
        self._bar.show(None)

    def _act(self, action: str) -> None:
        if action == "start":
            self.start()
        elif job := self._bar.job:
            self._state.take(job.settings.changed(timings=self._state.settings.timings))
