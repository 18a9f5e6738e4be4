"""Compiler results on disk. The cache only saves time: any fault in it counts as a miss."""

import contextlib
import hashlib
import os
from pathlib import Path
from typing import Any

import msgpack
import platformdirs

from iree_explorer.files import write_atomically

_FORMAT = 2
_DIGEST_BYTES = hashlib.sha256().digest_size


def directory() -> Path:
    return Path(
        os.environ.get("IREE_EXPLORER_CACHE") or platformdirs.user_cache_dir("iree-explorer")
    )


def key_of(*parts: object) -> str:
    return hashlib.sha256(msgpack.packb([_FORMAT, *parts])).hexdigest()


def load(key: str) -> Any:
    try:
        data = (directory() / key).read_bytes()
    except OSError:
        return None
    digest, payload = data[:_DIGEST_BYTES], data[_DIGEST_BYTES:]
    if digest != hashlib.sha256(payload).digest():
        return None
    return msgpack.unpackb(payload, use_list=False)


def store(key: str, value: object) -> None:
    payload = msgpack.packb(value)
    with contextlib.suppress(OSError):
        directory().mkdir(mode=0o700, parents=True, exist_ok=True)  # shapes may be confidential
        write_atomically(directory() / key, hashlib.sha256(payload).digest() + payload)
