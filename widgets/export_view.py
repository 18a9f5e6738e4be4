"""The page's study as files, as Python and as a command."""

from collections.abc import Callable, Iterator
from functools import partial

from iree_explorer.model import PUBLIC
from iree_explorer.present.files import render
from iree_explorer.present.markup import Block, Caption, Code, Heading
from iree_explorer.studies import Study
from iree_explorer.support import as_text, counted
from iree_explorer.widgets.browser import Downloads, File, Panel, Upload
from iree_explorer.widgets.controls import dropdown, offer, row, text_box
from iree_explorer.widgets.state import State
from iree_explorer.widgets.view import View

_MOST_LINES = 40


class ExportView(View):
    title = "Export"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._subject = dropdown("Export the", [], lambda subject: self.edit(subject=subject))
        self._title = text_box("Title", lambda title: self.edit(title=title), "wide", "automatic")
        files: dict[str, Callable[[], File]] = {
            label: partial(self._file, name)
            for label, name in {
                "Report": "report.html",
                "CSV": "rows.csv",
                "JSON": "rows.json",
            }.items()
        }
        files["Study"] = lambda: ("study.json", state.settings.study.to_json().encode())
        self._text = Panel("ix-export")
        buttons = row(
            Downloads(files, self.errors), Upload("Open a study", self._open, self.errors)
        )
        self.lay_out([row(self._subject, self._title), buttons], [self._text])

    def _file(self, name: str) -> File:
        return name, render(self.state.results(), name.rpartition(".")[2])

    def _open(self, name: str, data: bytes) -> None:
        self.state.open(Study.from_json(as_text(data, name)))

    def draw(self) -> None:
        settings = self.state.settings
        offer(self._subject, settings.subjects, settings.subject)
        self._title.value = settings.title
        self._text.show(self._blocks())

    def _blocks(self) -> Iterator[Block]:
        results, size = self.state.results(rough=True), self.state.settings.plan().size
        yield Heading(results.title)
        yield Caption(
            f"{counted(size, 'point' if results.axes else 'row')}. The report is one offline HTML"
            " file. The study reopens this page. Each figure has its own PNG and SVG buttons."
        )
        if Study.of(results.plan) is None:
            yield Caption("A study can't hold imported kernels: keep their MLIR file instead.")
            return
        study = self.state.settings.study
        if study.axes:
            study = study.changed(problems=study.lines, focus="")
        if len(study.problems) > _MOST_LINES:
            opening = 'import iree_explorer as ix\n\nstudy = ix.Study.open("study.json")\n'
            python, command = opening, "iree-explorer report study.json -o report.html"
        else:
            python, command = study.as_python(), study.as_command()
        yield Code("As Python", f'{python}ix.save(study, "report.html")')
        yield Code("As a command", command)
        if self.state.settings.setup.profile != PUBLIC:
            yield Caption("For the calibrated estimates, add profile= or --profile with its file.")
