"""Writing files so that an interruption loses nothing."""

import uuid
from pathlib import Path


def write_atomically(path: Path, data: bytes) -> None:
    """Readers see the old file or the whole new one, never a part."""
    if path.exists() and not path.is_file():  # a device or a pipe can't be replaced
        path.write_bytes(data)
        return
    path = path.resolve()
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.touch(mode=path.stat().st_mode if path.exists() else 0o666)
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
