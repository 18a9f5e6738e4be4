"""Blocks as GitHub's Markdown."""

import re
from collections.abc import Iterable, Sequence

from iree_explorer.present.markup import blocks as b
from iree_explorer.present.markup.text import to_text
from iree_explorer.support.result import Note

_LEADS = {"good": "", "info": "", "warning": "**Warning:** ", "error": "**Error:** "}


def to_markdown(blocks: Iterable[b.Block]) -> str:
    return "\n\n".join(map(_block, blocks)) + "\n"


def _plain(text: str) -> str:
    """No markup, and no mention or issue link either. Only a commit of IREE's stays a link."""
    text = re.sub(r"[\\`*\[\]<>|&~$]|\b_|_\b", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"(?<!iree-org/iree)@|#", "\\g<0>&#8203;", text)


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_plain, cells))} |"


def _fenced(text: str) -> str:
    fence = "`" * (3 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}\n{text}\n{fence}"


def _block(block: b.Block) -> str:
    match block:
        case b.Title(text, detail):
            return f"### {_plain(text)}" + (f" ({_plain(detail)})" if detail else "")
        case b.Heading(text):
            return f"#### {_plain(text)}"
        case b.Caption(text):
            return f"<sub>{_plain(text)}</sub>"
        case Note(level, text):
            return _LEADS[level] + _plain(text)
        case b.Headlines(figures):
            return "; ".join(f"**{_plain(x)}** {_plain(label)}" for x, label in figures) + "."
        case b.Bullets(items):
            return "\n".join(f"- {_plain(item)}" for item in items)
        case b.Grid(header, rows):
            return "\n".join([_row(header), "|---" * len(header) + "|", *map(_row, rows)])
        case b.Code(heading, text):
            return f"#### {_plain(heading)}\n\n{_fenced(text)}"
    return _fenced(to_text([block]))
