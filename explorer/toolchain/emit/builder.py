"""A small writer of MLIR functions over tensors."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from iree_explorer.ir.dtypes import BITS, is_integer
from iree_explorer.ir.fields import MAX_SIZE, Dynamic
from iree_explorer.ir.op import Op, Tensor


class Scalar(NamedTuple):
    ssa: str
    dtype: str


class Value(NamedTuple):
    ssa: str
    shape: tuple[int | str, ...]  # a dynamic size is the name of the value that holds it
    dtype: str

    @property
    def type(self) -> str:
        sizes = "".join("?x" if isinstance(size, str) else f"{size}x" for size in self.shape)
        return f"tensor<{sizes}{self.dtype}>"


# A tensor, and the affine expression that indexes each of its axes.
Indexed = tuple[Value, Sequence[str]]


def affine_maps(loops: Sequence[str], *indices: Sequence[str]) -> str:
    maps = (f"affine_map<({', '.join(loops)}) -> ({', '.join(axes)})>" for axes in indices)
    return f"[{', '.join(maps)}]"


def operands(*values: Value) -> str:
    return f"{', '.join(v.ssa for v in values)} : {', '.join(v.type for v in values)}"


def dynamic_sizes(value: Value) -> str:
    """As IREE's own ops want them after a type."""
    return "{%size}" if "%size" in value.shape else ""


