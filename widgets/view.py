"""What the page's tabs share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar

import ipywidgets

from iree_explorer.ir import Problem, unknown
from iree_explorer.present.markup import Block, Title
from iree_explorer.widgets.browser import Panel
from iree_explorer.widgets.controls import column, quietly, watched
from iree_explorer.widgets.settings import Subject
from iree_explorer.widgets.state import State


def untitled(blocks: Iterable[Block]) -> Iterator[Block]:
    """The page's controls already say what a result is of."""
    return (block for block in blocks if not isinstance(block, Title))


class View:
    """A view is built when it is first opened, and drawn only while it is open."""

    title: ClassVar[str]
    subject: ClassVar[Subject | None] = None  # what opening it makes the page's study about

    def __init__(self, state: State) -> None:
        self.state = state
        self.errors = Panel("ix-errors")
        self._output = column()
        self.widget = column()

    def lay_out(self, controls: list[ipywidgets.Widget], output: list[ipywidgets.Widget]) -> None:
        """An error appears between the two, and dims the output."""
        self._output.children = output
        self.widget.children = [*controls, self.errors, self._output]

    def follow(self) -> None:
        """Called on every change, open or not: the place to stop work that no longer counts."""

    def draw(self) -> None:
        raise NotImplementedError

    def refresh(self) -> None:
        with self.state.lock, quietly(), self.errors.errors(stale=self._output):
            self.draw()

    def edit(self, **values: Any) -> None:
        try:
            self.state.change(**values)
        except Exception as error:
            self.errors.fail(error, stale=self._output)

    def load(self, op: Problem) -> None:
        self.edit(problem=op)


class Tabs:
    def __init__(
        self, state: State, kinds: Sequence[type[View]], on_open: Callable[[View], object]
    ) -> None:
        self._state, self._kinds = state, kinds
        self._titles = [kind.title for kind in kinds]
        self._built: dict[str, View] = {}
        self.widget = ipywidgets.Tab([column() for _ in kinds], titles=self._titles)
        watched(self.widget, lambda i: on_open(self.select(self._titles[i])), "selected_index")

    @property
    def current(self) -> View:
        return self.select(self._titles[self.widget.selected_index])

    def select(self, title: str) -> View:
        if title not in self._titles:
            raise unknown("view", title, self._titles)
        index = self._titles.index(title)
        with quietly():
            self.widget.selected_index = index
            if title not in self._built:
                self._built[title] = self._kinds[index](self._state)
                self._built[title].follow()
                self.widget.children[index].children = [self._built[title].widget]
        return self._built[title]

    def follow(self) -> None:
        for view in self._built.values():
            view.follow()
