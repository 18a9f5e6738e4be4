"""The real compiler and real devices, for the problem and for the page's study."""

from collections.abc import Iterator
from typing import Any

import ipywidgets

import iree_explorer as ix
from iree_explorer.ir import Problem
from iree_explorer.model import PUBLIC
from iree_explorer.present.describe import describe
from iree_explorer.present.markup import Block, Caption, Heading, Title
from iree_explorer.runtime import KINDS
from iree_explorer.support import Note, Result, as_text, counted
from iree_explorer.widgets import questions
from iree_explorer.widgets.browser import Downloads, File, Panel, Upload, error_note, text_panel
from iree_explorer.widgets.controls import button, column, row
from iree_explorer.widgets.predictions import is_quick
from iree_explorer.widgets.settings import Settings
from iree_explorer.widgets.state import State
from iree_explorer.widgets.task import Task
from iree_explorer.widgets.view import View, untitled
lazy from iree_explorer.runtime import Measurement
lazy from iree_explorer.tuning import Calibration

_OWN = (
    "Compile checks the prediction against IREE, and needs no GPU. Run checks the result and times"
    " it on a device here."
)
_SAMPLE = (
    "The ends of regimes are taken first, or a workload's slowest. Predicted failures are compiled,"
    " but not run. What is done is kept, and appears in Sweep and in reports."
)
_AWAY = "A bundle needs only iree-base-runtime there. Import what it writes, or a CSV."
_REFIT = "Refit the latency model to the timings here that are of an AMD target's own GPU."


