"""What a program's function takes, and inputs for it as iree-benchmark-module spells them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from math import ceil
from typing import NamedTuple
lazy from fractions import Fraction

from iree_explorer.ir.errors import InputError, shorten
from iree_explorer.ir.host import Value

OPEN = "?"  # as a whole input: whatever the function takes there

_NAME = r"[a-z_][a-z0-9_]*"
_TERM = rf"(?:{_NAME}|[1-9]\d{{0,17}})"
_FORMULA = rf"\{{{_TERM}(?:[-+*/]{_TERM})*\}}"
_SIZE = rf"\d{{1,18}}|\?|{_FORMULA}"
_TENSOR = re.compile(rf"((?:(?:{_SIZE})x)*)(index|(?:[su]?i|b?f|c|complex)[\d<][\w<>]*)")
_NUMBER = re.compile(r"[-+]?(\d{1,19}|\d+\.\d*(e[-+]?\d+)?)")
_SCALAR = re.compile(rf"{_NUMBER.pattern}|{_FORMULA}")


class Parameter(NamedTuple):
    """A tensor, or a scalar if it has no `shape`. One that the code never uses has no `dtype`."""

    dtype: str = ""
    shape: tuple[int | None, ...] | None = None

    def __str__(self) -> str:
        sizes = (f"{OPEN if size is None else size}x" for size in self.shape or ())
        return "".join(sizes) + self.dtype or "unused"

    def value(self, text: str, sizes: Mapping[str, int], assumed: int | None) -> Value:
        """Raises ValueError if the input doesn't fit. Each size left open is `assumed`."""
        if not self.dtype:
            return None
        if self.shape is None:
            number = text.rpartition("=")[2]
            if text == OPEN or not self.dtype.startswith("i"):
                return float(number) if _NUMBER.fullmatch(number) else None
            return _whole(number, sizes)
        given: list[int | None] = [None] * len(self.shape)
        if text != OPEN:
            found = _TENSOR.fullmatch(text.partition("=")[0])
            if not found or _signless(found[2]) != _signless(self.dtype):
                raise ValueError
            given = [_size(x, sizes) for x in re.findall(_SIZE, found[1])]
        pairs = list(zip(self.shape, given, strict=True))
        if any(None not in pair and pair[0] != pair[1] for pair in pairs):
            raise ValueError
        shape = tuple(next((x for x in pair if x is not None), assumed) for pair in pairs)
        element = text.partition("=")[2]
        return (*shape, _whole(element, sizes)) if element and "i" in self.dtype else shape


class Signature(NamedTuple):
    name: str
    parameters: tuple[Parameter, ...] = ()

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.parameters))})"

    def arguments(
        self, inputs: Sequence[str], sizes: Mapping[str, int], assumed: int | None
    ) -> tuple[Value, ...]:
        """The shape of each tensor and the value of each scalar, as far as they are known."""
        if inputs and len(inputs) != len(self.parameters):
            raise InputError(f"{self} takes {len(self.parameters)} inputs, not {len(inputs)}.")
        values = []
        for number, parameter in enumerate(self.parameters, 1):
            text = inputs[number - 1] if inputs else OPEN
            try:
                values.append(parameter.value(text, sizes, assumed))
            except ValueError:
                raise InputError(f"Input {number} of {self} can't be {text}.") from None
        return tuple(values)


def read_input(text: str) -> str:
    """An --input, with a tensor's contents only if they are one number: `4x128xi64`, `i32=3`."""
    kind, _, contents = (x.strip() for x in text.strip().removeprefix("&").partition("="))
    if kind in (OPEN, "(null)", "(ignored)"):
        return OPEN
    if found := _TENSOR.fullmatch(kind):
        single = not found[1].replace("1x", "") and _SCALAR.fullmatch(contents)
        return f"{kind}={contents}" if single else kind
    if not contents and _SCALAR.fullmatch(kind):
        return kind
    raise InputError(
        f"An input is written 4x128xi64, 4x{{seq/32}}xi64 or 3, not {shorten(text, 60)}."
    )


def size_names(inputs: Iterable[str]) -> tuple[str, ...]:
    """The sizes that inputs name between braces."""
    formulas = " ".join(re.findall(r"\{.*?\}", " ".join(inputs)))
    return tuple(dict.fromkeys(re.findall(_NAME, formulas)))


def _signless(dtype: str) -> str:
    return re.sub(r"^[su]i|^c(?=\d)|complex", lambda x: "i" if "i" in x[0] else "c", dtype.lower())


def _whole(text: str, sizes: Mapping[str, int]) -> int | None:
    return _size(text, sizes) if text.startswith("{") else int(text)


def _size(text: str, sizes: Mapping[str, int]) -> int | None:
    """A number, or a formula such as {seq/32+1}, which is rounded up."""
    if text == OPEN or any(name not in sizes for name in size_names([text])):
        return None
    terms: list[Fraction] = []
    for sign, word in re.findall(r"([-+*/]?)(\w+)", text):
        value = Fraction(sizes.get(word, word))
        if sign in ("*", "/"):
            terms[-1] *= value if sign == "*" else 1 / value
        else:
            terms.append(-value if sign == "-" else value)
    if sum(terms) < 0:
        raise ValueError
    return ceil(sum(terms))
