"""What all figures share: their frame, their axes and their hover text."""

import shlex
from collections.abc import Sequence
from html import escape
from textwrap import shorten, wrap
from typing import Any

from iree_explorer.model.latency import TERM_NAMES
from iree_explorer.predict.rows import Row
from iree_explorer.predict.setup import Setup
from iree_explorer.present.markup.palette import GREY
from iree_explorer.studies.results import Results
from iree_explorer.support.words import duration, significant
from iree_explorer.targets.known import IREE_VERSION

CLEAR = "rgba(0,0,0,0)"


def plain(text: str) -> str:
    """Plotly reads tags and templates in its labels, and MathJax reads dollar signs."""
    return escape(text, quote=False).replace("$", "&#36;").replace("%{", "%&#123;")


def wrapped(text: str) -> str:
    return "<br>".join(map(plain, wrap(text, 64, break_on_hyphens=False)))


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def frame(height: int, revision: str, **settings: Any) -> dict[str, Any]:
    """The user's zoom stays for as long as `revision` does."""
    return {
        "height": height,
        "margin": {"l": 62, "r": 12, "t": 28, "b": 70},
        "paper_bgcolor": CLEAR,
        "plot_bgcolor": CLEAR,
        "font": {
            "family": "-apple-system, Segoe UI, Helvetica Neue, Arial, sans-serif",
            "size": 12,
        },
        "hovermode": "closest",
        "hoverlabel": {
            "align": "left",
            "bgcolor": "#24292f",
            "bordercolor": GREY,
            "font": {"color": "white", "size": 12},
        },
        "showlegend": True,
        "legend": {"orientation": "h", "x": 0, "y": 0, "yref": "container", "yanchor": "bottom"}
        | {"tracegroupgap": 0, "traceorder": "normal"},
        "uirevision": revision,
        **settings,
    }


def axis(title: str, **settings: Any) -> dict[str, Any]:
    return {
        "title": {"text": title, "font": {"size": 12}},
        "gridcolor": "rgba(128,128,128,0.16)",
        "linecolor": GREY,
        "showline": True,
        "zeroline": False,
        "ticklabelstandoff": 3,
        "ticklabeloverflow": "allow",  # or the browser lays the page out again for each new label
        "exponentformat": "none",
        **settings,
    }


def log_scale(values: Sequence[float]) -> dict[str, Any]:
    """Ticks at 1, 2 and 5 while there is room for them."""
    dense = bool(values) and max(values) < 200 * min(values)
    return {"type": "log", "dtick": "D2" if dense else 1, "minorloglabels": "complete"}


def amount_scale(values: Sequence[float]) -> dict[str, Any]:
    """From zero, unless that would flatten the small values."""
    wide = bool(values) and max(values) > 20 * min(values)
    return log_scale(values) if wide else {"rangemode": "tozero"}


def title_of(results: Results, about: str = "") -> str:
    """With a second line for all else that the figure depends on."""
    setups = [table.setup for table in results.tables]
    targets = ", ".join(dict.fromkeys(x.target.name for x in setups))
    problems = [f"{results.problems}."] * (results.title != results.problems)
    heading = f"{shorten(results.title, 90, placeholder='…')} on {targets}{about and ': '}{about}"
    return titled(heading, setups, *problems)


def titled(heading: str, setups: Sequence[Setup], *details: str) -> str:
    """A figure's title, over small print that lets it stand alone on a slide."""
    first = setups[0]
    words = [*details, f"IREE {IREE_VERSION} with {shlex.join(first.flags) or 'default flags'}."]
    if first.patches:
        words.append(f"Patched with {', '.join(x.name for x in first.patches)}.")
    if first.tile:
        words.append(f"Given the tile {first.tile}.")
    words.append(f"Estimated for {', '.join(dict.fromkeys(x.estimated_for for x in setups))}.")
    return plain(heading) + small_print(" ".join(words))


def small_print(text: str) -> str:
    lines = wrap(text, 145, break_on_hyphens=False, max_lines=6, placeholder="…")
    return "".join(f'<br><span style="font-size:11px">{plain(line)}</span>' for line in lines)


def hover(row: Row) -> str:
    """All that a row holds, but for its problem."""
    if not (row.latency_us and row.tflops):
        return wrapped(row.failure or "No kernel is needed.")
    kernels = f", the main one of {row.kernels} kernels" if row.kernels != 1 else ""
    how = (row.intrinsic or "no MFMA") + ", DMA" * bool(row.dma)
    return (
        f"ported: {plain(f'{row.pipeline} {row.tile}, {how}')}<br>"
        f"{row.workgroups:,} workgroups of {row.threads} threads{kernels}<br>"
        f"estimated: <b>{duration(row.latency_us)}</b>, {significant(row.tflops)} TFLOP/s,"
        f" bound: {TERM_NAMES[row.bound or '']}<br>"
        f"{row.lds_bytes:,} B of LDS, {row.vgprs} registers,"
        f" {row.waves_per_simd} waves per SIMD (limiter: {row.limiter})"
    )


def brief_hover(row: Row) -> str:
    return f"{row.tile}, estimated: {duration(row.latency_us)}" if row.latency_us else row.status


def problem_hover(row: Row) -> str:
    return f"<b>{plain(row.problem)}</b><br>{hover(row)}"


def legend_entry(name: str, colour: str, symbol: str = "square") -> dict[str, Any]:
    marker = {"color": colour, "symbol": symbol, "size": 10}
    return {"x": [None], "y": [None], "mode": "markers", "marker": marker, "name": plain(name)}
