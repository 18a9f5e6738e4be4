"""The problem and its sweep or workload under the GPU's roofs, and where its time goes."""

from iree_explorer.predict import place_of
from iree_explorer.present.describe import term_bars
from iree_explorer.present.markup import Block, Caption
from iree_explorer.present.plots import draw_roofline
from iree_explorer.support import significant
from iree_explorer.widgets.browser import Panel, Plot
from iree_explorer.widgets.state import State
from iree_explorer.widgets.view import View


class RooflineView(View):
    title = "Roofline"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._plot, self._terms = Plot("roofline", self.load), Panel("ix-terms")
        self.lay_out([], [self._plot, self._terms])

    def draw(self) -> None:
        state = self.state
        self._plot.show(draw_roofline(state.results(rough=True), mark=state.prediction))
        text = f"The points are the {state.settings.subject}'s, with each tensor counted once."
        blocks: list[Block] = []
        if state.kernel and (place := place_of(state.prediction)):
            text += f" This problem does {significant(place.intensity)} operations a byte,"
            text += f" and is estimated at {place.efficiency:.0%} of its roof."
            blocks.append(term_bars(state.kernel))
        self._terms.show([Caption(text), *blocks])
