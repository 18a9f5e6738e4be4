"""Blocks, figures and downloads as one HTML file that opens offline and prints."""

import base64
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from iree_explorer.present.markup.blocks import Block
from iree_explorer.present.markup.html import asset, stylesheet, to_html
from iree_explorer.present.markup.template import Html, markup
from iree_explorer.present.plots.figure import Figure
from iree_explorer.present.plots.library import plotly_js

# The browser itself refuses any request that the file might make.
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline';"
    " img-src data: blob:"
)


class Section(NamedTuple):
    heading: str


class Attachment(NamedTuple):
    name: str
    label: str
    data: bytes


type Part = Block | Section | Figure | Attachment


def to_document(title: str, parts: Iterable[Part]) -> bytes:
    listed = list(parts)
    runs = groupby(listed, lambda x: isinstance(x, Section | Figure | Attachment))
    body = [list(map(_element, run)) if special else to_html(run) for special, run in runs]  # type: ignore[arg-type]
    library = plotly_js().decode() if any(isinstance(x, Figure) for x in listed) else ""
    style = stylesheet() + asset("document.css", "present.files")
    script = asset("behaviour.js") + asset("document.js", "present.files")
    return markup(t"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{Html(style)}</style>
<body>
{body}
<script>{Html(library)}</script>
<script>{Html(script)}</script>
</html>
""").encode(errors="replace")


def _element(part: Section | Figure | Attachment) -> Html:
    if isinstance(part, Section):
        return markup(t"<h2>{part.heading}</h2>")
    if isinstance(part, Figure):
        spec = Html(part.to_json())
        return markup(
            t'<figure><div></div><script type="application/json">{spec}</script></figure>'
        )
    address = f"data:application/octet-stream;base64,{base64.b64encode(part.data).decode()}"
    return markup(t'<a download="{part.name}" href="{address}">{part.label}</a>')
