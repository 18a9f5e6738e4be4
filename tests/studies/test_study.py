import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import iree_explorer as ix

LINE = "matmul m=512 n=1024 k=2048 layout=nt"


def test_tied_sizes_move_together_at_each_type():
    study = ix.Study(LINE, axes="m=n=64,128", dtypes=["f16", "i8"])
    assert [(op.dtype, op.m, op.n, op.k) for op in study.ops()] == [
        (dtype, size, size, 2048) for dtype in ("f16", "i8") for size in (64, 128)
    ]


def test_points_that_the_op_forbids_are_left_out_unless_all_are():
    study = ix.Study("scaled_matmul m=8 n=64 k=64", axes="k=1..96")
    assert [op.k for op in study.ops()] == [32, 64, 96]
    with pytest.raises(ix.InputError, match="multiple of the MX block"):
        list(study.changed(axes="k=1..31").ops())


def test_axes_sweep_the_focus_alone():
    study = ix.Study([LINE, "softmax shape=4x8"], focus="softmax shape=4x8", axes="d1=1..2")
    assert [op.shape for op in study.ops()] == [(4, 1), (4, 2)]
    assert len(list(study.changed(axes=()).ops())) == 2


@given(st.text(), st.lists(st.sampled_from(list(ix.TARGETS)), min_size=1))
def test_json_and_python_give_the_study_back(title, targets):
    study = ix.Study(ix.parse(LINE), targets, ix.PRESETS["BOO"], axes="m=1..9", title=title)
    assert ix.Study.from_json(study.to_json().encode()) == study
    scope = {}
    exec(study.as_python(), scope)
    assert scope["study"] == study


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, "not a study"),
        ({"format_version": 2}, "format version 2"),
        ({"target": "mi300x"}, "Did you mean targets"),
        ({"problems": [7]}, "problems must be given as text"),
        ({"patches": {"a": "b"}}, "patches must be given as text"),
        ({"problems": []}, "at least one"),
        ({"axes": ["1..9"]}, "An axis is written"),
    ],
)
def test_a_bad_file_names_its_fault(change, message, tmp_path):
    path = tmp_path / "study.json"
    path.write_text(json.dumps(ix.Study(LINE).to_dict() | change))
    with pytest.raises(ix.InputError, match=message):
        ix.Study.open(path)
