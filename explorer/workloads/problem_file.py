"""A file of problem lines: one a line, ranges allowed, `#` starting a comment."""

from pathlib import Path

from iree_explorer.ir.errors import InputError
from iree_explorer.ir.op import Op
from iree_explorer.workloads.lines import check_count, expand

MAX_BYTES = 100 * 2**20


def read_problems(path: Path) -> list[Op]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    ops: list[Op] = []
    for number, line in enumerate(text.splitlines(), 1):
        if problem := line.partition("#")[0].strip():
            try:
                ops += expand(problem)
                check_count(len(ops))
            except InputError as error:
                raise InputError(f"{path}, line {number}: {error}") from None
    if not ops:
        raise InputError(f"{path} holds no problem lines.")
    return ops
