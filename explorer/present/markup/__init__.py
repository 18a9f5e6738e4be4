"""Blocks such as titles, notes and tables, and how they become text, HTML or Markdown."""

lazy from iree_explorer.present.markup.blocks import (
    Amount,
    Bars,
    Block,
    Bullets,
    Caption,
    Code,
    Facts,
    Grid,
    Heading,
    Headlines,
    Steps,
    Title,
)
lazy from iree_explorer.present.markup.html import asset, stylesheet, to_html
lazy from iree_explorer.present.markup.template import Html, markup

__all__ = [
    "Amount",
    "Bars",
    "Block",
    "Bullets",
    "Caption",
    "Code",
    "Facts",
    "Grid",
    "Heading",
    "Headlines",
    "Html",
    "Steps",
    "Title",
    "asset",
    "markup",
    "stylesheet",
    "to_html",
]
