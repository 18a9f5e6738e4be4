"""A study inside a web address, so that a review thread can link to it."""

import base64
import json
import os
import re
import zlib
from urllib.parse import quote, unquote

from iree_explorer.ir.errors import InputError
from iree_explorer.studies.study import Study
from iree_explorer.support.files import MAX_BYTES

LOCAL_APP = "http://localhost:8866/"  # where `iree-explorer lab --app` listens
_BINDER_APP = "voila/render/notebooks/app.ipynb"
_LONGEST = 30_000  # a server takes 64 kB of headers, and logging in repeats the address
_PACKED = re.compile(r"\s*https?://\S*[?&]study=([\w-]*)\S*\s*")


def pack(study: Study) -> str:
    """Its JSON, compressed, in letters that an address can hold."""
    data = zlib.compress(json.dumps(study.to_dict(), separators=(",", ":")).encode())
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def unpack(text: str) -> Study:
    unzip = zlib.decompressobj()
    try:
        data = unzip.decompress(base64.urlsafe_b64decode(f"{text}==="), MAX_BYTES)
    except ValueError, zlib.error:
        data = b""
    if not unzip.eof:
        raise InputError("The link holds no whole study. It may have been cut short.")
    return Study.from_json(data)


def link_to(study: Study, app: str = LOCAL_APP) -> str:
    """An address of the `app` that opens the study. On Binder, it starts a new server."""
    query = f"?study={pack(study)}"
    if len(query) > _LONGEST:
        raise InputError("This study is too large for a link. Share its file, from Export.")
    host, request = (os.environ.get(f"BINDER_{name}") for name in ("LAUNCH_HOST", "REQUEST"))
    if host and request:
        return f"{host.rstrip('/')}/{request}?urlpath={quote(_BINDER_APP + query, safe='')}"
    return app + query


def study_in(text: str) -> Study | None:
    """None if the text is no link to a study."""
    found = _PACKED.fullmatch(unquote(text))
    return unpack(found[1]) if found else None
