"""Compiler results on disk. The cache only saves time: any fault in it counts as a miss.

An entry is one file, written whole, so any number of processes can share the folder.
"""

import contextlib
import hashlib
import os
import re
from pathlib import Path
from typing import Any

import msgpack
import platformdirs

from iree_explorer.ir.arithmetic import round_up
from iree_explorer.ir.fields import Size
from iree_explorer.support.files import write_atomically

_FORMAT = 3
_DIGEST_BYTES = hashlib.sha256().digest_size
_DEFAULT_CAP_MIB = 2048
_BLOCK_BYTES = 4096
_TRIMS_PER_FILL = 32
_OURS = re.compile(r"[0-9a-f]{64}|\.[0-9a-f]{32}\.partial")


def directory() -> Path:
    return Path(
        os.environ.get("IREE_EXPLORER_CACHE") or platformdirs.user_cache_dir("iree-explorer")
    )


def cap_bytes() -> int:
    text = os.environ.get("IREE_EXPLORER_CACHE_MIB") or str(_DEFAULT_CAP_MIB)
    return Size(least=0).read("IREE_EXPLORER_CACHE_MIB", text) * 2**20


def key_of(*parts: object) -> str:
    return hashlib.sha256(msgpack.packb([_FORMAT, *parts])).hexdigest()


def load(key: str) -> Any:
    try:
        data = (directory() / key).read_bytes()
    except OSError:
        return None
    with contextlib.suppress(OSError):
        os.utime(directory() / key)  # the least recently used go first
    digest, payload = data[:_DIGEST_BYTES], data[_DIGEST_BYTES:]
    if digest != hashlib.sha256(payload).digest():
        return None
    return msgpack.unpackb(payload, use_list=False)


def store(key: str, value: object) -> None:
    payload, cap = msgpack.packb(value), cap_bytes()
    size = round_up(_DIGEST_BYTES + len(payload), _BLOCK_BYTES)
    if size > cap // 2:
        return
    with contextlib.suppress(OSError):
        directory().mkdir(mode=0o700, parents=True, exist_ok=True)  # shapes may be confidential
        write_atomically(directory() / key, hashlib.sha256(payload).digest() + payload)
        # The key serves as a die, so that the folder is listed once for each 1/32 of the cap.
        if int(key[:8], 16) / 2**32 * cap < size * _TRIMS_PER_FILL:
            _trim(cap * 3 // 4)


def _trim(most: int) -> None:
    """Files that aren't entries are never touched: the folder may be one of the user's."""
    files = []
    with os.scandir(directory()) as listing:
        for entry in listing:
            if _OURS.fullmatch(entry.name):
                with contextlib.suppress(OSError):
                    status = entry.stat()
                    files.append((status.st_mtime, status.st_size, entry.path))
    kept = 0
    for _, size, path in sorted(files, reverse=True):
        kept += round_up(size, _BLOCK_BYTES)
        if kept > most:
            Path(path).unlink(missing_ok=True)
