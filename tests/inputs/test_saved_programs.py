"""A model saved as data."""

import json
from copy import replace
from functools import cache

import pytest
from small_models import LAYERS

import iree_explorer as ix
from iree_explorer.inputs.saved_programs import from_data, to_data


@cache
def call():
    program = ix.from_mlir(LAYERS, "mi355x", "O3")
    return program.called("prefill", ["{rows}x2048xf16", "?", "?"], rows=96)


def test_it_predicts_the_same_at_any_size_and_holds_no_mlir():
    other = ix.Entry(call().called("decode"), "step", 3)
    data = json.loads(json.dumps(to_data([ix.Entry(call()), other])))
    first, second = from_data(data)
    assert len(data["models"]) == 1 and not first.op.source
    assert (str(second), second.repeats) == (str(other), 3)
    sizes = {"rows": 3000}
    saved, original = (ix.predict(x.with_sizes(sizes)) for x in (first.op, call()))
    assert saved.to_dict() == original.to_dict()
    with pytest.raises(ix.InputError, match="give the file itself"):
        ix.predict(first.op, flags=[])


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: None,
        lambda data: data | {"models": []},
        lambda data: data | {"models": [data["models"][0][:-40]]},
        lambda data: data | {"models": ["bnVsbA=="]},
        lambda data: data | {"calls": [{"label": "x", "path": "/etc/hosts"}]},
        lambda data: data | {"calls": [{"label": "x", "count": -1}]},
    ],
)
def test_damage_is_bad_input(damage):
    with pytest.raises(ix.InputError):
        from_data(damage(to_data([ix.Entry(call())])))


def test_its_flags_are_only_data():
    flags = ("--iree-opt-level=O3", "--iree-hal-dump-executable-files-to=somewhere")
    program = replace(call(), imported=replace(call().imported, flags=flags))
    [entry] = from_data(to_data([ix.Entry(program)]))
    assert entry.op.imported.flags == flags[:1]
