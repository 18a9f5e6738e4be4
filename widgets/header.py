"""The controls on top. An op's are derived from what its fields say of themselves."""

import re
import shlex
from collections.abc import Callable
from typing import Any

import ipywidgets

import iree_explorer as ix
from iree_explorer.inputs import MODELS
from iree_explorer.ir import OPS, Choice, Size, Switch
from iree_explorer.targets import GPUS
from iree_explorer.widgets.browser import SizeBox
from iree_explorer.widgets.controls import column, dropdown, offer, row, text_box, watched
from iree_explorer.widgets.state import State

_NO_MODEL = "choose…"


class _OpControls:
    """For all ops of one type and rank. What they say may not be a valid problem."""

    def __init__(self, op: ix.Op, on_line: Callable[[str], None]) -> None:
        self._op, self._on_line = op, on_line
        self._inputs: dict[str, Any] = {}
        self.sizes: list[ipywidgets.Widget] = []
        self.choices: list[ipywidgets.Widget] = []
        self.others: list[ipywidgets.Widget] = []
        for field in op.fields().values():
            name, kind, default = field
            if isinstance(kind, Choice | Switch):
                options = [("auto", "")] * (default is None) + [(x, x) for x in kind.options]
                self._add(self.choices, dropdown(name, options, self._changed))
            elif name == "shape" or (isinstance(kind, Size) and field.required):
                for size in op.sizes if name == "shape" else [name]:
                    self._add(self.sizes, watched(SizeBox(description=size), self._changed))
            elif not name.endswith("_w"):  # a convolution's rare ones show only in the line
                hint = "none" if name in ("dynamic", "broadcast") else "auto"
                self._add(self.others, text_box(name, self._changed, hint=hint))

    def _add(self, group: list[ipywidgets.Widget], control: Any) -> None:
        group.append(control)
        self._inputs[control.description] = control

    def _changed(self, _: object) -> None:
        texts = {name: "".join(control.value.split()) for name, control in self._inputs.items()}
        texts = {k: v for k, v in self._op.words().items() if k.endswith("_w")} | texts
        if "shape" in self._op.fields():
            texts["shape"] = "x".join([texts.pop(size) for size in self._op.sizes])
        self._on_line(" ".join([self._op.name, *(f"{k}={v}" for k, v in texts.items() if v)]))

    def show(self, op: ix.Op) -> None:
        self._op, fields = op, op.fields()
        for name, control in self._inputs.items():
            if name not in fields:
                control.value = str(op.sizes[name])
            elif (value := getattr(op, name)) is None:
                control.value = op.words().get(name, "")
            else:
                control.value = fields[name].kind.write(value)


class Header:
    def __init__(self, state: State, edit: Callable[..., None], keeper: ipywidgets.Widget) -> None:
        """`edit` changes the state, and shows why if it can't."""
        self._state, self._edit = state, edit
        self._target = dropdown("Target", list(ix.TARGETS), lambda name: edit(target=name))
        self._gpu = dropdown("GPU", [], lambda name: edit(gpu=name))
        self._op = dropdown("Op", list(OPS), lambda name: edit(problem=OPS[name].example))
        self._preset = dropdown("Flags", [], lambda flags: edit(flags=flags))
        self._model = dropdown("Model", [_NO_MODEL, *MODELS], lambda name: edit(model=name))
        self._line = text_box("Problem", lambda line: edit(line=line), "wide")
        hint = "flags, or a whole command"
        self._flags = text_box("as", lambda text: edit(flags=_one_line(text)), "flags", hint)
        self._controls: dict[tuple[str, int], _OpControls] = {}
        self._choices, self._sizes = row(), row().add_class("ix-sizes")
        self._model.add_class("ix-add").add_class("ix-last")
        sizes = row(self._sizes, keeper.add_class("ix-last"))
        lines = row(self._line, row(self._preset, self._flags).add_class("ix-flags-row"))
        self.widget = column(self._choices, sizes, lines, style="header")

    def draw(self) -> None:
        op, setup = self._state.settings.problem, self._state.settings.setup
        gpus = [gpu.name for gpu in GPUS.values() if gpu.arch == setup.gpu.arch]
        offer(self._gpu, gpus, setup.gpu.name)
        has_choice = not setup.target.chip or setup.gpu_name
        above, below = self._op_controls(op) if isinstance(op, ix.Op) else ([], [])
        first = [self._target, *[self._gpu] * bool(has_choice), self._op]
        self._choices.children = [*first, *above, self._model]
        self._sizes.children = below
        offer(self._op, dict.fromkeys([*OPS, op.name]), op.name)
        custom = [] if setup.flags in ix.PRESETS.values() else [("custom", setup.flags)]
        offer(self._preset, [*ix.PRESETS.items(), *custom], setup.flags)
        self._target.value, self._model.value = setup.target.name, _NO_MODEL
        self._line.value, self._flags.value = str(op), shlex.join(setup.flags)

    def _op_controls(self, op: ix.Op) -> tuple[list[ipywidgets.Widget], list[ipywidgets.Widget]]:
        """For the first line and the second. The rarer fields go on whichever has more room."""
        if (key := (op.name, len(op.sizes))) not in self._controls:
            self._controls[key] = _OpControls(op, lambda line: self._edit(problem=line))
        controls = self._controls[key]
        controls.show(op)
        if len(controls.sizes) > 3:
            return controls.choices + controls.others, controls.sizes
        return controls.choices, controls.sizes + controls.others


def _one_line(pasted: str) -> str:
    """A text box turns a command's line breaks into spaces, and leaves the backslashes."""
    return re.sub(r"\\\s+(?=\S)|\\$", " ", pasted)
