"""The page without a browser: what a user would see of it, and their clicks as its messages."""

import html
import re
import threading

import ipywidgets

from iree_explorer.widgets.browser import Downloads, Panel, Plot, Upload
from iree_explorer.widgets.settings import CHOICES

VIEWS = CHOICES["view"]


def visible(widget, without=()):
    """Of a set of tabs, only the open one. `without` lists CSS classes to pass over."""
    if not set(without).intersection(widget._dom_classes):
        yield widget
        children = getattr(widget, "children", ())
        if isinstance(widget, ipywidgets.Tab):
            children = [children[widget.selected_index]]
        for child in children:
            yield from visible(child, without)


def controls(page, label):
    return [x for x in visible(page) if getattr(x, "description", None) == label]


def control(page, label):
    return controls(page, label)[0]


def panel(page, css_class):
    return "".join(x.html for x in visible(page) if css_class in x._dom_classes)


def said(page):
    return html.unescape(panel(page, "ix-panel"))


def plots(page):
    return [x for x in visible(page) if isinstance(x, Plot)]


def figure(page):
    return plots(page)[0].figure


def actions(page):
    """Each button in a panel: its label, and what presses it."""
    for own in (x for x in visible(page) if isinstance(x, Panel)):
        for value, label in re.findall(r'data-action="([^"]*)">(.*?)</button>', own.html):
            message = {"shown": own.shown, "action": html.unescape(value)}
            yield label, lambda own=own, message=message: own._receive(own, message, [])


def act(page, label):
    dict(actions(page))[label]()


def click(plot, trace, point):
    plot._receive(plot, {"shown": plot._shown, "points": [[trace, point]]}, [])


def upload(page, label, name, data):
    [own] = (x for x in visible(page) if isinstance(x, Upload) and x.label == label)
    own._receive(own, {"name": name, "size": len(data), "start": 0}, [data])


def download(page, label):
    [own] = (x for x in visible(page) if isinstance(x, Downloads) and label in x.labels)
    return own._files[label]()[1]


def settle():
    """Wait for the jobs, and for those that their results start."""
    while jobs := [x for x in threading.enumerate() if x.name == "iree-explorer job"]:
        jobs[0].join(300)
        assert not jobs[0].is_alive()
