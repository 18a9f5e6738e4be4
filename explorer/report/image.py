"""A sweep's figure as PNG, SVG or PDF, drawn by an installed Chromium."""

from html import escape

import kaleido
from choreographer.browsers import Chromium

from iree_explorer.ir.errors import InputError
from iree_explorer.plots.sweep_figure import plot
from iree_explorer.sweeps.table import Table


class _OfflineChromium(Chromium):  # type: ignore[misc]
    def get_cli(self) -> list[str]:
        return [*super().get_cli(), "--disable-background-networking", "--disable-quic"]


# Without `mathjax`, kaleido would fetch it from a CDN.
_OFFLINE = {"mathjax": False, "browser_cls": _OfflineChromium}


def to_image(table: Table, kind: str) -> bytes:
    figure = plot(table).to_dict()
    title = escape(" ".join([table.title, "on", table.target.name, *table.flags]), quote=False)
    figure["layout"] |= {
        "paper_bgcolor": "white",
        "title": {"text": title, "x": 0.05},
        "margin": {"l": 70, "r": 30, "t": 100, "b": 50},
    }
    size = {"format": kind, "width": 960, "height": 540, "scale": 2 if kind == "png" else 1}
    try:
        return bytes(kaleido.calc_fig_sync(figure, opts=size, kopts=_OFFLINE))
    except kaleido.errors.ChromeNotFoundError:
        raise InputError(f"A .{kind} file needs Chromium or Chrome; .html needs neither.") from None
