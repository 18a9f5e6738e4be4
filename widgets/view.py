"""What the page's views share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar

import ipywidgets

import iree_explorer as ix
from iree_explorer.ir import Problem
from iree_explorer.present.markup import Block, Title
from iree_explorer.studies import Plan, Results
from iree_explorer.widgets import bare
from iree_explorer.widgets.browser import Panel
from iree_explorer.widgets.controls import column, dropdown, quietly, watched
from iree_explorer.widgets.predictions import Predict, is_quick
from iree_explorer.widgets.settings import CHOICES, Settings
from iree_explorer.widgets.state import State
from iree_explorer.widgets.task import Task


def untitled(blocks: Iterable[Block]) -> Iterator[Block]:
    """The page's controls already say what a result is of."""
    return (block for block in blocks if not isinstance(block, Title))


class View:
    """A view is built when it is first opened, and drawn from the settings while it is open."""

    title: ClassVar[str]

    def __init__(self, state: State) -> None:
        self.state = state
        self.errors = Panel("ix-errors")
        self.output = column()
        self.widget = column()
        self._choices: dict[str, ipywidgets.Dropdown] = {}
        self._last: dict[object, tuple[tuple[object, ...], Any]] = {}

    def lay_out(self, *controls: ipywidgets.Widget) -> None:
        """Errors appear under the controls, and then comes what `draw` gives."""
        self.widget.children = [*controls, self.errors, self.output]

    def draw(self, settings: Settings) -> Sequence[ipywidgets.Widget]:
        """Set the controls, and give the output. If this raises, there is no output."""
        raise NotImplementedError

    def refresh(self) -> None:
        output: Sequence[ipywidgets.Widget] = ()
        with self.state.lock, quietly():
            self.output.remove_class("ix-stale")
            with self.errors.errors():
                for name, control in self._choices.items():
                    control.value = getattr(self.state.settings, name)
                output = self.draw(self.state.settings)
            self.output.children = output

    def edit(self, **values: Any) -> None:
        try:
            self.state.change(**values)
        except Exception as error:
            self.errors.fail(error, stale=self.output)

    def load(self, op: Problem, setup: ix.Setup | None = None) -> None:
        self.edit(problem=op, setup=setup or self.state.settings.setup)

    def choice(
        self, label: str, name: str, words: Callable[[str], str] = str
    ) -> ipywidgets.Dropdown:
        """A control for one of CHOICES, which keeps itself up to date."""
        options = [(words(value), value) for value in CHOICES[name]]
        self._choices[name] = dropdown(label, options, lambda value: self.edit(**{name: value}))
        return self._choices[name]

    def once[R](self, make: Callable[..., R], *arguments: object) -> R:
        """`make(*arguments)`, which is not worked out again while the arguments stay the same."""
        if make not in self._last or self._last[make][0] != arguments:
            self._last[make] = arguments, make(*arguments)
        made: R = self._last[make][1]
        return made


class Predicted:
    """A view's results. A plan that isn't quick goes to the background, and `widget` says so."""

    def __init__(self, state: State, plan_of: Callable[[Settings], Plan]) -> None:
        self._state, self._plan_of = state, plan_of
        self._task = Task(state, lambda settings: Predict(plan_of(settings), state.known))
        self.widget = self._task.widget

    def draw(self) -> Results | None:
        plan = self._plan_of(self._state.settings)
        if self._state.known.has(plan) or is_quick(plan):
            self._task.hide()
        elif series := self._task.draw():
            self._state.known.of(plan, lambda: series)
        else:
            return None
        return self._state.results(plan)


class Tabs:
    """Views of which the setting `name` says which is open."""

    def __init__(self, state: State, name: str, kinds: Iterable[type[View]]) -> None:
        self._state, self._name, self._titles = state, name, CHOICES[name]
        self._kinds, self._built = {kind.title: kind for kind in kinds}, dict[str, View]()
        self.widget = bare.Tab([column() for _ in self._titles], titles=self._titles)
        watched(self.widget, self._open, "selected_index")

    def _open(self, index: int) -> None:
        values: dict[str, Any] = {self._name: self._titles[index]}
        self._state.change(**values)

    def refresh(self) -> None:
        title = getattr(self._state.settings, self._name)
        index = self._titles.index(title)
        with quietly():
            self.widget.selected_index = index
            if title not in self._built:
                self._built[title] = self._kinds[title](self._state)
        self._built[title].refresh()
        self.widget.children[index].children = [self._built[title].widget]
