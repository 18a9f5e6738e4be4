"""The pieces that need JavaScript of our own."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from operator import is_
from typing import Any

import ipywidgets
import traitlets

from iree_explorer.ir import InputError, Problem
from iree_explorer.present.markup import Block, asset, to_html
from iree_explorer.present.plots import Figure, plotly_js
from iree_explorer.support import MAX_BYTES, Note, check_size
from iree_explorer.widgets.bare import Scripted

type File = tuple[str, bytes]  # its name and contents


def script(*names: str) -> str:
    return "\n".join(asset(name, "widgets") for name in names)


def error_note(error: Exception) -> Note:
    if isinstance(error, InputError):
        return Note("error", str(error))
    return Note("error", f"Something went wrong in the explorer: {type(error).__name__}: {error}")


class Panel(Scripted):
    """A place for blocks. `on_action` gets the value of a button or a row that is pressed.

    A press that was on its way while the blocks changed is dropped, as it is in a `Plot`.
    """

    _esm = asset("behaviour.js") + script("panel.js")
    html = traitlets.Unicode().tag(sync=True)
    shown = traitlets.Int().tag(sync=True)  # counts the changes of `html`

    def __init__(self, css_class: str, on_action: Callable[[str], None] = lambda _: None) -> None:
        super().__init__(_dom_classes=["ix-panel", css_class])
        self._on_action, self._blocks = on_action, list[Block]()
        self.on_msg(self._receive)

    def _receive(self, _: object, message: dict[str, Any], buffers: object) -> None:
        if message["shown"] == self.shown:
            self._on_action(message["action"])

    def show(self, blocks: Iterable[Block]) -> None:
        listed, before = list(blocks), self._blocks
        if len(listed) == len(before) and all(map(is_, listed, before)):
            return
        if (html := str(to_html(listed)) if listed else "") != self.html:
            with self.hold_sync():
                self.html, self.shown = html, self.shown + 1
        self._blocks = listed

    def fail(self, error: Exception, stale: ipywidgets.DOMWidget | None = None) -> None:
        """Show an exception here, as Jupyter would hide it, and dim what it left out of date."""
        self.show([error_note(error)])
        if stale:
            stale.add_class("ix-stale")

    @contextlib.contextmanager
    def errors(self, stale: ipywidgets.DOMWidget | None = None) -> Iterator[None]:
        self.show([])
        if stale:
            stale.remove_class("ix-stale")
        try:
            yield
        except Exception as error:
            self.fail(error, stale)


def text_panel(*blocks: Block) -> Panel:
    panel = Panel("ix-text")
    panel.show(blocks)
    return panel


class Library(Scripted):
    """plotly.js, which the browser starts as soon as this is made. It shows nothing."""

    _esm = script("library.js")
    source = traitlets.Bytes().tag(sync=True)

    def __init__(self) -> None:
        super().__init__(source=plotly_js(), _dom_classes=["ix-unseen"])


class Plot(Scripted):
    """Unlike plotly's FigureWidget, all instances share one copy of plotly.js, a `Library`'s."""

    _esm = asset("behaviour.js") + script("save.js", "plot.js")
    # As bytes, since ipywidgets would walk through every point of a dictionary.
    spec = traitlets.Bytes().tag(sync=True)
    marks = traitlets.List(traitlets.Dict()).tag(sync=True)

    def __init__(self, name: str, on_pick: Callable[[Any, Any], None] = lambda *_: None) -> None:
        """`on_pick` gets what a clicked point stands for, and the setup of its series."""
        super().__init__(_dom_classes=["ix-plot"])
        self.figure: Figure | None = None
        self._name, self._on_pick, self._shown = name, on_pick, 0
        self.on_msg(self._receive)

    def show(self, figure: Figure, mark: Problem | None = None) -> None:
        """Showing the same figure again only moves the mark."""
        with self.hold_sync():
            if figure is not self.figure:
                self.figure, self._shown = figure, self._shown + 1
                more = {"name": self._name, "shown": self._shown, "slide": figure.slide_layout()}
                more["asks"] = list(figure.hovers)
                self.spec = figure.without_hovers().to_json(**more).encode()
            self.marks = figure.marks(mark) if mark else []

    def _receive(self, _: object, message: dict[str, Any], buffers: object) -> None:
        current = self.figure if message.get("shown") == self._shown else None
        if current and "hover" in message:
            texts = [current.hovers[trace](point) for trace, point in message["hover"]]
            self.send(message | {"texts": texts})
        elif current:
            for trace, point in message["points"]:
                listed = current.subjects.get(trace) or current.data[trace].get("customdata")
                if listed and (picked := listed[point]):
                    self._on_pick(picked, current.setups.get(trace))
                    return


class Downloads(Scripted):
    """A button for each file. Its bytes are made only when the button is pressed."""

    _esm = script("save.js", "download.js")
    labels = traitlets.List(traitlets.Unicode()).tag(sync=True)

    def __init__(self, files: Mapping[str, Callable[[], File]], errors: Panel) -> None:
        super().__init__(labels=list(files), _dom_classes=["ix-row"])
        self._files, self._errors = files, errors
        self.on_msg(self._receive)

    def _receive(self, _: object, message: dict[str, Any], buffers: object) -> None:
        name, data = "", b""
        with self._errors.errors():
            name, data = self._files[message["label"]]()
        self.send({"name": name}, [data])


class Upload(Scripted):
    """A button that opens a file of the user's. `on_file` gets its name and contents."""

    _esm = script("save.js", "upload.js")
    label = traitlets.Unicode().tag(sync=True)
    limit = traitlets.Int(MAX_BYTES).tag(sync=True)

    def __init__(self, label: str, on_file: Callable[[str, bytes], object], errors: Panel) -> None:
        super().__init__(label=label)
        self._on_file, self._errors, self._data = on_file, errors, bytearray()
        self.on_msg(self._receive)

    def _receive(self, _: object, message: dict[str, Any], buffers: list[memoryview]) -> None:
        with self._errors.errors():
            check_size(message["size"], message["name"])
            self._data[message["start"] :] = b"".join(buffers)
            if len(self._data) == message["size"]:
                data, self._data = bytes(self._data), bytearray()
                self._on_file(message["name"], data)


class SizeBox(Scripted):
    """A text box with a logarithmic slider."""

    _esm = script("size.js")
    description = traitlets.Unicode().tag(sync=True)
    value = traitlets.Unicode().tag(sync=True)
