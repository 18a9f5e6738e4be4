"""Blocks for a terminal."""

import textwrap
from collections.abc import Iterable

from iree_explorer.present.markup import blocks as b
from iree_explorer.support.result import Note

_WIDTH = 100
_STEP_MARKS = {"noted": "-", "rejected": "x", "chosen": ">"}
_NOTE_MARKS = {"good": "OK: ", "info": "", "warning": "Warning: ", "error": "Error: "}


def to_text(blocks: Iterable[b.Block]) -> str:
    return "\n\n".join("\n".join(_lines(block)) for block in blocks)


def _hanging(lead: str, text: str) -> str:
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _lines(block: b.Block) -> list[str]:
    match block:
        case b.Title(text, detail):
            return [f"{text}  ({detail})" if detail else text]
        case b.Heading(text) | b.Caption(text):
            return [_hanging("", text)]
        case b.Bullets(items):
            return [_hanging("- ", item) for item in items]
        case b.Headlines(figures):
            return [_hanging("", "; ".join(f"{value} {label}" for value, label in figures))]
        case b.Picture(rows, columns, tensor):
            return [f"The {tensor} is cut into {rows.tiles:,}x{columns.tiles:,} tiles."]
        case b.Facts(heading, source, rows):
            width = max(len(label) for label, _ in rows)
            return [f"{heading} [{source}]", *(_hanging(f"  {k:{width}}  ", v) for k, v in rows)]
        case b.Bars(heading, rows):
            return [_hanging("", f"{heading}: {', '.join(f'{k} {text}' for k, _, text in rows)}")]
        case Note(level, text):
            first, *rest = text.splitlines()
            mark = _NOTE_MARKS[level]
            return [_hanging(mark, first), *(_hanging(" " * len(mark), line) for line in rest)]
        case b.Steps(heading, steps):
            return [
                heading,
                *(_hanging(f"  {_STEP_MARKS[s.rule.outcome]} ", str(s)) for s in steps),
            ]
        case b.Code(heading, text):
            return [heading, text]
        case b.Grid(header, rows):
            widths = [max(map(len, column)) for column in zip(header, *rows)]
            return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *rows)]
