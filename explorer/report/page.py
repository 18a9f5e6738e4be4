"""A sweep as one HTML file that opens offline."""

import base64
from collections.abc import Iterator
from html import escape

import plotly.io

from iree_explorer.display.blocks import Block, Note, Title
from iree_explorer.display.html import stylesheet, to_html
from iree_explorer.plots.figure import CONFIG
from iree_explorer.plots.sweep_figure import plot
from iree_explorer.report.data import to_csv
from iree_explorer.sweeps.table import Table
from iree_explorer.targets.known import IREE_VERSION

_MOST_REGIMES = 1000
_PAGE_STYLE = """
body { font: 13px system-ui, sans-serif; margin: 28px auto; max-width: 1100px; padding: 0 20px; }
body .ix .ix-title { font-size: 20px; }
body .ix .ix-grid { max-height: none; }
"""


def _findings(table: Table) -> Iterator[Block]:
    yield from table.regime_grid(_MOST_REGIMES)
    for failure in dict.fromkeys(filter(None, table["failure"])):
        yield Note("error", failure)
    yield Note(
        "info",
        f"Ported figures follow the heuristics of IREE {IREE_VERSION}. Estimates come from"
        " iree-explorer's own model. Nothing here was compiled or measured.",
    )


def to_page(table: Table) -> bytes:
    title = Title(table.title, " ".join([table.target.name, *table.flags]))
    figure = plotly.io.to_html(
        plot(table).to_dict(), config=CONFIG, full_html=False, validate=False, div_id="sweep"
    )
    rows = base64.b64encode(to_csv(table)).decode()
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<link rel="icon" href="data:,">
<title>{escape(table.title)}</title>
<style>{stylesheet()}{_PAGE_STYLE}</style>
{to_html([title])}
{figure}
{to_html(_findings(table))}
<p><a download="sweep.csv" href="data:text/csv;base64,{rows}">Download every row as CSV</a>
</html>
""".encode()
