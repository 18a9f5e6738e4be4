"""No result is shown as current, or acted on, under other settings than those that it is of."""

import re

from page_driver import act, control, controls, download, figure, panel, said, settle, upload

import iree_explorer as ix
from iree_explorer.widgets import Explorer

SMALL = "matmul m=64 n=128 k=256"


def finish(gate):
    gate.set()
    settle()


def test_a_job_goes_on_under_another_problem_and_its_result_waits_for_its_own(gate):
    page = Explorer(SMALL, view="Compile & run")
    control(page, "Run").click()
    control(page, "m").value = "32"
    assert f"That is for {ix.parse(SMALL)}" in said(page)
    act(page, "Go back to it")
    assert page.problem.m == 64
    control(page, "m").value = "32"
    finish(gate)
    assert panel(page, "ix-run") == "" and [x.op.m for x in page.timings] == [64]
    control(page, "m").value = "64"
    assert "7 µs" in panel(page, "ix-run") and "MI300X" in panel(page, "ix-timings")


def test_a_second_button_says_why_it_waits_and_cancels_nothing(gate):
    page = Explorer(SMALL, view="Compile & run")
    control(page, "Compile them").click()
    control(page, "Build a bundle").click()
    assert "One job runs at a time" in said(page)
    finish(gate)
    assert "of 12 problems" in panel(page, "ix-sample-compiled")
    assert panel(page, "ix-bundle") == "" and "One job" not in said(page)


def test_what_was_done_for_a_sweep_is_shown_only_with_that_sweep(gate):
    page = Explorer(SMALL, view="Compile & run")
    for label in ("Compile them", "Measure them", "Build a bundle"):
        control(page, label).click()
        finish(gate)
    places = ("ix-sample-compiled", "ix-sample-measured", "ix-bundle")
    assert all(panel(page, x) for x in places) and b"n=128" in download(page, "bundle.zip")
    control(page, "n").value = "64"
    assert not any(panel(page, x) for x in places) and "12 of them" in panel(page, "ix-timings")


def test_predicted_crashes_are_compiled_too():
    study = ix.Study("matmul m=8 n=8192 k=28672 layout=nt", "mi355x", axes="m=8")
    page = Explorer(study, view="Compile & run")
    control(page, "Measure them").click()
    settle()
    assert "predicted to fail on every one" in panel(page, "ix-outcome")
    control(page, "Compile them").click()
    settle()
    assert "1 of 1" in panel(page, "ix-sample-compiled")


def test_the_spec_and_the_compile_are_of_the_tile_in_the_editor(monkeypatch):
    real = ix.tune
    monkeypatch.setattr(ix, "tune", lambda *x, **more: real(*x, top=0, **more))
    page = Explorer("matmul m=512 n=512 k=4096", view="What if")
    control(page, "Search tiles").click()
    settle()
    [search] = page.tuning.searches
    assert page.tile == (search.best.tile if search.improved else None)
    control(page, "Tile").value = "m=64 n=32 k=32 mfma=16x16x16 subgroups=2x2"
    assert b"workgroup = [64, 32, 0]" in download(page, "Tuning spec")
    control(page, "Compile this tile").click()
    settle()
    assert "The port matches" in panel(page, "ix-tile-compiled")
    control(page, "K").value = "64"
    assert panel(page, "ix-tile-compiled") == ""
    page.patches = ["skinny=8"]
    assert page.tuning is None and panel(page, "ix-tuning") == ""


def test_repeated_timings_are_all_drawn():
    page = Explorer(SMALL, view="Compile & run")
    rows = "".join(f"{SMALL},{us}\n" for us in (100, 102, 900))
    upload(page, "Import timings", "t.csv", f"problem,time_us\n{rows}bad,1".encode())
    assert "line 5" in panel(page, "ix-errors")
    page.view = "Sweep"
    assert [x["y"] for x in figure(page).data if "error_y" in x] == [[100, 102, 900]]


def test_the_page_keeps_its_old_settings_until_the_compiler_has_formed_the_new():
    page = Explorer(view="Workload")
    control(page, "Shapes").value = ix.to_mlir("matmul m=64 n=64 k=262144")
    control(page, "Load").click()
    settle()
    assert page.problem == page.table.rows[0].op and len(page.prediction.dispatches) == 1
    kernels = len(page.table)
    with page._state.lock:
        control(page, "Flags").value = ix.PRESETS["BOO"]
        assert page.flags == () and controls(page, "Cancel")
    settle()
    assert page.flags == ix.PRESETS["BOO"] and len(page.table) == kernels + 1
    assert page.problem in [row.op for row in page.table]


def test_a_run_says_beforehand_how_long_it_should_take(gate):
    page = Explorer(view="Compile & run")
    settle()
    assert re.search(r"should take about \d+ (second|minute)s? on CPU", panel(page, "ix-expected"))
