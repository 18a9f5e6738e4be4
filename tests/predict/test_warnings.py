"""Warnings, and the compiler's faults that docs/compiler-faults.md lists."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from strategies import cases

import iree_explorer as ix

PAGE = (Path(__file__).parents[2] / "docs" / "compiler-faults.md").read_text()
FAULTS = re.findall(r"^\| `(.+?)` \| (\w+) \| (crash|error|hang)\b", PAGE, re.MULTILINE)


def warning(problem, target, name):
    [found] = (advice for advice in ix.predict(problem, target).warnings if advice.id == name)
    return found


def test_the_page_lists_faults_of_every_kind():
    assert {kind for _, _, kind in FAULTS} == {"crash", "error", "hang"}


@pytest.mark.parametrize(("problem", "target", "kind"), FAULTS)
def test_each_listed_fault_is_foreseen_and_real(problem, target, kind):
    problem, *flags = re.split(" (?=--)", problem)
    assert ix.predict(problem, target, flags).failure.kind == kind
    compiled = ix.compile(problem, target, flags, timeout_s=3 if kind == "hang" else 60)
    assert compiled.status == ("timeout" if kind == "hang" else kind)


def test_attention_at_4097_is_pointed_to_4112():
    line = "attention batch=1 heads=8 q_len={0} kv_len={0} head_dim=128"
    advice = warning(line.format(4097), "mi300x", "no-mfma")
    assert advice.problem == ix.parse(line.format(4112))
    assert "q_len=4112 kv_len=4112" in str(advice)


def test_a_dynamic_size_is_pointed_to_a_multiple():
    advice = warning("matmul m=512 n=4096 k=4096 dynamic=m", "mi300x", "no-mfma")
    assert str(advice.problem.dynamic) == "m/8"


def test_a_long_ragged_softmax_is_pointed_to_a_multiple_of_64():
    assert warning("softmax shape=32x50257", "mi300x", "failure").problem.shape == (32, 50304)


def test_heavy_padding():
    advice = warning("matmul m=9 n=4096 k=4096", "mi300x", "padding")
    assert "44%" in advice.cause
    assert advice.problem.m == 8


def test_too_few_workgroups_are_pointed_to_a_split():
    assert "split-reduction" in warning("matmul m=64 n=64 k=65536", "mi300x", "few-workgroups").flag
    decode = "attention batch=1 heads=4 q_len=1 kv_len=65536 head_dim=128"
    assert warning(decode, "mi300x", "few-workgroups").problem.kv_splits > 1


def test_a_good_shape_has_no_warning():
    assert ix.predict("matmul m=4096 n=4096 k=4096 layout=nt", "mi300x").warnings == []


@given(cases())
def test_no_suggestion_is_predicted_to_fail(case):
    _, target, flags = case
    suggested = [advice.problem for advice in ix.predict(*case).warnings if advice.problem]
    assert not any(ix.predict(op, target, flags).failure for op in suggested)


def test_decode_attention_at_4097_says_why_and_is_pointed_to_4112():
    line = "attention batch=1 heads=32 kv_heads=8 q_len=1 kv_len={} head_dim=128"
    advice = warning(line.format(4097), "mi300x", "idle-lanes")
    assert "divides the KV length. For 4,097 that is 1 of 32" in advice.cause
    assert advice.problem == ix.parse(line.format(4112))
    for length in (4096, 4112, 17):
        assert all(x.id != "idle-lanes" for x in ix.predict(line.format(length)).warnings)
