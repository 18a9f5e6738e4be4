"""The page's logic, without a browser."""

import threading

import nbformat
import pytest
from nbclient import NotebookClient

import iree_explorer as ix
from iree_explorer.ir.catalog import OPS
from iree_explorer.lab import place_notebook
from iree_explorer.widgets import Explorer


def descendants(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from descendants(child)


def control(page, label):
    return next(x for x in descendants(page) if getattr(x, "description", None) == label)


def panel(page, css_class):
    return next(x for x in descendants(page) if css_class in x._dom_classes).value


def test_controls_and_python_drive_one_state():
    page = Explorer()
    control(page, "m").value = "100"
    control(page, "dtype").value = "bf16"
    assert page.problem == ix.Matmul(m=100, n=8192, k=28672, dtype="bf16", layout="nt")
    assert control(page, "Problem").value == str(page.problem)
    page.problem, page.target = "matmul m=7 n=99 k=640", "gfx950"
    page.flags = ["--iree-llvmgpu-prefetch-num-stages=3"]
    assert [control(page, x).value for x in ("n", "Target", "Flags")] == [
        "99",
        "gfx950",
        page.flags,
    ]
    assert page.table.rows[6].op == page.problem


@pytest.mark.parametrize("name", OPS)
def test_every_op_can_be_swept_over_every_size(name):
    page = Explorer()
    control(page, "Op").value = name
    assert page.problem == ix.parse(OPS[name].example)
    for size in page.problem.sizes:
        control(page, "Sweep").value = size
        assert page.table, panel(page, "ix-sweep-error")
        assert panel(page, "ix-input-error") == ""


def test_errors_appear_in_the_panel_and_go_away():
    page = Explorer()
    control(page, "m").value = "<b>"
    assert "m must be a whole number, not &#x27;&lt;b&gt;" in panel(page, "ix-input-error")
    assert page.problem.m == 512
    control(page, "m").value = "64"
    assert panel(page, "ix-input-error") == ""
    control(page, "over").value = "1..999999"
    assert "up to 5,000 sizes" in panel(page, "ix-sweep-error")


def test_a_late_result_never_replaces_a_newer_problem(monkeypatch):
    workers, started = [], threading.Event()

    def slow(op, target, flags, cancel):
        workers.append(threading.current_thread())
        started.set()
        assert cancel.wait(30)
        return ix.predict(op, target)

    monkeypatch.setattr(ix, "run", slow, raising=False)
    page = Explorer()
    control(page, "Run").click()
    assert started.wait(30)
    assert control(page, "Compile").disabled
    control(page, "m").value = "64"
    workers[0].join(30)
    assert (page.results, panel(page, "ix-run")) == ({}, "")
    assert not control(page, "Compile").disabled


def test_the_notebook_runs(tmp_path):
    notebook = nbformat.read(place_notebook(tmp_path), as_version=4)
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    assert "matches NumPy" in str(notebook.cells[-1].outputs)
