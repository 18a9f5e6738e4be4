"""The problem and its sweep or workload under the GPU's roofs, and where its time goes."""

from iree_explorer.display.blocks import Block, Caption
from iree_explorer.plots.roofline_figure import roofline_figure
from iree_explorer.sweeps.explanation import term_bars
from iree_explorer.sweeps.roofline import efficiency, intensity
from iree_explorer.sweeps.rows import row_of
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
        row, results = row_of(state.prediction), state.results()
        self._plot.show(roofline_figure(results, mark=row))
        text = f"The points are the {state.settings.subject}'s, with each tensor counted once."
        blocks: list[Block] = []
        if row.latency_us and state.kernel:
            share = efficiency(row, state.prediction.target)
            text += f" This problem does {intensity(row.op):,.1f} operations a byte,"
            text += f" and is estimated at {share:.0%} of its roof."
            blocks.append(term_bars(state.kernel))
        self._terms.show([Caption(text), *blocks])
