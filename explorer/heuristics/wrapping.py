"""A step of the heuristics with a patch's hook around it: checked, and noted in the trace."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any
lazy import inspect

from iree_explorer.ir.errors import CompilerFault, InputError, shorten
from iree_explorer.ir.intrinsic import Intrinsic
from iree_explorer.ir.trace import SILENT, Rule, Trace

# Called with the step as it was, then with the step's values. It returns the step's result.
type Hook = Callable[..., Any]


@dataclass(frozen=True)
class HookPoint:
    """A step of the heuristics that a patch can wrap."""

    name: str
    function: Callable[..., Any] = field(repr=False)
    upstream: str  # the function in IREE's source
    decides: str
    returns: str
    accepts: Callable[..., bool] = field(repr=False)  # takes a result, then the step's values

    @property
    def parameters(self) -> tuple[str, ...]:
        """The values that a hook is given, after the step itself."""
        code = self.function.__code__
        return code.co_varnames[: code.co_posonlyargcount]

    def check(self, hook: Hook) -> None:
        try:
            inspect.signature(hook).bind(self.function, *self.parameters)
        except TypeError:
            wanted = ", ".join(("iree", *self.parameters))
            raise InputError(f"A hook on {self.name} must be a function of ({wanted}).") from None


@dataclass(frozen=True)
class Wrapped:
    """Stands in for a step's function, and is called as that is."""

    point: HookPoint
    inner: Callable[..., Any]
    hook: Hook = field(compare=False)
    origin: Hashable  # equal origins make equal hooks
    patch: str = ""

    def __call__(self, *arguments: Any) -> Any:
        point, count = self.point, self.point.function.__code__.co_posonlyargcount
        values, (trace, *context) = arguments[:count], arguments[count:]
        result = self.hook(lambda *values: self.inner(*values, SILENT, *context), *values)
        result = tuple(result) if isinstance(result, list) else result
        if not point.accepts(result, *values):
            raise InputError(
                f"The hook on {point.name} in the patch {self.patch} must return {point.returns},"
                f" not {shorten(result, 80)}."
            )
        if trace is not SILENT:
            self._note(arguments, result, trace)
        return result

    def _note(self, arguments: tuple[Any, ...], result: object, trace: Trace) -> None:
        """What the step decides without the hook and why, and then what the hook changes."""
        try:
            before = self.inner(*arguments)
        except CompilerFault:
            before = "a crash"
        if before != result:
            point, (old, new) = self.point, _contrasted(before, result)
            sentence = f"The patch {{patch}} changes {point.decides} from {{before}} to {{after}}."
            rule = Rule(f"patch.{point.name}", point.upstream, "noted", sentence)
            trace(rule, patch=self.patch, before=old, after=new)


def _contrasted(before: Any, after: Any) -> tuple[str, str]:
    """Both in words. Of a record, only the fields that differ."""
    if hasattr(before, "_fields"):
        changed = [x for x in before._fields if getattr(before, x) != getattr(after, x)]
        before, after = ({x: getattr(record, x) for x in changed} for record in (before, after))
    return _worded(before), _worded(after)


def _worded(value: Any) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case None | ():
            return "none"
        case Mapping():
            return " ".join(f"{name}={_worded(x)}" for name, x in value.items())
        case (int(), *_):
            return "x".join(map(str, value))
        case (Intrinsic(), *_):
            intrinsics: Any = value
            return ", ".join(x.size + f"x{x.batch}B" * (x.batch > 1) for x in intrinsics)
        case tuple():
            return f"({', '.join(map(_worded, value))})"
    return str(value)
