"""What was read of a compiled module, kept on disk, since IREE's reader is slow to load."""

from collections.abc import Mapping, Sequence
from functools import cache as memoize
from pathlib import Path

from iree_explorer.inputs.saved_programs import packed, unpacked
from iree_explorer.ir.imported import Imported
from iree_explorer.toolchain import cache
from iree_explorer.toolchain.compiler import compiler_version
from iree_explorer.toolchain.dumps import CompiledKernel
lazy from iree_explorer.toolchain.importing.kernels import read_module


def kept_module(
    configured: str, modules: Sequence[str], answers: Mapping[str, CompiledKernel], source: str
) -> Imported:
    """As `read_module`. The first answer is unpacked too, so that it can't differ from the next."""
    key = cache.key_of(_code_stamp(), compiler_version(), configured, modules, answers, source)
    if not (text := cache.load(key)):
        cache.store(key, text := packed(read_module(configured, modules, answers, source)))
    return unpacked(text)


@memoize
def _code_stamp() -> list[tuple[str, int, int]]:
    """It changes with any of this package's code, which decides what is read and how it is kept."""
    files = sorted(Path(__file__).parents[2].rglob("*.py"))
    return [(x.name, status.st_size, status.st_mtime_ns) for x in files for status in [x.stat()]]
