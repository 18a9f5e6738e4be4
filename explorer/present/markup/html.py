"""Blocks for a browser. Every string is escaped in this package, and nowhere else."""

from collections.abc import Iterable, Sequence
from functools import cache
from html import escape
from importlib import resources
from itertools import zip_longest

from iree_explorer.present.markup import blocks as b
from iree_explorer.present.markup.picture import to_svg
from iree_explorer.support.result import Note

_LONGEST_LINE = 36  # a cell with more characters may wrap


@cache
def asset(name: str, package: str = "present.markup") -> str:
    return resources.files(f"iree_explorer.{package}").joinpath(name).read_text()


def stylesheet() -> str:
    return asset("style.css")


def to_html(blocks: Iterable[b.Block]) -> str:
    """A fragment that `stylesheet` styles. MathJax is told to leave users' dollar signs alone."""
    body = "".join(map(_element, blocks))
    return f'<div class="ix tex2jax_ignore mathjax_ignore">{body}</div>'


def _tag(name: str, text: str, style: str = "") -> str:
    return f"<{name}{style and ' class=ix-' + style}>{_text(text)}</{name}>"


def _text(text: str) -> str:
    if isinstance(text, b.Swatched):
        return f'<i class="ix-dot" style="background:{escape(text.colour)}"></i>{escape(text)}'
    return escape(text)


def _element(block: b.Block) -> str:
    match block:
        case b.Title(text, detail):
            return f'<div class="ix-title">{escape(text)} {_tag("small", detail)}</div>'
        case b.Heading(text):
            return _tag("div", text, "heading")
        case b.Caption(text):
            return _tag("div", text, "caption")
        case b.Bullets(items):
            return f"<ul>{''.join(_tag('li', item) for item in items)}</ul>"
        case b.Headlines(figures):
            body = "".join(
                f"<div>{_tag('b', x)}{_tag('span', label)}</div>" for x, label in figures
            )
            return f'<div class="ix-headlines">{body}</div>'
        case b.Facts(heading, source, rows):
            badge = (
                f'<span class="ix-source ix-{escape(source.split()[0])}">{escape(source)}</span>'
            )
            body = "".join(_tag("dt", label) + _tag("dd", value) for label, value in rows)
            head = f'<div class="ix-heading">{escape(heading)} {badge}</div>'
            return f"<section>{head}<dl>{body}</dl></section>"
        case b.Bars(heading, rows):
            most = max((amount for _, amount, _ in rows), default=0) or 1
            body = "".join(
                f'{_tag("dt", label)}<dd><i style="width:{amount / most * 0.7:.0%}"></i>'
                f"{escape(text)}</dd>"
                for label, amount, text in rows
            )
            head = _tag("div", heading, "heading")
            return f'<section class="ix-bars">{head}<dl>{body}</dl></section>'
        case Note(level, text, action):
            button = _button(*action) if action else ""
            role = ' role="alert"' if level == "error" else ""
            return f'<div class="ix-note ix-{level}"{role}>{_tag("span", text)}{button}</div>'
        case b.Steps(heading, steps):
            items = "".join(
                f'<li class="ix-{step.rule.outcome}">{escape(str(step))}'
                f' <code title="{escape(step.rule.id)}">{escape(step.rule.upstream)}</code></li>'
                for step in steps
            )
            return f"<div>{heading and _tag('div', heading, 'heading')}<ol>{items}</ol></div>"
        case b.Code(heading, text):
            copy = f'<button class="ix-copy" aria-label="Copy {escape(heading)}">Copy</button>'
            head = f'<div class="ix-caption">{escape(heading)}{copy}</div>'
            return f'<div class="ix-code">{head}<pre tabindex="0">{escape(text)}</pre></div>'
        case b.Grid():
            return _grid(block)
        case b.Picture():
            return to_svg(block)


def _button(label: str, value: str) -> str:
    return f'<button data-action="{escape(value)}">{_text(label)}</button>'


def _grid(grid: b.Grid) -> str:
    columns: Sequence[Sequence[str]] = list(zip(*grid.rows)) or [()] * len(grid.header)
    head = "".join(
        f"<th{' class=ix-amount' * any(isinstance(x, b.Amount) for x in column)}>"
        f"{_tag('button', name)}</th>"
        for name, column in zip(grid.header, columns)
    )
    rows = []
    for row, pick in zip_longest(grid.rows, grid.picks):
        first = _cell(row[0], _text(row[0]) if pick is None else _button(row[0], pick))
        rows.append(f"<tr>{first}{''.join(_cell(x, _text(x)) for x in row[1:])}</tr>")
    table = f"<thead><tr>{head}</tr></thead><tbody>{''.join(rows)}</tbody>"
    return f'<div class="ix-grid"><table>{table}</table></div>'


def _cell(text: str, body: str) -> str:
    if not isinstance(text, b.Amount):
        return f"<td{' class=ix-prose' * (len(text) > _LONGEST_LINE)}>{body}</td>"
    bar = "" if text.share is None else f' style="--ix-share:{text.share:.1%}"'
    return f'<td class="ix-amount" data-value="{text.value:.9g}"{bar}>{body}</td>'
