"""Random chains of linalg ops that no problem line can say: any maps, types and dynamic sizes."""

from typing import NamedTuple

SIZES = (1, 2, 3, 4, 8, 16, 17, 32, 48, 64, 96, 128, 256, 384, 1024, 4096)
TYPES = ("f16", "f16", "f32", "f32", "bf16")


class Value(NamedTuple):
    name: str
    axes: tuple
    dtype: str


class Writer:
    def __init__(self, rng):
        self.rng, self.lines, self.arguments, self.count = rng, [], [], 0
        self.sizes = {axis: self.size() for axis in "abcde"}

    def size(self):
        return "?" if self.rng.random() < 0.12 else self.rng.choice(SIZES)

    def type(self, value):
        return f"tensor<{''.join(f'{self.sizes[x]}x' for x in value.axes)}{value.dtype}>"

    def new(self, axes, dtype):
        self.count += 1
        return Value(f"%v{self.count}", tuple(axes), dtype)

    def in_order(self, axes, dtype=None):
        """A new argument with these axes."""
        self.arguments.append(self.new(axes, dtype or self.rng.choice(TYPES)))
        return self.arguments[-1]

    def argument(self, axes, dtype=None):
        return self.in_order(self.shuffled(axes), dtype)

    def define(self, like, text):
        value = self.new(like.axes, like.dtype)
        self.lines.append(f"{value.name} = {text}")
        return value

    def define_all(self, likes, text, brackets="  "):
        """The results of an op whose text ends with their types."""
        values = [self.new(x.axes, x.dtype) for x in likes]
        types = ", ".join(map(self.type, values)).join(brackets)
        self.lines.append(f"{', '.join(x.name for x in values)} = {text} {types}")
        return values

    def empty(self, axes, dtype):
        like, dynamic = self.new(axes, dtype), [f"%{x}" for x in axes if self.sizes[x] == "?"]
        return self.define(like, f"tensor.empty({', '.join(dynamic)}) : {self.type(like)}")

    def filled(self, axes, dtype, literal="0.0"):
        empty = self.empty(axes, dtype)
        kind, fill = self.type(empty), self.define(empty, f"arith.constant {literal} : {dtype}")
        text = f"linalg.fill ins({fill.name} : {dtype}) outs({empty.name} : {kind}) -> {kind}"
        return self.define(empty, text)

    def head(self, loops, inputs, outputs):
        maps = (
            f"affine_map<({', '.join(loops)}) -> ({', '.join(x.axes)})>"
            for x in (*inputs, *outputs)
        )
        kinds = ['"parallel"' if x in outputs[0].axes else '"reduction"' for x in loops]
        iterators = f"iterator_types = [{', '.join(kinds)}]"
        return f"linalg.generic {{indexing_maps = [{', '.join(maps)}], {iterators}}}"

    def shuffled(self, axes):
        return self.rng.sample(axes, len(axes)) if self.rng.random() < 0.3 else list(axes)

    def some(self, axes):
        return [axis for axis in axes if self.rng.random() < 0.6]

    def generic(self, inputs, axes, dtype):
        """The product of the inputs, summed over the loops that `axes` lacks."""
        loops = [*axes, *sorted({x for value in inputs for x in value.axes} - {*axes})]
        start, result = self.filled(axes, dtype), self.new(axes, dtype)
        kind, reduces = self.type(result), len(loops) > len(axes)
        self.lines += [
            f"{result.name} = {self.head(loops, inputs, [result])}"
            f" ins({', '.join(x.name for x in inputs)} :"
            f" {', '.join(map(self.type, inputs))}) outs({start.name} : {kind}) {{",
            f"^body({''.join(f'%x{i}: {x.dtype}, ' for i, x in enumerate(inputs))}%sum: {dtype}):",
        ]
        product = None
        for i, value in enumerate(inputs):
            term = f"%x{i}"
            if value.dtype != dtype:
                change = (
                    "extf" if dtype == "f32" else "truncf" if value.dtype == "f32" else "bitcast"
                )
                self.lines.append(f"{term}c = arith.{change} {term} : {value.dtype} to {dtype}")
                term += "c"
            if product:
                self.lines.append(f"%p{i} = arith.mulf {product}, {term} : {dtype}")
            product = f"%p{i}" if product else term
        if reduces:
            self.lines.append(f"%next = arith.addf %sum, {product} : {dtype}")
        self.lines += [f"linalg.yield {'%next' if reduces else product} : {dtype}", f"}} -> {kind}"]
        return result

    def step(self, value, earlier):
        rng, dtype = self.rng, self.rng.choice([value.dtype, "f32", "f16"])
        spare = [axis for axis in self.sizes if axis not in value.axes][:1]
        match rng.choice(["map", "map", "join", "reduce", "contract"]):
            case "reduce":
                return self.generic([value], self.some(value.axes), dtype)
            case "contract" if value.axes:
                summed = rng.choice(value.axes)
                batch = [x for x in value.axes[:1] if x != summed and rng.random() < 0.3]
                other = self.argument([*batch, summed, *spare], value.dtype)
                kept = [axis for axis in value.axes if axis != summed]
                return self.generic([value, other], self.shuffled(kept + spare), dtype)
            case "join":
                other = rng.choice(earlier)
                return self.generic(
                    [other, value], list(dict.fromkeys(other.axes + value.axes)), dtype
                )
        others = [self.argument(self.some(value.axes)) for _ in range(rng.randint(0, 2))]
        return self.generic([value, *others], self.shuffled(value.axes), dtype)

    def function(self, name, results):
        head = [f"%zero_{dtype} = arith.constant 0.0 : {dtype}" for dtype in dict.fromkeys(TYPES)]
        head += [f"%i{i} = arith.constant {i} : index" for i in range(6)]
        places = {x: (value, i) for value in self.arguments for i, x in enumerate(value.axes)}
        for axis, (value, i) in places.items():
            head.append(f"%{axis} = tensor.dim {value.name}, %i{i} : {self.type(value)}")
        arguments = ", ".join(f"{x.name}: {self.type(x)}" for x in self.arguments)
        types = ", ".join(map(self.type, results))
        ending = f"return {', '.join(x.name for x in results)} : {types}"
        return "\n".join(
            [f"func.func @{name}({arguments}) -> ({types}) {{", *head, *self.lines, ending, "}\n"]
        )


def random_function(rng, name):
    writer = Writer(rng)
    values = [writer.argument("abcd"[: rng.choice([1, 2, 2, 3, 3])])]
    for _ in range(rng.randint(1, 4)):
        values.append(writer.step(values[-1], values))
    results = [x for x in values[1:-1] if rng.random() < 0.3] + values[-1:]
    return writer.function(name, results)
