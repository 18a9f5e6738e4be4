"""The problem and its sweep or workload under the GPU's roofs, and where its time goes."""

from collections.abc import Iterator

import ipywidgets

from iree_explorer.predict import place_of
from iree_explorer.present.describe import term_bars
from iree_explorer.present.markup import Block, Caption
from iree_explorer.present.plots import draw_roofline
from iree_explorer.support import significant
from iree_explorer.widgets.browser import Panel, Plot
from iree_explorer.widgets.predictions import thinned
from iree_explorer.widgets.settings import Settings
from iree_explorer.widgets.state import State
from iree_explorer.widgets.view import Predicted, View


class RooflineView(View):
    title = "Roofline"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._plot, self._terms = Plot("roofline", self.load), Panel("ix-terms")
        self._predicted = Predicted(state, lambda settings: thinned(settings.plan()))
        self.lay_out()

    def draw(self, settings: Settings) -> list[ipywidgets.Widget]:
        self._terms.show(self._blocks(settings))
        if not (results := self._predicted.draw()):
            return [self._predicted.widget, self._terms]
        self._plot.show(self.once(draw_roofline, results, self.state.prediction))
        return [self._plot, self._terms]

    def _blocks(self, settings: Settings) -> Iterator[Block]:
        yield Caption(f"The points are the {settings.subject}'s, with each tensor counted once.")
        kernel, place = self.state.kernel, place_of(self.state.prediction)
        if not (kernel and place):
            return
        text = f"This problem does {significant(place.intensity)} operations per byte, and is"
        text += f" estimated at {place.efficiency:.0%} of its roof."
        if own := next((x.values["intensity"] for x in kernel.trace if "intensity" in x.values), 0):
            text += f" The intensity of {own} under Why is IREE's own: it counts operations per"
            text += " element, whatever an element's size."
        yield Caption(text)
        yield term_bars(kernel)
