"""The kernels of a compiled module, read into dispatches."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from iree.compiler import ir

from iree_explorer.ir.imported import ImportedKernel
from iree_explorer.toolchain import sources
from iree_explorer.toolchain.dumps import CompiledKernel
from iree_explorer.toolchain.importing.functions import is_dictated, read_function
from iree_explorer.toolchain.importing.ops import NotPorted


def read_kernels(
    modules: Iterable[str], configured: str, answers: dict[str, CompiledKernel], assumed: int
) -> Iterator[ImportedKernel]:
    """Each kernel in `modules`, the IR from just before its config was chosen."""
    launches = Counter(sources.launches(sources.host_code(configured)))
    anywhere = set(sources.launches(configured))
    texts = sources.functions(configured)
    order = {name: place for place, name in enumerate(texts)}
    found = {}
    with ir.Context():
        for text in modules:
            module = ir.Module.parse(text)
            ops = list(_symbols(module.operation))
            scalar = {x.attributes["function_ref"].value for x in ops if _is_one_workgroup(x)}
            for op in ops:
                if op.name != "func.func" or not len(op.regions[0].blocks):
                    continue
                name = op.attributes["sym_name"].value
                count = launches[name] if name in anywhere else 1
                dispatch = None
                try:
                    if "iree_codegen.ukernel" in texts.get(name, ""):
                        raise NotPorted("it is handed to a ukernel")
                    dispatch = read_function(op, name in scalar, assumed)
                    if is_dictated(op):
                        raise NotPorted("its config is given, by the input or a tuning spec")
                    found[name] = ImportedKernel(name, count, dispatch)
                except NotPorted as reason:
                    answer = answers.get(name)
                    compiled = (answer.translation_info, *answer.lowering_configs) if answer else ()
                    found[name] = ImportedKernel(name, count, None, str(reason), compiled, dispatch)
    return iter(sorted(found.values(), key=lambda x: order.get(x.name, len(order))))


def _symbols(parent: Any) -> Iterator[Any]:
    for view in parent.regions[0].blocks[0].operations:
        op = view.operation
        if op.name in ("builtin.module", "hal.executable", "hal.executable.variant"):
            yield from _symbols(op)
        else:
            yield op


def _is_one_workgroup(op: Any) -> bool:
    if op.name != "iree_codegen.dispatch_config":
        return False
    *_, counts = op.regions[0].blocks[0].operations
    return all(str(x.owner).endswith("constant 1 : index") for x in counts.operands)