class ToolchainView(View):
    title = "Compile & run"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        known, timed = state.known, dict[tuple[Problem, ix.Setup, str], Measurement]()

        def keep(timing: Measurement) -> None:
            state.add_timings([timing])

        self._compile = Task(state, questions.Compile.as_chosen, state.add_compiled)
        self._bundle = Task(
            state, lambda x: questions.BuildBundle(x.plan(), x.sample, known, x.device)
        )
        run = Task(state, questions.Run.on_device, keep)
        compile_sample = Task(
            state, lambda x: questions.CompileSample(x.plan(), x.sample, known, state.add_compiled)
        )
        measure = Task(
            state,
            lambda x: questions.MeasureSample(x.plan(), x.sample, known, x.run_on, timed, keep),
        )
        calibrate = Task(state, questions.Calibrate.of, self._take_profile)
        self._answers: dict[Task[Any], Panel] = {
            run: Panel("ix-run"),
            compile_sample: Panel("ix-sample-compiled"),
            measure: Panel("ix-sample-measured"),
            self._bundle: Panel("ix-bundle"),
            calibrate: Panel("ix-calibration"),
        }

        def parts(*tasks: Task[Any]) -> Iterator[ipywidgets.Widget]:
            return (part for task in tasks for part in (task.widget, self._answers[task]))

        self._compiled, self._about = Panel("ix-compile"), Panel("ix-about").add_class("ix-part")
        self._device = Task(state, lambda x: questions.FindDevice(x.run_on))
        self._expected = Panel("ix-expected")
        self._timings, self._own, self._ready = Panel("ix-timings"), row(), column()
        self._file_errors = [Panel("ix-errors"), Panel("ix-errors")]
        away, refit = self._file_errors
        self._save_bundle = Downloads({"bundle.zip": self._bundle_file}, away)
        self._own_controls = [
            button("Compile", self._compile.start, main=True),
            button("Run", run.start),
            self.choice("on", "run_on", lambda kind: KINDS.get(kind, "the best device")),
            self.choice("with", "built_with"),
        ]
        self._public = button("Use the public profile", lambda: self.edit(profile=None))
        self._parts = [
            *(text_panel(Heading("This problem"), Caption(_OWN)), self._own),
            self._expected,
            *(self._compile.widget, *parts(run), self._compiled, self._about),
            row(
                self.choice("Take", "sample", lambda x: x if x == "all" else f"{x} problems"),
                button("Compile them", compile_sample.start),
                button("Measure them", measure.start),
            ),
            *parts(compile_sample, measure),
            text_panel(Heading("On another machine"), Caption(_AWAY)).add_class("ix-part"),
            row(
                button("Build a bundle", self._bundle.start),
                self.choice("for", "device", KINDS.__getitem__),
                Upload("Import timings", self._import, away),
                Downloads({"Timings": self._timings_file}, away),
            ),
            *(away, self._ready, *parts(self._bundle), self._timings),
            text_panel(Heading("Calibration"), Caption(_REFIT)).add_class("ix-part"),
            row(
                button("Calibrate", calibrate.start),
                Upload("Open a profile", self._open_profile, refit),
                Downloads({"Profile": self._profile_file}, refit),
                self._public,
            ),
            *(refit, *parts(calibrate)),
        ]
        self.lay_out()

    def draw(self, settings: Settings) -> list[ipywidgets.Widget]:
        self._own.children = self._own_controls[: 4 if settings.tile else 3]
        self._public.disabled = settings.setup.profile == PUBLIC
        self._expected.show(self._expected_blocks(settings))
        self._compile.draw()
        asked = questions.Compile.as_chosen(settings)
        built = self.state.compiled(asked.problem, asked.setup)
        self._compiled.show(untitled(describe(built)) if built else [])
        for task, panel in self._answers.items():
            answer = task.draw()
            panel.show([] if answer is None else _headed(answer))
        self._ready.children = [self._save_bundle] * bool(self._bundle.draw())
        size = counted(settings.plan().size, "problem")
        self._about.show([Heading(f"The {settings.subject}"), Caption(f"It has {size}. {_SAMPLE}")])
        self._timings.show(self._timings_blocks(settings))
        for panel in self._file_errors:
            panel.show([])
        return self._parts

    def _expected_blocks(self, settings: Settings) -> Iterator[Block]:
        """The search for a device is too short for a progress bar."""
        device = self._device.draw()
        search = self.state.jobs.of(questions.FindDevice(settings.run_on))
        if search and search.error:
            yield error_note(search.error)._replace(level="warning")
        elif device and (time := questions.expected([settings.problem], device)):
            yield Caption(f"A run should take {time}.")

    def _timings_blocks(self, settings: Settings) -> Iterator[Block]:
        if not settings.timings:
            return
        yield Heading("All the timings that the page has")
        if is_quick(plan := settings.plan()):
            results = self.state.results(plan)
            seen = (x for series in results.series for x in results.seen(series))
            if (apart := len(settings.timings) - sum(x.source == "measured" for x in seen)) > 0:
                text = f"{apart:,} of them failed, or are of other problems or settings than the"
                yield Note("info", f"{text} {settings.subject}'s, and aren't drawn.")
        yield from _headed(ix.Timings(settings.timings))

    def _import(self, name: str, data: bytes) -> None:
        timings = ix.parse_timings(data, self.state.settings.setup.target.name, name)
        self.state.add_timings(timings)
        self._file_errors[0].show(ix.Workload(name, (), timings.bad_rows).remarks())

    def _take_profile(self, calibration: Calibration) -> None:
        if self.state.jobs.answer(questions.Calibrate.of(self.state.settings)) is calibration:
            self.edit(profile=calibration.profile)

    def _open_profile(self, name: str, data: bytes) -> None:
        self.state.change(profile=ix.Profile.from_text(as_text(data, name), name))

    def _profile_file(self) -> File:
        return "profile.json", self.state.settings.setup.profile.to_text().encode()

    def _bundle_file(self) -> File:
        if not (bundle := self._bundle.draw()):
            raise ix.InputError("No bundle has been built of what the page now shows.")
        return "bundle.zip", bundle.data

    def _timings_file(self) -> File:
        if not (timings := self.state.settings.timings):
            raise ix.InputError("Nothing has been measured or imported yet.")
        return "timings.jsonl", ix.Timings(timings).to_text().encode()


def _headed(result: Result) -> Iterator[Block]:
    """With its titles as headings. They name the device, which the page's controls don't."""
    for block in describe(result):
        yield Heading(", ".join(filter(None, block))) if isinstance(block, Title) else block
