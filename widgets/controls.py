"""Controls for an op's fields, derived from what the fields say of themselves."""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any

import ipywidgets

from iree_explorer import Op
from iree_explorer.ir.fields import Choice, Size, Switch
from iree_explorer.ir.op import Field

# A slider's stops: powers of two, and the sizes halfway between them.
_STOPS = sorted({base << power for base in (1, 3) for power in range(17)})
_NATURAL = {"description_width": "initial"}


def dropdown(label: str, options: Any, **settings: Any) -> ipywidgets.Dropdown:
    layout = {"width": "max-content"}
    return ipywidgets.Dropdown(
        description=label, options=options, style=_NATURAL, layout=layout, **settings
    )


def text_box(label: str, width: str) -> ipywidgets.Text:
    return ipywidgets.Text(
        description=label, continuous_update=False, style=_NATURAL, layout={"width": width}
    )


class OpControls:
    """`line` is what the controls say, which may not be a valid problem."""

    def __init__(self, op_type: type[Op], on_change: Callable[[], None]) -> None:
        self.op_type = op_type
        self._on_change = on_change
        self._inputs: dict[str, ipywidgets.ValueWidget] = {}
        self._sliders: dict[str, ipywidgets.IntSlider] = {}
        self.sizes: list[ipywidgets.Widget] = []
        self.choices: list[ipywidgets.Widget] = []
        for field in op_type.fields().values():
            self._add(field)

    def _add(self, field: Field) -> None:
        name, kind, default = field
        if isinstance(kind, Choice | Switch):
            automatic = [("auto", "")] if default is None else []
            control = dropdown(name, automatic + [(option, option) for option in kind.options])
            self.choices.append(control)
        else:
            digits = 7 if isinstance(kind, Size) else 18 if name == "shape" else 11
            control = text_box(name, f"calc({len(name) + digits}ch + 26px)")
            control.placeholder = "none" if name in ("dynamic", "broadcast") else "auto"
            parts = [control]
            if isinstance(kind, Size) and field.required:
                parts.append(self._slider(name, control))
            self.sizes.append(ipywidgets.HBox(parts))
        control.observe(lambda _: self._on_change(), "value")
        self._inputs[name] = control

    def _slider(self, name: str, box: ipywidgets.Text) -> ipywidgets.IntSlider:
        slider = ipywidgets.IntSlider(
            max=len(_STOPS) - 1, readout=False, tooltip=name, layout={"width": "130px"}
        )

        def moved(change: Any) -> None:
            if not box.value.isdecimal() or _stop_for(int(box.value)) != change.new:
                box.value = str(_STOPS[change.new])

        slider.observe(moved, "value")
        self._sliders[name] = slider
        return slider

    @property
    def line(self) -> str:
        words = (f"{name}={x.value}" for name, x in self._inputs.items() if x.value.strip())
        return " ".join([self.op_type.name, *words])

    def show(self, op: Op) -> None:
        for name, kind, _ in op.fields().values():
            value = getattr(op, name)
            self._inputs[name].value = "" if value is None else kind.write(value)
            if name in self._sliders:
                self._sliders[name].value = _stop_for(value)


def _stop_for(size: int) -> int:
    return min(bisect_left(_STOPS, size), len(_STOPS) - 1)
