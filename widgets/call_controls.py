"""Which function of a model is called, and at which sizes."""

from copy import replace

import iree_explorer as ix
from iree_explorer.ir import SIZE
from iree_explorer.present.markup import Caption
from iree_explorer.widgets.browser import Panel
from iree_explorer.widgets.controls import button, column, dropdown, offer, row, text_box
from iree_explorer.widgets.settings import Settings
from iree_explorer.widgets.state import State

_ALL = "all"


class CallControls:
    """They show only for a workload that is one model."""

    def __init__(self, state: State, errors: Panel) -> None:
        self._state, self._errors = state, errors
        self._function = dropdown("Function", [], lambda name: self._call(name, "", ""))
        self._inputs = text_box("Inputs", self._typed, "wide", "4x{seq}xi64, 4xi64")
        self._sizes = text_box("where", self._typed, "medium", "seq=128")
        self._sweep = button("Sweep the whole call", self._sweep_call)
        self._signature, self.widget = Panel("ix-signature"), column()
        self._rows = [row(self._function, self._sweep), self._signature]
        self._rows.append(row(self._inputs, self._sizes))

    def _typed(self, _: str) -> None:
        self._call(self._function.value, self._inputs.value, self._sizes.value)

    def _call(self, function: str, inputs: str, sizes: str) -> None:
        with self._errors.errors():
            settings = self._state.settings
            if not (settings.workload and (model := _model(settings))):
                return
            model = model.called(None if function == _ALL else function, inputs.replace(",", " "))
            given = dict(map(_size, sizes.replace(",", " ").split()))
            model = model.with_sizes(given)
            entries = [settings.workload.entries[0]._replace(op=model)]
            self._state.change(workload=replace(settings.workload, entries=entries))

    def _sweep_call(self) -> None:
        with self._errors.errors():
            self._state.change(problem=_model(self._state.settings), view="Sweep")

    def draw(self, settings: Settings) -> None:
        model = _model(settings)
        names = [x.name for x in model.imported.signatures] if model and model.imported else []
        self.widget.children = self._rows if names else []
        if model and names:
            own = model.signatures[0].name if model.function else _ALL
            offer(self._function, [_ALL, *names], own)
            self._signature.show([Caption(str(x)) for x in model.signatures[:8]])
            self._inputs.value = ", ".join(model.inputs)
            self._sizes.value = " ".join(f"{name}={size}" for name, size in model.sizes.items())
            self._sweep.disabled = not model.sizes


def _model(settings: Settings) -> ix.Program | None:
    listed = settings.workload
    return listed.programs[0] if listed and len(listed) == len(listed.programs) == 1 else None


def _size(word: str) -> tuple[str, int]:
    name, _, text = word.partition("=")
    return name, SIZE.read(name, text)
