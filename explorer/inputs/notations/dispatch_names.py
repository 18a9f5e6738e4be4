"""The names that IREE gives its kernels, as traces and profiles show them.

A name holds the kind of the costliest op, its loops' sizes and its operands' types, and no more.
Upstream: summarizeLinalgOp.
"""

import re
from typing import Any

from iree_explorer.ir.errors import InputError, shorten
from iree_explorer.ir.fields import ASSUMED_SIZE, SIZE
from iree_explorer.ir.matmul import Matmul
from iree_explorer.ir.op import Op
from iree_explorer.ir.shaped import Softmax

NAME = re.compile(r"dispatch_[0-9]+_([\w]+)")
_PARTS = re.compile(r"([a-z_]+)_((?:[0-9]+|D)(?:x[0-9]+|xD)*)[_x]([a-z][a-zA-Z0-9]*)(?:_\w*)?")
_LOOPS = {
    "matmul": ("m", "n", "k"),
    "matmul_like": ("m", "n", "k"),
    "batch_matmul": ("batch", "m", "n", "k"),
    "matvec": ("m", "k"),
}
_LAYOUTS = {"": "nn", "a": "tn", "b": "nt"}


def _matvec_loops(sizes: list[str]) -> tuple[str, ...]:
    """One side of such a product has size 1. If the name doesn't show it, IREE has dropped it."""
    if "1" in sizes[-3:-1] and len(sizes) > 2:
        return ("batch", "m", "n", "k")[-len(sizes) :]
    return ("batch", "n", "k")[-max(2, len(sizes)) :]


def read_name(summary: str, notes: set[str]) -> Op:
    """`summary` is what follows the dispatch's number."""
    parts = _PARTS.fullmatch(summary)
    if parts and parts[1] == "softmax" and "D" not in parts[2]:
        notes.add("A dispatch's name has no axis: a softmax is taken to run over the last.")
        return Softmax(shape=parts[2], dtype=parts[3])  # type: ignore[arg-type]
    kind, _, transposed = (parts[1] if parts else "").partition("_transpose_")
    sizes = parts[2].split("x") if parts else []
    loops = _matvec_loops(sizes) if kind == "matvec_like" else _LOOPS.get(kind, ())
    if not parts or len(loops) != len(sizes) or sizes.count("D") > 1 or transposed not in _LAYOUTS:
        raise InputError(
            f"The name {shorten(summary, 80)} doesn't say enough to rebuild its op. Give the file"
            " from --iree-hal-dump-executable-sources-to instead."
        )
    fields: dict[str, Any] = {"m": 1, "n": 1, "layout": _LAYOUTS[transposed]}
    for loop, size in zip(loops, sizes):
        fields[loop] = ASSUMED_SIZE if size == "D" else SIZE.read(loop, size)
        if size == "D":
            fields["dynamic"] = loop
            notes.add(f"A dynamic size, D, is taken to be {ASSUMED_SIZE:,} at run time.")
    if not transposed:
        notes.add("A dispatch's name has no layout and no epilogue: it is taken as nn, with none.")
    types = parts[3].split("x")
    return Matmul(**fields, dtype=types[0], b_dtype=types[:2][-1], out=types[-1])
