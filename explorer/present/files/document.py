"""Blocks, figures and downloads as one HTML file that opens offline and prints."""

import base64
from collections.abc import Iterable
from html import escape
from itertools import groupby
from typing import NamedTuple

from iree_explorer.present.markup.blocks import Block
from iree_explorer.present.markup.html import asset, stylesheet, to_html
from iree_explorer.present.plots.figure import Figure, plotly_js

# The browser itself refuses any request that the file might make.
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline';"
    " img-src data: blob:"
)
_DRAW = """
enliven(document.body);
for (const spec of document.querySelectorAll("figure script")) {
  Plotly.newPlot(spec.previousElementSibling, JSON.parse(spec.textContent));
}"""


class Section(NamedTuple):
    heading: str


class Attachment(NamedTuple):
    name: str
    label: str
    data: bytes


Part = Block | Section | Figure | Attachment


def to_document(title: str, parts: Iterable[Part]) -> bytes:
    listed = list(parts)
    runs = groupby(listed, lambda x: isinstance(x, Section | Figure | Attachment))
    body = [(_elements if special else to_html)(run) for special, run in runs]  # type: ignore[arg-type]
    library = plotly_js().decode() if any(isinstance(x, Figure) for x in listed) else ""
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width">
<link rel="icon" href="data:,">
<title>{escape(title)}</title>
<style>{stylesheet()}{asset("document.css", "present.files")}</style>
<body>
{"".join(body)}
<script>{library}</script>
<script>{asset("behaviour.js")}{_DRAW}</script>
</html>
""".encode(errors="replace")


def _elements(parts: Iterable[Section | Figure | Attachment]) -> str:
    return "".join(map(_element, parts))


def _element(part: Section | Figure | Attachment) -> str:
    if isinstance(part, Section):
        return f"<h2>{escape(part.heading)}</h2>"
    if isinstance(part, Figure):
        spec = f'<script type="application/json">{part.to_json()}</script>'
        return f'<figure><div style="height:{part.layout["height"]}px"></div>{spec}</figure>'
    address = f"data:application/octet-stream;base64,{base64.b64encode(part.data).decode()}"
    return f'<a download="{escape(part.name)}" href="{address}">{escape(part.label)}</a>'
