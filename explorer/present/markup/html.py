"""Blocks for a browser. `stylesheet` styles them."""

from collections.abc import Iterable, Sequence
from functools import cache
from importlib import resources
from itertools import zip_longest

from iree_explorer.present.markup import blocks as b
from iree_explorer.present.markup.picture import to_svg
from iree_explorer.present.markup.template import Html, markup
from iree_explorer.support.result import Note

_LONGEST_LINE = 36  # a cell with more characters may wrap


@cache
def asset(name: str, package: str = "present.markup") -> str:
    return resources.files(f"iree_explorer.{package}").joinpath(name).read_text()


def stylesheet() -> str:
    return asset("style.css")


def to_html(blocks: Iterable[b.Block]) -> Html:
    """MathJax is told to leave users' dollar signs alone."""
    return markup(t'<div class="ix tex2jax_ignore mathjax_ignore">{map(_element, blocks)}</div>')


def _text(text: str) -> str:
    if isinstance(text, b.Swatched):
        return markup(t'<i class="ix-dot" style="background:{text.colour}"></i>{text}')
    return text


def _element(block: b.Block) -> Html:
    match block:
        case b.Title(text, detail):
            return markup(t'<div class="ix-title">{text} <small>{detail}</small></div>')
        case b.Heading(text):
            return markup(t'<div class="ix-heading">{text}</div>')
        case b.Caption(text):
            return markup(t'<div class="ix-caption">{text}</div>')
        case b.Bullets(items):
            return markup(t"<ul>{[markup(t'<li>{_text(item)}</li>') for item in items]}</ul>")
        case b.Headlines(figures):
            body = [markup(t"<div><b>{x}</b><span>{label}</span></div>") for x, label in figures]
            return markup(t'<div class="ix-headlines">{body}</div>')
        case b.Facts(heading, source, rows):
            body = [markup(t"<dt>{label}</dt><dd>{_text(value)}</dd>") for label, value in rows]
            return markup(
                t'<section><div class="ix-heading">{heading} '
                t'<span class="ix-source ix-{source.split()[0]}">{source}</span></div>'
                t"<dl>{body}</dl></section>"
            )
        case b.Bars(heading, rows):
            full = (max((amount for _, amount, _ in rows), default=0) or 1) / 0.7
            body = [
                markup(t'<dt>{label}</dt><dd><i style="width:{amount / full:.0%}"></i>{text}</dd>')
                for label, amount, text in rows
            ]
            head = _element(b.Heading(heading))
            return markup(t'<section class="ix-bars">{head}<dl>{body}</dl></section>')
        case Note(level, text, action):
            button, role = (
                _button(*action) if action else "",
                "alert" if level == "error" else "note",
            )
            return markup(
                t'<div class="ix-note ix-{level}" role="{role}"><span>{text}</span>{button}</div>'
            )
        case b.Steps(heading, steps):
            body = [
                markup(
                    t'<li class="ix-{step.rule.outcome}">{str(step)}'
                    t' <code title="{step.rule.id}">{step.rule.upstream}</code></li>'
                )
                for step in steps
            ]
            return markup(t"<div>{heading and _element(b.Heading(heading))}<ol>{body}</ol></div>")
        case b.Code(heading, text):
            return markup(
                t'<div class="ix-code"><div class="ix-caption">{heading}'
                t'<button class="ix-copy" aria-label="Copy {heading}">Copy</button></div>'
                t'<pre tabindex="0">{text}</pre></div>'
            )
        case b.Grid():
            return _grid(block)
        case b.Picture():
            return to_svg(block)


def _button(label: str, value: str) -> Html:
    return markup(t'<button data-action="{value}">{_text(label)}</button>')


def _grid(grid: b.Grid) -> Html:
    columns: Sequence[Sequence[str]] = list(zip(*grid.rows)) or [()] * len(grid.header)
    styles = ("ix-amount" * any(isinstance(x, b.Amount) for x in column) for column in columns)
    head = [
        markup(t'<th class="{style}"><button>{name}</button></th>')
        for name, style in zip(grid.header, styles)
    ]
    rows = []
    for row, pick in zip_longest(grid.rows, grid.picks):
        first = _cell(row[0], _text(row[0]) if pick is None else _button(row[0], pick))
        rows.append(markup(t"<tr>{first}{[_cell(x, _text(x)) for x in row[1:]]}</tr>"))
    return markup(
        t'<div class="ix-grid"><table><thead><tr>{head}</tr></thead>'
        t"<tbody>{rows}</tbody></table></div>"
    )


def _cell(text: str, body: str) -> Html:
    if not isinstance(text, b.Amount):
        return markup(t'<td class="{"ix-prose" * (len(text) > _LONGEST_LINE)}">{body}</td>')
    bar = "" if text.share is None else markup(t' style="--ix-share:{text.share:.1%}"')
    return markup(t'<td class="ix-amount" data-value="{text.value:.9g}"{bar}>{body}</td>')
