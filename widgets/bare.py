"""Widgets that the stylesheet alone lays out.

Each usual one brings a widget for its layout and one for its style, which triples a page's start.
"""

import anywidget
import ipywidgets


class _Bare:
    layout = style = None


class Box(_Bare, ipywidgets.Box): ...  # type: ignore[misc]


class Button(_Bare, ipywidgets.Button): ...  # type: ignore[misc]


class Dropdown(_Bare, ipywidgets.Dropdown): ...  # type: ignore[misc]


class Tab(_Bare, ipywidgets.Tab): ...  # type: ignore[misc]


class Text(_Bare, ipywidgets.Text): ...  # type: ignore[misc]


class HTML(_Bare, ipywidgets.HTML): ...  # type: ignore[misc]


class Scripted(_Bare, anywidget.AnyWidget): ...
