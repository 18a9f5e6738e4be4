"""What limits a kernel's occupancy, and what to shed."""

from collections.abc import Iterator

import ipywidgets

import iree_explorer as ix
from iree_explorer.model import registers_by_use
from iree_explorer.present.describe import occupancy_rows
from iree_explorer.present.markup import Bars, Block, Caption, Facts
from iree_explorer.present.plots import draw_occupancy
from iree_explorer.widgets.browser import Panel, Plot
from iree_explorer.widgets.settings import Settings
from iree_explorer.widgets.state import State
from iree_explorer.widgets.view import View


class OccupancyView(View):
    title = "Occupancy"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._facts, self._uses = Panel("ix-occupancy"), Panel("ix-uses")
        self._plot = Plot("occupancy")
        self.lay_out()

    def draw(self, settings: Settings) -> list[ipywidgets.Widget]:
        kernel, refined = self.state.kernel, self.state.refined_kernel
        if failure := self.state.prediction.failure:
            raise ix.InputError(f"{failure} No kernel is built, so there is no occupancy.")
        if kernel is None:
            raise ix.InputError("There is no kernel, and so no occupancy.")
        rows = occupancy_rows(kernel.estimate.occupancy, kernel.next_step)
        facts = [Facts(kernel.name, "estimated", list(rows))]
        if refined:
            rows = occupancy_rows(refined.occupancy, refined.next_step)
            facts.append(Facts(kernel.name, "compiled", list(rows)))
        self._facts.show(facts)
        self._plot.show(
            self.once(
                draw_occupancy, self.state.prediction, kernel, refined.compiled if refined else None
            )
        )
        self._uses.show(_uses(kernel))
        return [self._facts, self._plot, self._uses]


def _uses(kernel: ix.Kernel) -> Iterator[Block]:
    yield Caption("Each curve varies one resource, and holds the other two at their estimates.")
    if buffers := kernel.estimate.lds_buffers:
        yield Bars("Estimated LDS, by buffer", [(name, x, f"{x:,} B") for name, x in buffers])
    registers = registers_by_use(kernel.work, kernel.estimate.load.gpu, kernel.vgprs)
    uses = sorted(registers.items(), key=lambda use: -use[1])
    rows = [(name, x, f"{x:,.0f}") for name, x in uses if x >= 0.5]
    yield Bars("Estimated registers per lane, by use", rows)
