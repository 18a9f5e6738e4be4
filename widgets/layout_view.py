"""Which wave, lane and register hold each element, and which bank of LDS."""

import ipywidgets

import iree_explorer as ix
from iree_explorer.ir import Problem
from iree_explorer.present.describe import layout_blocks
from iree_explorer.present.markup import Caption
from iree_explorer.widgets.browser import Panel, Plot
from iree_explorer.widgets.controls import row, text_box
from iree_explorer.widgets.settings import Settings
from iree_explorer.widgets.state import State
from iree_explorer.widgets.view import View, untitled
lazy from iree_explorer.predict import Layout
lazy from iree_explorer.tuning import tiled_kernel


class LayoutView(View):
    title = "Layout"

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._figure, self._product = self.choice("Show", "layout"), self.choice("of", "product")
        hint = "padding=16 or swizzle=64x8"
        self._lds = text_box("Store in LDS with", lambda text: self.edit(lds=text), "medium", hint)
        self._controls, self._plot = row(), Plot("layout")
        self._whose, self._facts = Panel("ix-whose"), Panel("ix-layout")
        self.lay_out(self._controls)

    def draw(self, settings: Settings) -> list[ipywidgets.Widget]:
        prediction, kernel = self.state.prediction, self.state.kernel
        if settings.tile:
            prediction = self.once(_with_tile, settings.problem, settings.setup, settings.tile)
            kernel = tiled_kernel(prediction)
        has_two = bool(kernel and kernel.work.root.kind == "attention")
        self._controls.children = [self._figure, *[self._product] * has_two, self._lds]
        self._lds.value = settings.lds
        if kernel is None:
            raise ix.InputError("There is no kernel, and so no layout.")
        layout = self.once(Layout.of, prediction, kernel, settings.product * has_two, settings.lds)
        whose = f"For the tile that you set under What if: {settings.tile}."
        self._whose.show([Caption(whose)] * bool(settings.tile))
        self._facts.show(untitled(layout_blocks(layout)))
        if settings.layout == "banks" and not layout.tiles:
            return [self._whose, self._facts]
        self._plot.show(self.once(ix.plot, layout, settings.layout))
        return [self._whose, self._plot, self._facts]


def _with_tile(problem: Problem, setup: ix.Setup, tile: ix.Tile) -> ix.Prediction:
    return ix.predict(problem, setup, tile=tile)
