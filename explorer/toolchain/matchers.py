"""The ops of a kernel as a tuning spec sees them, and transform-dialect code that finds them.

A matcher must name an op as IREE has it when it applies the spec, after unit loops were dropped
and others merged, and IREE says nothing if it doesn't. So the ops are read from the compiler.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

lazy from iree.compiler import ir

from iree_explorer.inputs.flags import Flags
from iree_explorer.ir.errors import InputError
from iree_explorer.ir.program import Problem, Program
from iree_explorer.targets.known import TARGETS, Target
from iree_explorer.toolchain import compiler, sources
from iree_explorer.toolchain.command_lines import hip_flags
from iree_explorer.toolchain.importing.programs import dispatched, source_of
from iree_explorer.toolchain.process import Limits
lazy from iree_explorer.toolchain.importing.roots import FILL, GENERIC, MAP_STORE, PAD, root_among

OP = "!transform.any_op"

_COMPUTES = re.compile(r"(linalg|iree_linalg_ext)\.(?!yield|index)|tensor\.pad|.*\.inner_tiled")
_TARGET = re.compile(r"executable\.variant .*? target\((<.*?>)\) \{$", re.MULTILINE)
_SHAPING = ("indexing_maps", "iterator_types")
_SMALLEST = Program(
    label="",
    source="""\
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = arith.addf %x, %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
""",
)


class Signature(NamedTuple):
    """An op without its body, which front ends spell in different ways."""

    name: str
    attributes: tuple[tuple[str, str], ...]  # its indexing maps and iterator types
    types: tuple[str, ...]  # of its operands
    decomposition: tuple[str, ...] = ()  # an attention's own settings, which a spec must keep


class KernelOps(NamedTuple):
    """A kernel's compute ops, in order."""

    ops: tuple[Signature, ...]
    root: int

    @property
    def nests(self) -> list[int]:
        """Where the ops are that the port has a nest for."""
        plain = (FILL, PAD, MAP_STORE)
        return [i for i, op in enumerate(self.ops) if i == self.root or op.name not in plain]


class Formed(NamedTuple):
    """The kernels that the compiler forms of a problem, before it chooses their configs."""

    launched: tuple[str, ...]  # their names, in order
    modules: frozendict[str, str]  # the MLIR that holds each
    executables: frozendict[str, str]  # and that which compiles alone

    def ops_of(self, name: str) -> KernelOps:
        with ir.Context():
            module = ir.Module.parse(self.modules[name])
            ops = list(_compute_ops(ir.SymbolTable(module.operation)[name].operation))
            return KernelOps(tuple(map(_signature, ops)), ops.index(root_among(ops)))


def formed(problem: Problem, target: Target, flags: Flags, limits: Limits) -> Formed:
    all_flags = hip_flags(problem, target.name, flags)
    return _formed(source_of(problem), all_flags, compiler.by_content(all_flags), limits)


@lru_cache(maxsize=2)  # a model's kernels share one
def _formed(source: str, flags: Flags, contents: Flags, limits: Limits) -> Formed:
    output, _ = dispatched(source, flags, limits)
    if output.status != "ok":
        raise InputError(f"IREE forms no kernels of it. {compiler.failure_of(output).cause}")
    _, modules, executables = sources.stages(output.binary)
    whole = [text for text in executables if "__elided__" not in text]  # no constant is cut short
    return Formed(tuple(x.name for x in output.kernels), _by_kernel(modules), _by_kernel(whole))


def _by_kernel(texts: Sequence[str]) -> frozendict[str, str]:
    return frozendict({name: text for text in texts for name in sources.functions(text)})


def _compute_ops(parent: Any) -> Iterator[Any]:
    for op in (x.operation for region in parent.regions for block in region for x in block):
        yield from [op] if _COMPUTES.match(op.name) else _compute_ops(op)


def _signature(op: Any) -> Signature:
    own = op.attributes
    shaping = tuple((name, str(own[name])) for name in _SHAPING if name in own)
    settings = tuple(
        f"{x.name} = {x.attr}"
        for x in own.get("decomposition_config", ())
        if x.name not in ("qk_attrs", "pv_attrs")
    )
    return Signature(op.name, shaping, tuple(str(x.type) for x in op.operands), settings)


def op_matcher(op: Signature, kind: str) -> Iterator[str]:
    """Statements that fail unless `%op` is such an op, whatever else its kernel has."""
    yield from _is_like("op", op)
    if kind in ("contraction", "convolution"):  # and not another op over the same loops
        lhs, rhs, output = (text[:-1].rpartition("x")[2] for text in op.types)
        yield f"%dims:{4 if kind == 'contraction' else 8} = transform.iree.match.{kind} %op,"
        yield f"    lhs_type = {lhs}, rhs_type = {rhs}, output_type = {output}"
        yield f"    : {OP} -> !transform.param<i64>"


def kernel_matcher(kernel: KernelOps) -> Iterator[str]:
    """Statements that fail unless the kernel of `%op` has just these ops. They define `%opN`."""
    names = ", ".join(f'"{x}"' for x in sorted({GENERIC, FILL, *(op.name for op in kernel.ops)}))
    handles = [f"op{place}" for place in range(len(kernel.ops))]
    yield f"%kernel = {enclosing('func.func')}"
    yield f"%all = transform.structured.match ops{{[{names}]}} in %kernel : ({OP}) -> {OP}"
    yield f"{', '.join(f'%{x}' for x in handles)} = transform.split_handle %all"
    yield f"    : ({OP}) -> ({', '.join([OP] * len(handles))})"
    for handle, op in zip(handles, kernel.ops):
        yield from _is_like(handle, op)


def enclosing(name: str) -> str:
    """The op of that name around `%op`, in the generic form that every release parses."""
    return f'"transform.get_parent_op"(%op) <{{op_name = "{name}"}}> : ({OP}) -> {OP}'


def _is_like(handle: str, op: Signature) -> Iterator[str]:
    yield f'%{handle}_found = transform.structured.match ops{{["{op.name}"]}} attributes {{'
    yield from ",\n".join(f"      {name} = {text}" for name, text in op.attributes).splitlines()
    yield f"    }} filter_operand_types = [{', '.join(op.types)}] in %{handle} : ({OP}) -> {OP}"
    yield f"transform.include @is_one failures(propagate) (%{handle}_found) : ({OP}) -> ()"


def foreign_targets(target: Target, flags: Sequence[str], limits: Limits) -> list[str]:
    """IREE's attribute for each target of another architecture, with these flags and without.

    A matcher can only compare that attribute whole. To list the spec's own targets instead would
    silence it under any flag or release that changes the attribute.
    """
    found = []
    for other in TARGETS.values():
        for own in dict.fromkeys([(), tuple(flags)]) if other.arch is not target.arch else ():
            given = hip_flags(_SMALLEST, other.name, own)
            text = compiler.invoke(_SMALLEST.source, given, "dispatches", limits).binary.decode()
            found += _TARGET.findall(text)
    return [f"#hal.executable.target{text}" for text in dict.fromkeys(found)]
