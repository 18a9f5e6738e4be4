"""Keeping the user's work: in a saved notebook, over a reload of the app, and in a link."""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from copy import replace
from pathlib import Path
from typing import Any

import traitlets
from IPython.core.getipython import get_ipython
from IPython.display import DisplayHandle

import iree_explorer as ix
from iree_explorer.present.markup import Html, asset, markup
from iree_explorer.studies import LOCAL_APP, link_to, pack, unpack
from iree_explorer.support import Action, Note
from iree_explorer.widgets.bare import Scripted
from iree_explorer.widgets.browser import error_note, script
from iree_explorer.widgets.saved import study_of
from iree_explorer.widgets.state import State

_MIME = "application/vnd.iree-explorer.study+json"
_RESTORED = Note("info", "This is the page as you left it.", Action("Start afresh", "afresh"))
_PAGES: dict[str, State] = {}  # that this kernel's cells have made, by their key


class Keeper(Scripted):
    """The Copy link button and the app's dark switch. It also has the browser save each change.

    A notebook's cell gets a second output, with the study and a picture of the page. The picture
    shows only where the page itself can't, and running the same cell again reads the study back.
    """

    _esm = script("save.js", "picture.js", "keeper.js")
    revision = traitlets.Int().tag(sync=True)  # counts the times that the page was drawn

    def __init__(self, state: State, say: Callable[[Note], object]) -> None:
        super().__init__(_dom_classes=["ix-row", "ix-keeper"])
        self._state, self._say, self._output = state, say, DisplayHandle()  # type: ignore[no-untyped-call]
        self._key = _key_of(state)
        self.on_msg(self._receive)

    def restore(self) -> None:
        """If this very cell made such a page before, take up its work."""
        if not self._key:
            return
        state, earlier = self._state, _PAGES.get(self._key)
        _PAGES[self._key] = state
        try:
            study = study_of(earlier.settings) if earlier else _in_notebook(self._key)
            if not study or study == study_of(state.settings):
                return
            if earlier:  # which still has what a study can't hold. The cell's own code is newer.
                newer = {patch.name: patch for patch in state.settings.setup.patches}
                patches = [newer.get(x.name, x) for x in earlier.settings.setup.patches]
                state.take(earlier.settings.changed(patches=patches), _RESTORED, wait=True)
            else:
                state.open(study, _RESTORED, wait=True, own=True)
        except ix.InputError as error:
            state.notices = [Note("warning", f"Your earlier work can't be restored: {error}")]

    def display(self) -> None:
        self._output.display({"text/html": ""}, raw=True)  # type: ignore[no-untyped-call]

    def _receive(self, _: object, message: dict[str, Any], buffers: object) -> None:
        settings = self._state.settings
        try:
            if "open" in message:
                self._state.open(unpack(message["open"]))
            elif "link" in message:
                study = study_of(replace(settings, timings=()))
                self.send({"link": link_to(study, message["link"] or LOCAL_APP)})
            elif "picture" in message:
                is_current = message.get("revision") == self.revision
                self._save_in_notebook(message["picture"] * is_current, message["width"])
            else:
                self.send({"store": pack(study_of(settings))})
        except Exception as error:
            self._say(error_note(error))

    def _save_in_notebook(self, picture: str, width: int) -> None:
        settings = self._state.settings
        image = markup(t'<img src="{picture}" width="{width}" alt="The page">') if picture else ""
        shown = markup(
            t'<div class="ix-saved"><style>{Html(asset("saved.css", "widgets"))}</style>'
            t"<p>Saved at {settings.problem} on {settings.setup}. Run the cell to go on from here."
            t"</p>{image}</div>"
        )
        saved = {"key": self._key, "study": pack(study_of(settings))}
        self._output.update({"text/html": str(shown), _MIME: saved}, raw=True)  # type: ignore[no-untyped-call]


def _key_of(state: State) -> str:
    """Names the running cell and what it opens the page on. Empty outside a notebook."""
    shell: Any = get_ipython()
    request = shell.get_parent() if hasattr(shell, "kernel") else {}
    if not (cell := request.get("metadata", {}).get("cellId")):
        return ""
    return hashlib.sha256(f"{cell} {study_of(state.settings).to_json()}".encode()).hexdigest()


def _in_notebook(key: str) -> ix.Study | None:
    """Jupyter tells a kernel which file it was started for."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        cells = json.loads(Path(os.environ["JPY_SESSION_NAME"]).read_text())["cells"]
        for output in (output for cell in cells for output in cell.get("outputs", ())):
            if (saved := output.get("data", {}).get(_MIME)) and saved["key"] == key:
                return unpack(saved["study"])
    return None
