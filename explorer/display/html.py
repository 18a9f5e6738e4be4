"""Blocks for a browser. Every string is escaped here, and nowhere else."""

from collections.abc import Iterable
from functools import cache
from html import escape
from importlib import resources

from iree_explorer.display.blocks import Bars, Block, Code, Facts, Grid, Note, Steps, Title


@cache
def stylesheet() -> str:
    return resources.files("iree_explorer.display").joinpath("style.css").read_text("utf-8")


def to_html(blocks: Iterable[Block]) -> str:
    """A fragment that `stylesheet` styles. MathJax is told to leave users' dollar signs alone."""
    body = "".join(map(_element, blocks))
    return f'<div class="ix tex2jax_ignore mathjax_ignore">{body}</div>'


def _each(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)


def _element(block: Block) -> str:
    match block:
        case Title(text, detail):
            return f'<div class="ix-title">{escape(text)} <small>{escape(detail)}</small></div>'
        case Facts(heading, source, rows):
            badge = (
                f'<span class="ix-source ix-{escape(source.split()[0])}">{escape(source)}</span>'
            )
            body = "".join(f"<dt>{escape(k)}</dt><dd>{escape(v)}</dd>" for k, v in rows)
            head = f'<div class="ix-heading">{escape(heading)} {badge}</div>'
            return f"<section>{head}<dl>{body}</dl></section>"
        case Bars(heading, rows):
            most = max(amount for _, amount, _ in rows)
            body = "".join(
                f'<dt>{escape(label)}</dt><dd><i style="width:{amount / most * 0.6:.0%}"></i>'
                f"{escape(text)}</dd>"
                for label, amount, text in rows
            )
            head = f'<div class="ix-heading">{escape(heading)}</div>'
            return f'<section class="ix-bars">{head}<dl>{body}</dl></section>'
        case Note(level, text):
            return f'<div class="ix-note ix-{level}">{escape(text)}</div>'
        case Steps(heading, steps):
            items = "".join(
                f'<li class="ix-{step.rule.outcome}">{escape(str(step))}'
                f' <code title="{step.rule.id}">{step.rule.upstream}</code></li>'
                for step in steps
            )
            return f"<details open>{_each('summary', [heading])}<ol>{items}</ol></details>"
        case Code(heading, text):
            return f"<details>{_each('summary', [heading])}{_each('pre', [text])}</details>"
        case Grid(header, rows):
            body = "".join(f"<tr>{_each('td', row)}</tr>" for row in rows)
            table = f"<thead><tr>{_each('th', header)}</tr></thead><tbody>{body}</tbody>"
            return f'<div class="ix-grid"><table>{table}</table></div>'