class Function:
    """The function of one op: its arguments are the op's, in order."""

    def __init__(self, op: Op, dynamic: Dynamic | None = None) -> None:
        """`dynamic` names the axis of unknown size, if that isn't the op's own dynamic size."""
        self._lines: list[str] = []
        self._indent = "  "
        self._count = 0
        self._dynamic, self._size = dynamic or op.dynamic_size, ""
        self._parameters = [Value(f"%{t.name}", self.shape(t), t.dtype) for t in op.arguments]
        self.arguments = list(map(self._tied, self._parameters))

    def shape(self, tensor: Tensor) -> tuple[int | str, ...]:
        unknown = self._dynamic and self._dynamic.size
        axes = tensor.axes or ("",) * len(tensor.shape)
        return tuple("%size" if x == unknown else size for x, size in zip(axes, tensor.shape))

    def _tied(self, parameter: Value) -> Value:
        """Say that the dynamic size is the same in every argument, and what divides it."""
        if self._dynamic is None or "%size" not in parameter.shape:
            return parameter
        if not self._size:
            axis = self.assign(f"arith.constant {parameter.shape.index('%size')} : index")
            self._size = self.assign(f"tensor.dim {parameter.ssa}, {axis} : {parameter.type}")
            multiple = self._dynamic.multiple
            bounds = (
                f"umin = {multiple}, umax = {MAX_SIZE // multiple * multiple}, udiv = {multiple}"
            )
            self.line(f"%size = util.assume.int {self._size}<{bounds}> : index")
        tied = self.assign(f"flow.tensor.tie_shape {parameter.ssa} : {parameter.type}{{%size}}")
        return parameter._replace(ssa=tied)

    def line(self, text: str) -> None:
        self._lines.append(self._indent + text)

    def name(self) -> str:
        self._count += 1
        return f"%v{self._count}"

    def assign(self, text: str) -> str:
        name = self.name()
        self.line(f"{name} = {text}")
        return name

    def finish(self, *results: Value) -> str:
        arguments = ", ".join(f"{v.ssa}: {v.type}" for v in self._parameters)
        types = ", ".join(v.type for v in results)
        self.line(f"return {operands(*results)}")
        return "\n".join([f"func.func @main({arguments}) -> ({types}) {{", *self._lines, "}\n"])

    def constant(self, value: float, dtype: str) -> Scalar:
        literal = str(int(value)) if is_integer(dtype) else f"{value:.17e}"
        literal = "0.0" if literal.startswith("0.0") else literal
        return Scalar(self.assign(f"arith.constant {literal} : {dtype}"), dtype)

    def apply(self, operation: str, *arguments: Scalar) -> Scalar:
        dtype = arguments[0].dtype
        text = f"{operation} {', '.join(x.ssa for x in arguments)} : {dtype}"
        return Scalar(self.assign(text), dtype)

    def add(self, a: Scalar, b: Scalar) -> Scalar:
        return self.apply("arith.addi" if is_integer(a.dtype) else "arith.addf", a, b)

    def multiply(self, a: Scalar, b: Scalar) -> Scalar:
        return self.apply("arith.muli" if is_integer(a.dtype) else "arith.mulf", a, b)

    def cast(self, x: Scalar, dtype: str) -> Scalar:
        if x.dtype == dtype:
            return x
        widen, narrow = ("extsi", "trunci") if is_integer(dtype) else ("extf", "truncf")
        operation = widen if BITS[dtype] > BITS[x.dtype] else narrow
        return Scalar(self.assign(f"arith.{operation} {x.ssa} : {x.dtype} to {dtype}"), dtype)

    def gelu(self, x: Scalar) -> Scalar:
        """The exact form, with erf; evaluated in f32, the widest type that IREE has erf for."""
        scaled = self.multiply(self.cast(x, "f32"), self.constant(0.5**0.5, "f32"))
        erf = self.cast(self.apply("math.erf", scaled), x.dtype)
        half = self.multiply(x, self.constant(0.5, x.dtype))
        return self.multiply(half, self.add(erf, self.constant(1, x.dtype)))

    def empty(self, shape: Sequence[int | str], dtype: str) -> Value:
        value = Value("", tuple(shape), dtype)
        dynamic = ", ".join(size for size in shape if isinstance(size, str))
        return value._replace(ssa=self.assign(f"tensor.empty({dynamic}) : {value.type}"))

    def filled(self, shape: Sequence[int | str], fill: Scalar) -> Value:
        return self.structured(
            f"linalg.fill ins({fill.ssa} : {fill.dtype})", self.empty(shape, fill.dtype)
        )

    def zeros(self, shape: Sequence[int | str], dtype: str) -> Value:
        return self.filled(shape, self.constant(0, dtype))

    def lowest(self, dtype: str) -> Scalar:
        """Where a running maximum starts."""
        least = {"f16": -65504, "f64": -1.7976931348623157e308, "i8": -128, "i32": -(2**31)}
        return self.constant(least.get(dtype, -3.3895313892515355e38), dtype)

    def index(self, loop: int) -> Scalar:
        return Scalar(self.assign(f"linalg.index {loop} : index"), "index")

    def multiply_add(self, a: Scalar, b: Scalar, total: Scalar) -> Scalar:
        return self.add(total, self.multiply(self.cast(a, total.dtype), self.cast(b, total.dtype)))

    def converted(self, value: Value, dtype: str) -> Value:
        if value.dtype == dtype:
            return value
        loops = [f"d{axis}" for axis in range(len(value.shape))]
        output = (self.empty(value.shape, dtype), loops)
        return self.generic(loops, [(value, loops)], output, lambda x, _: self.cast(x, dtype))

    def several(self, text: str, *inits: Value) -> list[Value]:
        """Start an op that has a result for each of `inits`."""
        name = self.name()
        self.line(f"{name}:{len(inits)} = {text}")
        return [init._replace(ssa=f"{name}#{index}") for index, init in enumerate(inits)]

    def structured(self, head: str, init: Value) -> Value:
        """A named op that writes into `init`; `head` is its text up to the outputs."""
        return init._replace(ssa=self.assign(f"{head} outs({operands(init)}) -> {init.type}"))

    def generic(
        self,
        loops: Sequence[str],
        inputs: Sequence[Indexed],
        output: Indexed,
        body: Callable[..., Scalar],
    ) -> Value:
        """A linalg.generic. `body` gets an element of each input, then of the output."""
        init, axes = output
        maps = affine_maps(loops, *(index for _, index in inputs), axes)
        kinds = ", ".join('"parallel"' if loop in axes else '"reduction"' for loop in loops)
        result = self.assign(f"linalg.generic {{indexing_maps = {maps},")
        self.line(f"    iterator_types = [{kinds}]}}")
        reads = f"ins({operands(*(value for value, _ in inputs))}) " if inputs else ""
        self.line(f"    {reads}outs({operands(init)}) {{")
        self.region([value.dtype for value, _ in (*inputs, output)], body, "linalg.yield")
        self.line(f"}} -> {init.type}")
        return init._replace(ssa=result)

    def region(self, dtypes: Sequence[str], body: Callable[..., Scalar], terminator: str) -> None:
        elements = [Scalar(self.name(), dtype) for dtype in dtypes]
        self.line(f"^bb0({', '.join(f'{x.ssa}: {x.dtype}' for x in elements)}):")
        self._indent += "  "
        result = body(*elements)
        self.line(f"{terminator} {result.ssa} : {result.dtype}")
        self._indent = self._indent[:-2]
