"""A figure as PNG, SVG or PDF at the size of a slide, drawn by an installed Chromium."""

from typing import Any

import kaleido
from choreographer.browsers import Chromium
from kaleido.errors import BrowserClosedError, BrowserFailedError, ChromeNotFoundError

from iree_explorer.ir.errors import InputError
from iree_explorer.present.plots.figure import SLIDE, Figure


class _OfflineChromium(Chromium):  # type: ignore[misc]
    def get_cli(self) -> list[str]:
        return [*super().get_cli(), "--disable-background-networking", "--disable-quic"]


# Without `mathjax`, kaleido would fetch it from a CDN.
_OFFLINE = {"mathjax": False, "browser_cls": _OfflineChromium}


def to_image(figure: Figure, kind: str) -> bytes:
    slide: dict[str, Any] = {"data": figure.data, "layout": figure.layout | figure.slide_layout()}
    size = {name: slide["layout"][name] for name in SLIDE} | {
        "format": kind,
        "scale": 2 if kind == "png" else 1,
    }
    try:
        return bytes(kaleido.calc_fig_sync(slide, opts=size, kopts=_OFFLINE))
    except ChromeNotFoundError:
        raise InputError(f"A .{kind} file needs Chromium or Chrome; .html needs neither.") from None
    except BrowserFailedError, BrowserClosedError:
        raise InputError(
            f"Chromium stopped before it drew the .{kind}; .html needs none."
        ) from None
