"""The real compiler and real devices, for the problem and for the page's study."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from threading import Event

import iree_explorer as ix
from iree_explorer.compare import Verifications, verify_each
from iree_explorer.ir import Problem
from iree_explorer.model import PUBLIC, Profile
from iree_explorer.present.describe import describe
from iree_explorer.present.markup import Block, Caption, Heading
from iree_explorer.runtime import KINDS, Measurement, Timings, parse_timings
from iree_explorer.studies import Bundle, Series
from iree_explorer.support import Note, as_text, counted
from iree_explorer.toolchain import Limits
from iree_explorer.widgets.browser import Downloads, Panel, Upload, text_panel
from iree_explorer.widgets.controls import button, column, dropdown, row
from iree_explorer.widgets.job import Job
from iree_explorer.widgets.state import State
from iree_explorer.widgets.view import View, untitled
lazy from iree_explorer.tuning import Calibration

_COUNTS = [("12 problems", 12), ("24 problems", 24), ("100 problems", 100), ("all", 10**9)]
_POLL_S = 0.05


class ToolchainView(View):
    title = "Compile & run"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._one, self._many = Job(state.lock), Job(state.lock)
        self._problem: object = None
        self._compiled, self._ran = Panel("ix-compile"), Panel("ix-run")
        self._about, self._outcome = Panel("ix-about"), Panel("ix-study-outcome")
        self._count = dropdown("Take", _COUNTS, lambda _: None)
        self._device = dropdown(
            "for", [(name, kind) for kind, name in KINDS.items()], lambda _: None
        )
        self._bundle, self._ready = b"", column()
        self._save_bundle = Downloads(
            {"bundle.zip": lambda: ("bundle.zip", self._bundle)}, self.errors
        )
        own = "Compile checks the prediction against IREE, and needs no GPU."
        own += " Run checks the result and times it on the best device here."
        away = "A bundle needs only iree-base-runtime there. Import what it writes, or a CSV."
        refit = "Refit the latency model to the timings here that are of an AMD target's own GPU."
        self._public = button("Back to the public one", lambda: self.edit(profile=None))
        self.lay_out(
            [],
            [
                text_panel(Heading("This problem"), Caption(own)),
                row(button("Compile", self._compile, main=True), button("Run", self._run)),
                *(self._one.widget, self._compiled, self._ran, self._about.add_class("ix-part")),
                row(
                    self._count,
                    button("Compile them", self._compile_many),
                    button("Measure them", self._measure),
                ),
                text_panel(Heading("On another machine"), Caption(away)).add_class("ix-part"),
                row(
                    button("Build a bundle", self._build_bundle),
                    self._device,
                    Upload("Import timings", self._import, self.errors),
                    Downloads({"Timings": self._timings_file}, self.errors),
                ),
                text_panel(Heading("Calibration"), Caption(refit)).add_class("ix-part"),
                row(
                    button("Calibrate", self._calibrate),
                    Upload("Open a profile", self._open_profile, self.errors),
                    Downloads({"Profile": self._profile_file}, self.errors),
                    self._public,
                ),
                *(self._many.widget, self._ready, self._outcome),
            ],
        )

    def follow(self) -> None:
        if self._problem != self.state.problem_key:
            self._problem = self.state.problem_key
            self._one.drop()
            self._ran.show([])

    def draw(self) -> None:
        self._public.disabled = self.state.settings.setup.profile == PUBLIC
        self._compiled.show(self._verification_blocks())
        subject, count = self.state.settings.subject, self.state.settings.plan().size
        text = (
            f"It has {counted(count, 'problem')}. Regimes' ends are taken first, or a workload's"
            " slowest. What is done is kept, so pressing again resumes. The results appear in"
            " Sweep and in reports."
        )
        self._about.show([Heading(f"The {subject}"), Caption(text)])

    def _verification_blocks(self) -> Iterator[Block]:
        if self.state.settings.setup.patches:
            yield Note("info", "The compiler has none of your patches: it gives IREE's own choice.")
        if refinement := self.state.compiled.get(self.state.problem_key):
            yield from untitled(describe(refinement))

    def _compile(self) -> None:
        verify = partial(ix.verify, *self.state.problem_key, full=True)
        self._one.start("Compiling", lambda cancel: verify(cancel=cancel), self.state.add_compiled)

    def _run(self) -> None:
        def finish(measurement: Measurement) -> None:
            self._ran.show(untitled(describe(measurement)))
            self.state.add_timings([measurement])

        run = partial(ix.run, *self.state.problem_key)
        self._one.start("Running", lambda cancel: run(cancel=cancel), finish)

    def _samples(self) -> list[tuple[Series, list[Problem]]]:
        return [(x, x.sample(self._count.value)) for x in self.state.results().series]

    def _compile_many(self) -> None:
        def work(cancel: Event) -> Verifications:
            samples = self._samples()
            checks = chain.from_iterable(
                verify_each(ops, x.setup, True, Limits(cancel=cancel)) for x, ops in samples
            )
            counting = self._many.counting(checks, sum(len(ops) for _, ops in samples))
            return Verifications.of(map(self.state.add_compiled, counting))

        self._many.start("Compiling", work, lambda survey: self._outcome.show(describe(survey)))

    def _measure(self) -> None:
        def work(cancel: Event) -> Timings:
            samples, done, timings = self._samples(), 0, Timings([])
            total = sum(len(ops) for _, ops in samples)
            for series, ops in samples:
                setup = ix.Setup.of(series.table.target.name, series.table.flags)
                left = [op for op in ops if (op, setup) not in self.state.measured_here]
                done += len(ops)
                if not left or cancel.is_set():
                    continue
                session = ix.measure(
                    left, setup, on_result=lambda x: self.state.add_timings([x], here=True)
                )
                while session.running:
                    self._many.report(done - session.total + session.done, total)
                    if cancel.wait(_POLL_S):
                        session.cancel()
                timings += session.wait()
            return timings

        self._many.start(
            "Measuring", work, lambda _: self._outcome.show(describe(self.state.timings))
        )

    def _build_bundle(self) -> None:
        def work(cancel: Event) -> Bundle:
            ops = dict.fromkeys(op for _, ops in self._samples() for op in ops)
            study = ix.Study(
                list(map(str, ops)),
                [x.target.name for x in self.state.settings.plan().setups],
                self.state.settings.setup.flags,
            )
            device, count = self._device.value, self._many.counting
            return ix.bundle(
                study, device=device, cancel=cancel, progress=lambda x: count(x, len(x))
            )

        def finish(built: Bundle) -> None:
            self._bundle, self._ready.children = built.data, [self._save_bundle]
            self._outcome.show(describe(built))

        self._many.start("Building", work, finish)

    def _import(self, name: str, data: bytes) -> None:
        timings = parse_timings(data, self.state.settings.setup.target.name, name)
        self.state.add_timings(timings)
        results = self.state.results()
        shown = {x.op for series in results.series for x in results.seen(series)}
        blocks = list(describe(timings))
        if apart := sum(x.op not in shown for x in timings):
            text = f"{apart:,} of them failed, or are of other problems, targets or flags than the"
            blocks.insert(
                0, Note("info", f"{text} {self.state.settings.subject}'s, and aren't drawn.")
            )
        self._outcome.show(blocks)

    def _calibrate(self) -> None:
        def finish(calibration: Calibration) -> None:
            self.edit(profile=calibration.profile)
            self._outcome.show(describe(calibration))

        timings = self.state.timings
        self._many.start("Calibrating", lambda _: ix.calibrate(timings), finish)

    def _open_profile(self, name: str, data: bytes) -> None:
        self.edit(profile=Profile.from_text(as_text(data, name), name))

    def _profile_file(self) -> tuple[str, bytes]:
        return "profile.json", self.state.settings.setup.profile.to_text().encode()

    def _timings_file(self) -> tuple[str, bytes]:
        if not self.state.timings:
            raise ix.InputError("Nothing has been measured or imported yet.")
        return "timings.jsonl", self.state.timings.to_text().encode()
