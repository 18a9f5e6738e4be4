"""Transform-dialect matchers for the op that a tile is meant for.

A matcher must name the op as IREE has it when it applies a tuning spec, strides and all, and a
spec that matches nothing is silent. So the op is read from the compiler at just that point.
"""

import re
import tempfile
import textwrap
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from iree_explorer.inputs.flags import Flags
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.nest import Dispatch, Operand
from iree_explorer.ir.program import Problem, Program
from iree_explorer.toolchain import compiler
from iree_explorer.toolchain.command_lines import hip_flags
from iree_explorer.toolchain.importing.programs import SAFE_FLAGS, source_of
from iree_explorer.toolchain.process import Limits

_DUMP = (
    "--mlir-print-ir-before=iree-codegen-materialize-user-configs",
    "--mlir-print-op-generic",
    *SAFE_FLAGS,
)
_DUMP_TO = "--mlir-print-ir-tree-dir"
_ROOT = re.compile(
    r'^(?P<indent> +)%\S+ = "(?P<name>linalg\.generic|iree_linalg_ext\.online_attention)"'
    r"\([^)]*\) (?P<properties><\{.*\}>) \(\{\n(?P<body>(?s:.*?))"
    r"^(?P=indent)\}\) (?P<attributes>\{.*\} )?: \((?P<types>.*)\) -> (?P<results>.*)",
    re.MULTILINE,
)
_ANY, _VALUE = "!transform.any_op", "!transform.any_value"


class Root(NamedTuple):
    """A contraction, convolution or attention, in MLIR's generic form."""

    name: str
    properties: str
    body: str
    attributes: str
    types: tuple[str, ...]
    results: str


def matcher(
    op: Problem, dispatch: Dispatch, target: str, flags: Sequence[str], limits: Limits
) -> str:
    """Statements that fail unless `%op` is this dispatch's root."""
    kind = dispatch.group.root.kind
    functions, diagnosis = _dumped(source_of(op), hip_flags(op, target, flags), limits)
    only = f'sym_name = "{op.only}"' if isinstance(op, Program) and op.only else ""
    for root in (root for text in functions if only in text for root in _roots(text)):
        if _is_root_of(root, dispatch):
            return "\n".join(_attention(root) if kind == "attention" else _linalg(root, kind))
    raise InputError(f"The compiler formed no such {kind} of {op}. {diagnosis}".rstrip())


@lru_cache(maxsize=1)  # a model's kernels share one
def _dumped(source: str, flags: Flags, limits: Limits) -> tuple[list[str], str]:
    """Each dispatch. The heuristics that can crash are off, since a spec may be meant for that."""
    with tempfile.TemporaryDirectory(prefix="iree-explorer-") as folder:
        all_flags = (*flags, *_DUMP, f"{_DUMP_TO}={folder}")
        output = compiler.invoke(source, all_flags, "configs", limits)
        paths = sorted(Path(folder).rglob("*.mlir"))
        return [path.read_text() for path in paths], output.diagnosis


def _roots(text: str) -> Iterator[Root]:
    for found in _ROOT.finditer(text):
        body, types = textwrap.dedent(found["body"]).rstrip(), tuple(found["types"].split(", "))
        attributes = found["attributes"] or ""
        yield Root(found["name"], found["properties"], body, attributes, types, found["results"])


def _is_root_of(root: Root, dispatch: Dispatch) -> bool:
    nest = dispatch.group.root

    def sizes(operand: Operand) -> str:
        known = ("?" if x in dispatch.unknown else dispatch.sizes[x] for x in operand.axes)
        return "tensor<" + "".join(f"{size}x" for size in known) + f"{operand.dtype}>"

    reduces = "iterator_type<reduction>" in root.properties or root.name != "linalg.generic"
    regular = (operand for operand in (*nest.inputs[:3], nest.output) if operand.regular)
    return reduces and all(sizes(operand) in root.types for operand in regular)


def _linalg(root: Root, kind: str) -> Iterator[str]:
    """By meaning, so that it also matches the op as another front end spells its body."""
    lhs, rhs, output = (text[:-1].rpartition("x")[2] for text in root.types)
    maps = ",\n    ".join(re.findall(r"affine_map<.*?\)>", root.properties))
    count = 4 if kind == "contraction" else 8
    yield f"%dims:{count} = transform.iree.match.{kind} %op,"
    yield f"  lhs_type = {lhs}, rhs_type = {rhs}, output_type = {output}, indexing_maps = ["
    yield f"    {maps}] : {_ANY} -> !transform.param<i64>"
    for place, tensor in enumerate(root.types):
        yield f"%x{place} = transform.get_operand %op[{place}] : ({_ANY}) -> {_VALUE}"
        yield f"transform.iree.match.cast_compatible_type %x{place} = {tensor} : {_VALUE}"


def _attention(root: Root) -> Iterator[str]:
    """By example, since IREE's own matcher for online attention refuses masks."""
    names = [f"%x{place}" for place in range(len(root.types))]
    properties = root.properties.replace(">, ", ">,\n      ")
    yield "%ins, %outs = transform.iree.match.cast_compatible_dag_from_root %op {"
    yield f"^bb0({', '.join(map(': '.join, zip(names, root.types)))}):"
    yield f'  %root:3 = "{root.name}"({", ".join(names)}) {properties} ({{'
    yield textwrap.indent(root.body, "  ")
    yield f"  }}) {root.attributes}: ({', '.join(root.types)}) -> {root.results}"
    yield f"}} : ({_ANY}) -> ({_VALUE}, {_VALUE})"
