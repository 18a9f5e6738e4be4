"""Loading a patch file again when it changes."""

import time
from pathlib import Path
from threading import Thread

from iree_explorer.heuristics import NamedPatch, UserPatch, load_patch
from iree_explorer.support import Note
from iree_explorer.widgets.browser import error_note
from iree_explorer.widgets.state import State

_POLL_S = 0.5


class PatchFiles:
    """Only files that the user has added are watched: a study or a link can't add one."""

    def __init__(self, state: State) -> None:
        self._state, self._watching = state, False
        self._tried: dict[Path, bytes] = {}  # what each held when it last failed to load

    def watch(self) -> None:
        """Call it after each change of the settings."""
        if not self._watching and any(map(_origin, self._state.settings.setup.patches)):
            self._watching = True
            Thread(target=self._poll, name="iree-explorer patch files", daemon=True).start()

    def _poll(self) -> None:
        while self._watching:
            time.sleep(_POLL_S)
            self.check()

    def check(self) -> None:
        with self._state.lock:
            origins = [x for x in map(_origin, self._state.settings.setup.patches) if x]
            self._watching = bool(origins)
            for path, loaded in origins:
                try:
                    source = path.read_bytes()
                except OSError:  # as while an editor replaces it
                    continue
                if source != self._tried.get(path, loaded):
                    self._reload(path, source)

    def _reload(self, path: Path, source: bytes) -> None:
        state, self._tried[path] = self._state, source
        try:
            new = load_patch(path)
            patches = [new if x.name == new.name else x for x in state.settings.setup.patches]
            state.change(Note("good", f"{path.name} was loaded again."), patches=patches)
            del self._tried[path]
        except Exception as error:
            text = f"{error_note(error).text}\nThe page still has the last {path.name} that worked."
            state.change(Note("error", text))


def _origin(patch: NamedPatch) -> tuple[Path, bytes] | None:
    """The file that a patch was loaded from, and what it held."""
    match patch.derive:
        case UserPatch(identity=(Path() as path, bytes() as source)):
            return path, source
    return None
