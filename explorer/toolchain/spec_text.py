"""The text of a tuning spec: for each kernel a matcher, and an action that sets its configs."""

import hashlib
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from iree_explorer.ir import attributes
from iree_explorer.ir.config import Config
from iree_explorer.ir.dispatch import Group
from iree_explorer.ir.errors import InputError
from iree_explorer.targets.known import IREE_VERSION
from iree_explorer.toolchain.matchers import OP, KernelOps, enclosing, kernel_matcher, op_matcher

FLAG = "--iree-codegen-tuning-spec-path"

_PARAM = "!transform.any_param"
_READ = f"{OP} {{transform.readonly}}"


class Entry(NamedTuple):
    """What a spec does for one kernel."""

    about: tuple[str, ...]  # for a comment; the first line names the problem
    root: str  # its root op's name
    matcher: tuple[str, ...]
    annotations: tuple[tuple[str, str, str], ...]  # a handle from the matcher, a name and a value


def entry_for(
    about: Sequence[str], kernel: KernelOps, group: Group, config: Config, anywhere: bool
) -> Entry:
    """With `anywhere`, it matches the root op whatever is fused with it; else the whole kernel."""
    root = kernel.ops[kernel.root]
    if not config.lowering_configs or config.ukernel:
        what = "a ukernel" if config.ukernel else "a pipeline without a lowering config"
        raise InputError(f"A tuning spec can't ask for {what}.")
    first, *others = config.lowering_configs
    info = (
        "#iree_codegen.compilation_info<\n"
        f"    lowering_config = {attributes.lowering_config(first)},\n"
        f"    translation_info = {attributes.translation_info(config)}>"
    )
    annotations = [("op", "compilation_info", info)]
    if group.root.kind == "attention" and others:
        settings = [
            f"{name}_attrs = {{lowering_config = {attributes.lowering_config(product)}}}"
            for name, product in zip(("qk", "pv"), others)
        ]
        text = ",\n    ".join([*settings, *root.decomposition])
        annotations.append(("op", "decomposition_config", f"{{\n    {text}}}"))
        others = others[2:]
    if anywhere:
        matcher = op_matcher(root, group.root.kind)
        return Entry(tuple(about), root.name, tuple(matcher), tuple(annotations))
    if others and len(kernel.nests) != len(group.nests):
        raise InputError("The compiler fused other ops into its kernel than the port did.")
    annotations = [(f"op{kernel.root}", name, value) for _, name, value in annotations]
    for other in others:
        place = kernel.nests[group.nests.index(other.nest)]
        annotations.append((f"op{place}", "lowering_config", attributes.lowering_config(other)))
    return Entry(tuple(about), root.name, tuple(kernel_matcher(kernel)), tuple(annotations))


def spec_text(entries: Iterable[Entry], foreign_targets: Sequence[str]) -> str:
    """The first entry that matches a kernel applies. None does on one of `foreign_targets`."""
    distinct: dict[tuple[str, ...], Entry] = {}
    for entry in entries:
        twin = distinct.setdefault(entry.matcher, entry)
        if twin.annotations != entry.annotations:
            raise InputError(
                f"A tuning spec can't tell {entry.about[0]} from {twin.about[0]}, and they need"
                " different configs."
            )
    named = {f"{number}_{_digest(x)}": x for number, x in enumerate(distinct.values(), 1)}
    guard = f"is_not_foreign_{_digest(foreign_targets)}"
    pairs = ",\n    ".join(f"@match_{name} -> @configure_{name}" for name in named)
    sequences = [text for name, entry in named.items() for text in _sequences(name, entry, guard)]
    sequences.append(f"""\
transform.named_sequence @__kernel_config(%root: {OP} {{transform.consumed}})
    -> {OP} attributes {{iree_codegen.tuning_spec_entrypoint}} {{
  %result = transform.foreach_match in %root
    {pairs}
    : ({OP}) -> {OP}
  transform.yield %result : {OP}
}}""")
    sequences.append(_sequence("is_one", ["op"], [], _counts("op", 1)))
    sequences.append("// These targets have another architecture, so the spec leaves them alone.")
    sequences[-1] += "\n" + _sequence(guard, ["op"], [], _avoiding(foreign_targets))
    body = textwrap.indent("\n\n".join(sequences), "  ")
    return f"""\
// Written by iree-explorer for IREE {IREE_VERSION}. Use it with {FLAG}=FILE.
module @iree_explorer_{_digest(body)} attributes {{
    transform.with_named_sequence, iree_codegen.tuning_spec_with_default_entrypoint}} {{
{body}
}}
"""


def _digest(contents: object) -> str:
    """For names. IREE links specs into one module, and equal names must then mean the same."""
    return hashlib.sha256(repr(contents).encode()).hexdigest()[:8]


def _sequences(name: str, entry: Entry, guard: str) -> Iterator[str]:
    """A matcher may hold only a few kinds of statement, but may include a sequence that has any."""
    handles = list(dict.fromkeys(handle for handle, _, _ in entry.annotations))
    types = ", ".join([OP] * len(handles))
    comment = "".join(f"// {' '.join(line.split())}\n" for line in entry.about)
    action = []
    for number, (handle, key, value) in enumerate(entry.annotations):
        action.append(f"%config{number} = transform.param.constant {value} -> {_PARAM}")
        action.append(f'transform.annotate %{handle} "{key}" = %config{number} : {OP}, {_PARAM}')
    yield comment + _sequence(f"configure_{name}", handles, [], action)
    yield _sequence(f"find_{name}", ["op"], handles, entry.matcher)
    found = [f"found{place}" for place in range(len(handles))]
    values = ", ".join(f"%{x}" for x in found)
    statements = [
        f'transform.match.operation_name %op ["{entry.root}"] : {OP}',
        f"transform.iree.match.has_no_lowering_config %op : {OP}",  # as a ukernel's op has
        f"{values} = transform.include @find_{name} failures(propagate) (%op)",
        f"    : ({OP}) -> ({types})",
        f"transform.include @{guard} failures(propagate) (%op) : ({OP}) -> ()",
    ]
    yield _sequence(f"match_{name}", ["op"], found, statements)


def _sequence(
    name: str, arguments: Sequence[str], results: Sequence[str], statements: Iterable[str]
) -> str:
    given = ",\n    ".join(f"%{x}: {_READ}" for x in arguments)
    values, types = ", ".join(f"%{x}" for x in results), ", ".join([OP] * len(results))
    returns, end = (f"\n    -> ({types})", f" {values} : {types}") if results else ("", "")
    body = textwrap.indent("\n".join([*statements, f"transform.yield{end}"]), "  ")
    return f"transform.named_sequence @{name}({given}){returns} {{\n{body}\n}}"


def _counts(handle: str, count: int) -> Iterator[str]:
    number = "!transform.param<i64>"
    yield f"%count = transform.num_associations %{handle} : ({OP}) -> {number}"
    yield f"%wanted = transform.param.constant {count} : i64 -> {number}"
    yield f"transform.match.param.cmpi eq %count, %wanted : {number}"


def _avoiding(targets: Sequence[str]) -> Iterator[str]:
    yield f"%variant = {enclosing('hal.executable.variant')}"
    for number, target in enumerate(targets):
        yield f"%on{number} = transform.structured.match attributes {{target = {target}}}"
        yield f"    in %variant : ({OP}) -> {OP}"
    handles = ", ".join(f"%on{number}" for number in range(len(targets)))
    yield f"%foreign = transform.merge_handles {handles} : {OP}"
    yield from _counts("foreign", 0)
