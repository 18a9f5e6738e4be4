"""A compiled module, read into dispatches and the host code that launches them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from iree.compiler import ir

from iree_explorer.heuristics.given import dictated_config
from iree_explorer.ir.dispatch import Dispatch, GivenConfig
from iree_explorer.ir.fields import ASSUMED_SIZE
from iree_explorer.ir.imported import Imported, ImportedKernel
from iree_explorer.targets.known import GFX942, GFX950
from iree_explorer.toolchain import sources
from iree_explorer.toolchain.dumps import CompiledKernel, configured_kernels
from iree_explorer.toolchain.importing.functions import read_function
from iree_explorer.toolchain.importing.host import read_host
from iree_explorer.toolchain.importing.routines import read_sizing
from iree_explorer.toolchain.importing.values import NotPorted


def read_module(
    configured: str, modules: Iterable[str], answers: Mapping[str, CompiledKernel], source: str = ""
) -> Imported:
    """`modules` has each kernel from just before its config was chosen, and `configured` has the
    whole from just after. The result's target and flags are left for the caller to fill in.

    `source` is the user's MLIR, which tells a ukernel that it names from one that IREE picked.
    """
    kernels, passed = [], {}
    with ir.Context():
        for text in modules:
            module = ir.Module.parse(text)
            ops = list(_symbols(module.operation))
            scalar = {x.attributes["function_ref"].value for x in ops if _is_one_workgroup(x)}
            for op in ops:
                if op.name != "func.func" or not len(op.regions[0].blocks):
                    continue
                name = op.attributes["sym_name"].value
                try:
                    dispatch, extents = read_function(op, name in scalar, ASSUMED_SIZE)
                    kernel = ImportedKernel(name, _with_given(dispatch, op, source))
                except NotPorted as reason:
                    answer = answers.get(name)
                    compiled = (answer.translation_info, *answer.lowering_configs) if answer else ()
                    kernels.append(ImportedKernel(name, None, str(reason), compiled))
                    continue
                if extents:
                    sizing, passed[name] = read_sizing(op, extents.values())
                    kernel = kernel._replace(sizing=sizing)
                kernels.append(kernel)
        order = {name: place for place, name in enumerate(sources.functions(configured))}
        kernels.sort(key=lambda x: order.get(x.name, len(order)))
        if sources.SEPARATOR in configured or (kernels and not sources.launches(configured)):
            return Imported("", (), tuple(kernels))
        routines, signatures = read_host(ir.Module.parse(configured), passed)
    return Imported("", (), tuple(kernels), routines, tuple(signatures))


def _with_given(dispatch: Dispatch, function: Any, source: str) -> Dispatch:
    """With the config that the input or a tuning spec has put on the function, if one has."""
    text = function.get_asm(use_local_scope=True, large_elements_limit=1)
    [kernel] = configured_kernels(text)
    ukernel = re.search(r'ukernel_descriptor<"(\w+)"', text)
    name = ukernel[1] if ukernel else None
    if not kernel.translation_info or (name and name not in source):  # the port picks ukernels
        return dispatch
    given = GivenConfig(kernel.translation_info, kernel.lowering_configs, name)
    if not any(dictated_config(given, dispatch, arch) for arch in (GFX942, GFX950)):
        raise NotPorted("its config is given, and is of a form that the model doesn't know")
    return dispatch._replace(given=given)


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
