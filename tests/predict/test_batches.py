"""Many problems at once give what each gives alone."""

from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import cases

import iree_explorer as ix
from iree_explorer.inputs.lines import expand
from iree_explorer.inputs.sampling import FAMILIES, random_op
from iree_explorer.ir.errors import InputError
from iree_explorer.predict.rows import row_of


def one_by_one(ops, target, flags=()):
    return [row_of(ix.predict(op, target, flags)) for op in ops]


@pytest.mark.parametrize("preset", ix.PRESETS)
@pytest.mark.parametrize("target", ["mi300x", "gfx950"])
def test_a_mixed_list_equals_its_problems(target, preset):
    rng, f8 = Random(f"{target} {preset}"), ix.TARGETS[target].arch.f8_types
    ops = [random_op(rng, rng.choice(list(FAMILIES)), f8) for _ in range(150)]
    ops += map(ix.parse, ["attention batch=1 heads=1 q_len=64 kv_len=1 head_dim=64"] * 2)
    ops.append(ix.parse("transpose shape=1x64 perm=1,0"))
    rng.shuffle(ops)
    rows = ix.sweep(ops, target, ix.PRESETS[preset]).rows
    assert rows == one_by_one(ops, target, ix.PRESETS[preset])
    assert {"ok", "crash"} <= {row.status for row in rows}


@settings(max_examples=40)
@given(cases(), st.data())
def test_a_range_equals_its_problems(case, data):
    op, target, flags = case
    name, size = data.draw(st.sampled_from(list(op.sizes.items())))
    sizes = [size, 2 * size, 3 * size, 16 * size]
    try:
        ops = [ix.parse(op.line_with({name: str(x)})) for x in sizes]
    except InputError:
        with pytest.raises(InputError):
            list(expand(op.line_with({name: ",".join(map(str, sizes))})))
        return
    table = ix.sweep(op.line_with({name: ",".join(f"{x}..{x}" for x in sizes)}), target, flags)
    assert table.rows == one_by_one(ops, target, flags)
    assert [row.problem for row in table] == list(map(str, ops))


def test_a_diff_equals_its_two_sweeps():
    line, patches = "matmul m=1..40 n=256,4000 k=4096", ["skinny=8"]
    found = ix.diff(line, "mi300x", patches=patches)
    assert [pair.before for pair in found.pairs] == ix.sweep(line, "mi300x").rows
    assert [pair.after for pair in found.pairs] == ix.sweep(line, "mi300x", patches=patches).rows
    assert 0 < len(found.changes) < len(found.pairs)
