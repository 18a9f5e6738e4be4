"""Ranges, comparisons and clicks in the Sweep and Map views."""

import pytest
from page_driver import act, actions, click, control, controls, figure, panel, plots, settle

import iree_explorer as ix
from iree_explorer.widgets import Explorer


@pytest.mark.parametrize(
    ("typed", "axis", "reading"),
    [
        ("1..8,192", "m=1..8,192", "read as the sizes"),
        ("m=1..64", "m=1..64", "64 values of m: from 1 to 64."),
        ("n = 1..64", "n=1..64", "64 values of n:"),
        ("m=n=1..64", "m=n=1..64", "of m and n together"),
    ],
)
def test_the_page_says_how_it_read_a_range(typed, axis, reading):
    page = Explorer()
    control(page, "over").value = typed
    assert page.study.axes == (axis,) and reading in panel(page, "ix-reading")


def test_a_bad_range_is_not_taken_and_its_error_goes_with_it():
    page = Explorer()
    control(page, "over").value = "m=m=1..64"
    assert "twice" in panel(page, "ix-errors") and page.study.axes == ("m=1..512",)
    control(page, "over").value = "1..64"
    assert panel(page, "ix-errors") == ""


def test_only_a_range_that_was_not_typed_follows_the_size():
    page = Explorer()
    control(page, "m").value = "4096"
    assert 4096 in page.table["m"]
    control(page, "over").value = "1..40"
    control(page, "m").value = "5000"
    assert page.study.axes == ("m=1..40",) and "not on this sweep" in panel(page, "ix-reading")
    assert plots(page)[0].marks == []


@pytest.mark.parametrize("size", [4097, 65, 1001])
def test_a_sweep_goes_through_the_problem(size):
    page = Explorer(f"attention batch=1 heads=32 q_len={size} kv_len=4096 head_dim=128")
    control(page, "over").value = "64..8192:64"
    [row] = (row for row in page.table if row.op == page.problem)
    assert row.latency_us == page.prediction.latency_us and plots(page)[0].marks


def test_a_click_loads_the_curve_that_was_clicked_and_keeps_the_comparison():
    page = Explorer()
    control(page, "Compare").value = "i8"
    control(page, "Compare").value = "mi355x"
    [plot], drawn = plots(page), figure(page)
    assert panel(page, "ix-regimes").count("Regimes of") == 4
    seen = set()
    for trace in drawn.subjects:
        click(plot, trace, 99)
        seen.add((page.problem.m, page.problem.dtype, page.target))
        assert figure(page) is drawn and page.table.rows[99].op == page.problem
    assert seen == {(100, x, y) for x in ("f16", "i8") for y in ("mi300x", "mi355x")}


def test_a_late_click_on_rows_that_have_changed_is_dropped():
    page = Explorer()
    late = dict(actions(page))["257..512"]
    control(page, "Sweep").value = "n"
    late()
    assert page.problem == ix.parse(ix.Matmul.example)


def test_a_depthwise_convolution_opens_on_sizes_that_can_vary():
    page = Explorer("conv2d n=1 h=14 w=14 c=160 f=160 kh=3 kw=3 groups=160")
    assert len(page.table) == 512
    control(page, "Sweep").value = "c=f=groups"
    assert len(page.table) == 512
    page.view = "Map"
    assert panel(page, "ix-errors") == "" and len(page.table) > 100


def test_a_given_field_stays_while_the_one_that_it_would_follow_is_swept():
    line = "conv2d n=1 h=33 w=33 c=64 f=64 kh=3 kw=3 stride=2 stride_w=1 pad=3 pad_w=0"
    page = Explorer(ix.Study(line, axes="stride=1..3"))
    assert [row.op.words()["stride_w"] for row in page.table] == ["1"] * 3
    page.problem = line.replace(" stride_w=1", "")
    assert not any("stride_w" in row.op.words() for row in page.table)
    control(page, "Sweep").value = "pad_w"
    assert panel(page, "ix-errors") == "" and page.table["pad_w"][:3] == [0, 1, 2]


def test_a_cancelled_map_leaves_no_old_one_and_can_start_again():
    page = Explorer("matmul m=8 n=64 k=64", view="Map")
    with page._state.lock:  # so that no job gets to show anything
        for box in controls(page, "over"):
            box.value = "1..51"
        control(page, "dtype").value = "bf16"
        assert plots(page) == []
        control(page, "Cancel").click()
    settle()
    assert plots(page) == [] and "cancelled" in panel(page, "ix-outcome")
    act(page, "Start again")
    settle()
    click(plots(page)[0], 0, 0)
    assert page.problem == ix.parse("matmul m=1 n=1 k=64 dtype=bf16")


def test_a_sweep_that_the_compiler_forms_goes_to_the_background():
    page = Explorer(ix.Study("matmul m=64 n=64 k=64", axes="m=32,64"))
    with page._state.lock:
        page.flags = ["--iree-dispatch-creation-data-tiling"]
        assert plots(page) == [] and controls(page, "Cancel")
    settle()
    assert len(figure(page).subjects[0]) == 2
