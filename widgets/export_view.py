"""The page's study as files, as Python and as a command."""

from collections.abc import Callable, Iterator
from functools import partial

import ipywidgets

import iree_explorer as ix
from iree_explorer.present.markup import Block, Caption, Code, Heading
from iree_explorer.support import as_text, counted
from iree_explorer.widgets.browser import Downloads, File, Panel, Upload
from iree_explorer.widgets.controls import dropdown, offer, row, text_box
from iree_explorer.widgets.saved import study_of
from iree_explorer.widgets.settings import Settings
from iree_explorer.widgets.state import State
from iree_explorer.widgets.view import View
lazy from iree_explorer.present.files import render

_MOST_LINES = 40
_FILES = frozendict(Report="report.html", CSV="rows.csv", JSON="rows.json")


class ExportView(View):
    title = "Export"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._subject = dropdown("Export the", [], lambda subject: self.edit(subject=subject))
        self._title = text_box("Title", lambda title: self.edit(title=title), "wide", "automatic")
        files: dict[str, Callable[[], File]] = {
            k: partial(self._file, x) for k, x in _FILES.items()
        }
        files["Study"] = lambda: ("study.json", study_of(state.settings).to_json().encode())
        self._text = Panel("ix-export")
        self.lay_out(
            row(self._subject, self._title),
            row(Downloads(files, self.errors), Upload("Open a study", self._open, self.errors)),
        )

    def _file(self, name: str) -> File:
        results = self.state.results(self.state.settings.plan())
        return name, render(results, name.rpartition(".")[2])

    def _open(self, name: str, data: bytes) -> None:
        self.state.open(ix.Study.from_json(as_text(data, name)))

    def draw(self, settings: Settings) -> list[ipywidgets.Widget]:
        offer(self._subject, settings.subjects, settings.subject)
        self._title.value = settings.title
        self._text.show(_blocks(settings))
        return [self._text]


def _blocks(settings: Settings) -> Iterator[Block]:
    plan, study = settings.plan(), study_of(settings)
    yield Heading(settings.title or plan.name or plan.line)
    yield Caption(
        f"{counted(plan.size, 'point' if plan.axes else 'problem')}. The report is one offline HTML"
        " file. The study reopens this page as it is, with its timings. Each figure has its own PNG"
        " and SVG buttons."
    )
    if study.axes and study.focus:
        study = study.changed(problems=study.lines, focus="", name="")
    if len(study.problems) > _MOST_LINES or study.profile or study.models:
        python = 'import iree_explorer as ix\n\nstudy = ix.Study.open("study.json")\n'
        command = "iree-explorer report study.json -o report.html"
    else:
        python, command = study.as_python(), study.as_command()
    yield Code("As Python", f'{python}ix.save(study, "report.html")')
    yield Code("As a command", command)
