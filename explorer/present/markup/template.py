"""HTML from t-strings, so that whatever is put into a template stays text."""

from collections.abc import Iterable
from html import escape
from string.templatelib import Template


class Html(str):
    """Text that is markup already, and that `markup` therefore leaves as it is."""


def markup(template: Template) -> Html:
    """Each value is escaped, unless it is `Html`. A list or a generator gives its items in turn."""
    return Html(
        "".join([x if isinstance(x, str) else _filled(x.value, x.format_spec) for x in template])
    )


def _filled(value: object, spec: str) -> str:
    if isinstance(value, Html):
        return value
    if isinstance(value, Iterable) and not isinstance(value, str):
        return "".join([_filled(item, spec) for item in value])
    return escape(format(value, spec))
