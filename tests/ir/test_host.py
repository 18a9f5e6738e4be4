"""The host code's arithmetic, and the sizes that inputs spell."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from iree_explorer.ir.errors import InputError
from iree_explorer.ir.host import Block, Instruction, Interpreter, Routine
from iree_explorer.ir.signature import Parameter, Signature, read_input

I32 = st.integers(-(2**31), 2**31 - 1)


def result(op, *operands, bits=(32, 32)):
    places = tuple(range(len(operands)))
    steps = Instruction(op, (9,), places, bits), Instruction("return", (), (9,))
    return Interpreter().run(Routine((Block(places, steps),)), operands)[0]


@given(I32, I32.filter(bool))
def test_integers_wrap_and_are_read_as_the_op_says(a, b):
    signed = np.array([a, b], np.int32)
    unsigned = signed.view(np.uint32)
    assert result("muli", a, b) == (signed[:1] * signed[1:])[0]
    assert result("divui", a, b) == (unsigned[:1] // unsigned[1:]).view(np.int32)[0]
    assert result("remsi", a, b) == np.fmod(a, b)
    assert bool(result("ult", a, b, bits=(32, 1))) == (unsigned[0] < unsigned[1])
    assert result("extui", a, bits=(32, 64)) == unsigned[0]


def test_what_is_unknown_or_undefined_stays_unknown():
    assert result("addi", 1, None) is result("divui", 1, 0) is None


@pytest.mark.parametrize(
    ("text", "size"),
    [("{n/32}", 4), ("{1+n/32}", 5), ("{2*n-n/2}", 150), ("{n*m}", None), ("?", None), ("7", 7)],
)
def test_a_size_may_be_a_formula(text, size):
    assert Parameter("i64", (4, None)).value(f"4x{text}xsi64", {"n": 100}, None) == (4, size)


@given(st.text("0123456789x?{}n/-=if .@&", max_size=14))
def test_any_input_is_read_or_refused(text):
    for parameter in (Parameter("i1", (None,)), Parameter("i32", ()), Parameter("index")):
        try:
            read = read_input(text)
            Signature("f", (parameter,)).arguments([read], {"n": 3}, None)
        except InputError:
            continue
        assert read_input(read) == read and not {" ", ","} & set(read)
