import contextlib
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import cases

import iree_explorer as ix
from iree_explorer.inputs.lines import expand


@given(cases())
def test_an_op_survives_its_line_and_pickle(case):
    op = case[0]
    assert ix.parse(str(op)) == op == pickle.loads(pickle.dumps(op))


def test_spelling_does_not_matter():
    op = ix.Matmul(m=np.int64(4), n=8, k=16, dtype="bf16", layout="nt")
    assert ix.parse("  MatMul M = 4\tN=8 K=16 dtype=BFloat16 layout=NT out=f32 batch=1") == op
    assert type(op.m) is int


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        ("1..4", [1, 2, 3, 4]),
        ("8..30:8", [8, 16, 24]),
        ("3..24:x2", [3, 6, 12, 24]),
        ("9,1..2", [9, 1, 2]),
    ],
)
def test_ranges(text, sizes):
    assert [op.m for op in expand(f"matmul m={text} n=1 k=1")] == sizes


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "empty"),
        ("matmull m=1 n=1 k=1", "Did you mean matmul"),
        ("matmul m=1 n=1", "needs k"),
        ("matmul m=0 n=1 k=1", "m must be from 1"),
        ("matmul m=2147483648 n=1 k=1", "m must be from 1"),
        ("matmul m=1.5 n=1 k=1", "m must be a whole number"),
        ("matmul m=1 m=2 n=1 k=1", "twice"),
        ("matmul m=1,n=1,k=1", "Separate fields with spaces"),
        ("matmul m=4,096 n=1 k=1", "Write m=4096"),
        ("matmul m=1 n=1 k=1 layot=nt", "Did you mean layout"),
        ("matmul m=1 n=1 k=1 dtype=i8 out=f16", "both must be integers"),
        ("matmul m=100 n=1 k=1 dynamic=m/64", "such a multiple"),
        ("scaled_matmul m=1 n=1 k=48", "multiple of the MX block"),
        (
            "attention batch=1 heads=6 kv_heads=4 q_len=1 kv_len=8 head_dim=8",
            "multiple of kv_heads",
        ),
        ("conv2d n=1 h=2 w=9 c=1 f=1 kh=3 kw=3", "spans 3, and h is 2"),
        ("reduce shape=4x4 axes=2", "from 0 to 1"),
        ("reduce shape=4x4 axes=1,-1", "twice"),
        ("transpose shape=4x4x4 perm=1,0", "each of the shape's 3 axes"),
        ("softmax shape=4x", "whole number"),
        ("matmul m=9..1 n=1 k=1", "backward"),
        ("matmul m=1..9:0 n=1 k=1", "step of m"),
        ("matmul m=1..9:x1 n=1 k=1", "factor of m"),
        ("matmul m=1..2000000000 n=1..2000000000 k=1", "limit of 1,000,000"),
        ("matmul m=2000000000 n=2000000000 k=2000000000", "2\\^60"),
    ],
)
def test_bad_lines_name_their_cause(line, message):
    with pytest.raises(ix.InputError, match=message):
        list(expand(line))


@given(cases(), st.integers(0, 80), st.text("0123456789.,:=x-/ mk<\x00²", max_size=6))
def test_a_damaged_line_is_a_problem_or_an_input_error(case, place, junk):
    line = str(case[0])
    with contextlib.suppress(ix.InputError):
        op = ix.parse(line[:place] + junk + line[place:])
        assert ix.parse(str(op)) == op


def test_ranges_in_a_shape():
    assert [op.shape for op in expand("softmax shape=2,3x4..8:x2")] == [
        (2, 4),
        (2, 8),
        (3, 4),
        (3, 8),
    ]
    assert ix.parse("softmax shape=2X4 axis=last") == ix.Softmax(shape=[2, 4], axis=1)
