"""The functions of a compiled module: what each takes, and how it launches the kernels."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from iree.compiler import ir

from iree_explorer.ir.host import COMMANDS, Block, Instruction, Routine
from iree_explorer.ir.signature import Parameter, Signature
from iree_explorer.toolchain.importing.routines import Translator, constant_of, pruned
from iree_explorer.toolchain.importing.values import maker

type Passed = Mapping[str, Sequence[int]]  # for each kernel, as `read_sizing` gives it

_COMMAND_LISTS = ("stream.cmd.execute", "stream.cmd.concurrent", "stream.cmd.serial")


def read_host(module: Any, passed: Passed) -> tuple[frozendict[str, Routine], list[Signature]]:
    """Every function, and the signatures of those that a user can call."""
    functions = {
        op.attributes["sym_name"].value: op
        for op in (view.operation for view in module.body.operations)
        if op.name == "util.func" and len(op.regions[0].blocks)
    }
    public = [name for name, op in functions.items() if _is_public(op)]
    signatures = [
        Signature(name, tuple(_parameters(functions[name], functions)))
        for name in public
        if not (name.endswith("$async") and name.removesuffix("$async") in public)
    ]
    return frozendict({x: _routine(op, passed) for x, op in functions.items()}), signatures


def _is_public(function: Any) -> bool:
    return "private" not in str(function.attributes.get("sym_visibility", ""))


def _parameters(function: Any, functions: Mapping[str, Any]) -> Iterator[Parameter]:
    """Fences come last, and the tools that call a function add them by themselves."""
    for argument in function.regions[0].blocks[0].arguments:
        if not (kind := str(argument.type)).startswith("!"):
            yield Parameter(kind)
        elif kind != "!hal.fence":
            yield next(_tensors(argument, functions), Parameter())


def _tensors(view: Any, functions: Mapping[str, Any]) -> Iterator[Parameter]:
    """The tensors that a buffer view is imported as, here or in a function that is called."""
    for use in view.uses:
        op = use.owner.operation
        if op.name == "stream.tensor.import" and str(view.type) == "!hal.buffer_view":
            tensor = op.attributes["result_encoding"].value
            shape = tuple(size if size >= 0 else None for size in tensor.shape)
            yield Parameter(str(tensor.element_type), shape)
        elif op.name == "util.call" and (callee := functions.get(op.attributes["callee"].value)):
            others = {name: x for name, x in functions.items() if x != callee}
            yield from _tensors(callee.regions[0].blocks[0].arguments[use.operand_number], others)


def _read_back(load: Any) -> Any:
    """The import of the input tensor from which the host copies a number to read it, or None."""
    ready, offset = maker(load.source, "stream.timepoint.await"), constant_of(load.source_offset)
    if not ready or offset is None:
        return None
    staging = ready.operands[load.source.result_number]
    for execute in (x.owner for x in staging.uses if x.owner.name == "stream.cmd.execute"):
        body = execute.regions[0].blocks[0]
        outside = dict(zip(body.arguments, execute.operands))
        target = next(inner for inner, outer in outside.items() if outer == staging)
        for copy in (x.owner for x in target.uses if x.owner.name == "stream.cmd.copy"):
            source = maker(outside[copy.source], "stream.tensor.import")
            if constant_of(copy.target_offset) == offset and source:
                return None if "consume" in source.attributes else source
    return None


def _routine(function: Any, passed: Passed) -> Routine:
    reader = _Reader(list(function.regions[0].blocks), passed)
    blocks = []
    for block in reader.blocks:
        steps = list(reader.instructions(block))
        # Layers repeat their launches, so equal ones are kept once, with their count.
        commands = Counter(x for x in steps if x.op in COMMANDS)
        *others, last = (x for x in steps if x.op not in COMMANDS)
        counted = (x._replace(numbers=(times,)) for x, times in commands.items())
        blocks.append(Block(reader.numbers(block.arguments), (*others, *counted, last)))
    if reader.hidden:
        blocks[0] = blocks[0]._replace(instructions=(*blocks[0].instructions, Instruction("stop")))
    return Routine(pruned(blocks), sum(reader.weights.values()))


class _Reader(Translator):
    def __init__(self, blocks: list[Any], passed: Passed) -> None:
        super().__init__()
        self.blocks, self.passed = blocks, passed
        self.weights: dict[Any, int] = {}
        self.hidden = False  # some commands are inside an op whose control flow isn't followed

    def instructions(self, block: Any) -> Iterator[Instruction]:
        for view in block.operations:
            op = view.operation
            if op.name == "stream.cmd.dispatch":
                yield self._launch(view)
            elif op.name == "stream.cmd.fill":
                yield Instruction("fill", (), self.numbers([view.target_length]))
            elif op.name == "stream.cmd.copy":
                yield Instruction("copy", (), self.numbers([view.length]))
            elif op.name == "stream.resource.load" and (source := _read_back(view)):
                rank = len(source.attributes["result_encoding"].value.shape)
                tensor = self.numbers([source.operands[0]])
                yield Instruction("dim", self.numbers(op.results), tensor, (rank,))
            elif op.name == "util.call":
                callee = op.attributes["callee"].value
                results, operands = self.numbers(op.results), self.numbers(op.operands)
                yield Instruction("call", results, operands, name=callee)
            elif op.name == "cf.assert":
                message = op.attributes["msg"].value
                yield Instruction("assert", (), self.numbers(op.operands), name=message)
            elif op.name in ("cf.br", "cf.cond_br"):
                targets = tuple(self.blocks.index(x) for x in op.successors)
                yield Instruction("branch", (), self.numbers(op.operands), targets)
            elif op.name == "util.return":
                yield Instruction("return", (), self.numbers(op.operands))
            elif len(op.successors) or op.name == "util.unreachable":
                yield Instruction("stop")
            elif len(op.regions):
                yield from self._nested(view)
            else:
                yield from self.arithmetic(op)

    def _nested(self, view: Any) -> Iterator[Instruction]:
        if view.operation.name == "stream.cmd.execute":
            for buffer, size in zip(view.resource_operands, view.resource_operand_sizes):
                if "<constant>" in str(buffer.type):
                    self.weights[buffer] = constant_of(size) or 0
        inner = [x for r in view.regions for block in r.blocks for x in self.instructions(block)]
        if view.operation.name not in _COMMAND_LISTS:
            self.hidden |= any(x.op in (*COMMANDS, "call") for x in inner)
        return (x for x in inner if x.op != "assert")

    def _launch(self, view: Any) -> Instruction:
        kernel = ir.SymbolRefAttr(view.entry_points[0]).value[-1]
        values = (
            view.workload[place] if place >= 0 else view.uniform_operands[~place]
            for place in self.passed.get(kernel, ())
        )
        return Instruction("launch", (), self.numbers(values), name=kernel)
