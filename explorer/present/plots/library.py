"""plotly.js, without the kinds of trace that no figure of ours has."""

import re
from functools import cache
from importlib import resources

_TRACES = (b"scatter", b"bar", b"heatmap")
# The bundle defines each module after those that it needs. One that only hands on a trace ends it.
_END_OF_TRACE = re.compile(rb'var ([\w$]+)=[^;{]+\{"use strict";[\w$]+\.exports=[\w$]+\(\)\}\);')
_ENTRY = re.compile(rb"var [\w$]+=[^;{]+\{var [^;]+;[\w$]+\.register\(\[(.*?)\]")
_LONGEST_ENTRY = 200  # bytes before its list


@cache
def plotly_js() -> bytes:
    """From plotly's Python package, which ships only the whole library."""
    return trimmed(resources.files("plotly").joinpath("package_data/plotly.min.js").read_bytes())


def trimmed(bundle: bytes) -> bytes:
    """A quarter of the size, which a browser starts in a third of the time.

    Our traces come first, so the modules between them and the entry point can go. A bundle that is
    laid out otherwise stays whole.
    """
    places = [bundle.find(b'moduleType:"trace",name:"%b"' % name) for name in _TRACES]
    end = _END_OF_TRACE.search(bundle, max(places))
    entry = _ENTRY.search(bundle, bundle.rfind(b".register([") - _LONGEST_ENTRY)
    if min(places) < 0 or not (end and entry):
        return bundle
    earlier, last, _ = entry[1].partition(end[1] + b"()")
    if not last:
        return bundle
    opening = bundle[entry.start() : entry.start(1)]
    return b"".join([bundle[: end.end()], opening, earlier, last, bundle[entry.end(1) :]])
