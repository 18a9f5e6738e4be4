"""The page's logic, without a browser."""

import threading

import pytest

import iree_explorer as ix
from iree_explorer.inputs.models import MODELS
from iree_explorer.ir.catalog import OPS
from iree_explorer.present.files.saving import render
from iree_explorer.present.plots.map_figure import COLOURINGS
from iree_explorer.runtime.reading import parse_timings
from iree_explorer.widgets import Explorer
from iree_explorer.widgets.browser import Panel, Plot

VIEWS = ("Sweep", "Map", "Roofline", "Occupancy", "What if", "Compile & run", "Workload", "Export")


def descendants(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from descendants(child)


def control(page, label):
    return next(x for x in descendants(page) if getattr(x, "description", None) == label)


def panel(page, css_class):
    return "".join(x.html for x in descendants(page) if css_class in x._dom_classes)


def figure(page, index=0):
    return [x for x in descendants(page) if isinstance(x, Plot)][index].figure


def settle():
    for thread in threading.enumerate():
        if thread.name == "iree-explorer job":
            thread.join(120)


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
def test_every_view_draws_every_op(name):
    page = Explorer(target="mi355x")
    control(page, "Op").value = name
    assert page.problem == ix.parse(OPS[name].example)
    for size in control(page, "Sweep").options:
        control(page, "Sweep").value = size
        assert len(page.table) and panel(page, "ix-errors") == ""
    for page.view in VIEWS:
        assert "went wrong" not in "".join(x.html for x in descendants(page) if type(x) is Panel)
    assert "ix-picture" in panel(page, "ix-summary")


def test_a_map_shows_each_property_and_swaps_its_axes():
    page = Explorer("matmul m=8 n=64 k=28672 layout=nt", "mi355x", view="Map")
    for colouring in COLOURINGS:
        control(page, "Show").value = colouring
        assert figure(page).title.endswith(colouring)
    control(page, "Across").value = "n"
    assert page.results.axes == ("n", "m")


@pytest.mark.parametrize(
    "study",
    [
        ix.Study("matmul m=64 n=64 k=64 dtype=f16", axes="m=n=k=64..256:64", title="<b>"),
        ix.Study("softmax shape=4x8 dtype=f16", ["mi355x"], axes=["d0=1..4", "d1=8,64"]),
        ix.Study(
            ['matmul m=8 n=8 k=8 dtype=f16 count=3 tag="a"', "scan shape=4x8 dtype=f16"],
            ["mi300x", "gfx950"],
            ix.PRESETS["O3"],
            ["skinny=8"],
            focus="scan shape=4x8 dtype=f16",
        ),
        ix.Study("matmul m=8 n=8 k=8 dtype=bf16", axes="k=1..9", dtypes=["bf16", "i8"]),
    ],
)
def test_a_study_that_is_set_is_read_back(study):
    page = Explorer()
    page.study = study
    assert page.study == study
    rows = [row.op for table in page.results.tables for row in table]
    assert set(rows) == set(study.ops())


def test_a_large_map_fills_in_and_ends_as_the_sweep_has_it(monkeypatch):
    page, sizes = Explorer("matmul m=8 n=64 k=64", view="Map"), []
    monkeypatch.setattr(
        Plot, "show", lambda _, shown, mark=None: sizes.append(len(shown.subjects[0]))
    )
    page.study = ix.Study("matmul m=8 n=64 k=64", axes=["m=1..65", "n=1..65"])
    settle()
    assert sizes == [9 * 9, 17 * 17, 33 * 33, 65 * 65]
    assert page.table.rows == ix.sweep("matmul m=1..65 n=1..65 k=64", "mi300x").rows
    page.view = "Export"
    assert "4,225 points" in panel(page, "ix-export")


def test_a_map_without_a_valid_point_troubles_no_other_view():
    page = Explorer("conv2d n=1 h=8 w=8 c=14 f=14 kh=1 kw=1", view="Map")
    page.view = "Occupancy"
    control(page, "groups").value = "7"
    assert page.problem.groups == 7 and panel(page, "ix-input-error") == ""


def test_a_calibration_reaches_every_estimate_of_the_page():
    page = Explorer("matmul m=8 n=64 k=64", view="Compile & run")
    public = page.table["latency_us"]
    rows = "".join(f"{row.op},{2 * row.latency_us}\n" for row in page.table.rows[::20])
    page.timings = parse_timings(f"problem,time_us\n{rows}", "mi300x")
    control(page, "Calibrate").click()
    settle()
    assert page.table["latency_us"] == pytest.approx([2 * x for x in public], rel=0.1)
    assert page.prediction.latency_us == page.table.rows[7].latency_us
    assert "calibrated on your timings" in panel(page, "ix-summary")
    assert b"calibrated on your timings" in render(page.results, "csv")
    page.profile = None
    assert page.table["latency_us"] == public


def test_a_line_with_ranges_opens_as_a_sweep():
    page = Explorer(ix.Study("matmul m=16..64:16 n=64 k=64"))
    assert (page.view, page.study.axes) == ("Sweep", ("m=16..64:16",))


def test_the_range_follows_the_size_only_out_of_it():
    page = Explorer()
    control(page, "over").value = "1..40"
    control(page, "n").value = "64"
    control(page, "m").value = "7"
    assert page.study.axes == ("m=1..40",)
    control(page, "m").value = "4096"
    assert 4096 in page.table["m"]


def test_errors_appear_in_the_panel_and_go_away():
    page = Explorer()
    control(page, "m").value = "<b>"
    assert "m must be a whole number, not &#x27;&lt;b&gt;" in panel(page, "ix-input-error")
    assert page.problem.m == 512
    control(page, "m").value = "64"
    assert panel(page, "ix-input-error") == ""
    control(page, "over").value = "1..999999"
    assert "up to 10,000 problems" in panel(page, "ix-errors")


@pytest.mark.parametrize("model", MODELS)
def test_a_model_opens_as_a_workload(model):
    page = Explorer()
    control(page, "Model").value = model
    assert page.view == "Workload" and page.table.total_us > 0
    assert all(row.tag in panel(page, "ix-workload") for row in page.table)


def test_models_have_their_published_sizes():
    def products(name):
        return [x for x in MODELS[name]() if isinstance(x.op, ix.Matmul | ix.Conv2d)]

    def weights(name):
        return sum(x.repeats * x.op.arguments[1].bytes // 2 for x in products(name))

    embedding = {"8B": 128256 * 4096, "70B": 128256 * 8192, "8x7B": 32000 * 4096}
    for name, billions in (
        ("Llama 3.1 8B", 8.03),
        ("Llama 3.1 70B", 70.55),
        ("Mixtral 8x7B", 46.7),
    ):
        total = weights(f"{name}, prefill of 2,048") + embedding[name.split()[-1]]
        assert total / 1e9 == pytest.approx(billions, rel=1e-3)
    resnet = "ResNet-50, batch 32"
    assert weights(resnet) / 1e6 == pytest.approx(25.5, rel=1e-2)
    assert sum(x.repeats * x.op.flops for x in products(resnet)) / 64e9 == pytest.approx(4.09, 1e-2)


def test_a_knob_and_a_function_patch_are_diffed():
    def unchanged(policy):
        return policy

    page = Explorer(patches=[unchanged], view="What if")
    control(page, "Value").value = 8
    settle()
    assert [x.name for x in page.patches] == ["unchanged", "skinny=8"]
    before = ix.sweep([row.op for row in page.table], "mi300x")
    moved = [new.op for old, new in zip(before, page.table) if old.choice != new.choice]
    assert moved and [pair.after.op for pair in page.diff.changes] == moved
    control(page, "Value").value = 4
    assert [x.name for x in page.patches] == ["unchanged"]


def test_the_tile_editor_names_broken_rules_and_follows_the_problem():
    page = Explorer(view="What if")
    control(page, "K").value = "256"
    assert page.tile.k == (256,) and "LDS" in panel(page, "ix-tile")
    assert control(page, "Make its spec").disabled
    page.problem = "softmax shape=4x8"
    assert page.tile is None and "ix-error" in panel(page, "ix-errors")


def test_timings_lie_over_the_estimates_only_if_they_are_of_that_kernel():
    page = Explorer("matmul m=8 n=64 k=64")
    rows = "problem,time_us,device\nmatmul m=4 n=64 k=64,7,\nmatmul m=5 n=64 k=64,9,H100\n"
    page.timings = parse_timings(rows, "mi300x")

    def drawn():
        traces = (x for x in figure(page).data if "error_y" in x)
        return {x["yaxis"]: (x["x"], x["y"]) for x in traces}

    assert drawn() == {"y": ([4], [7]), "y5": ([5], [9])}
    for change in ({"flags": ix.PRESETS["O3"]}, {"patches": ["skinny=8"]}, {"target": "mi355x"}):
        for name, value in ({"flags": (), "patches": ()} | change).items():
            setattr(page, name, value)
        assert drawn() == {}


def test_a_late_result_never_replaces_a_newer_problem(monkeypatch):
    started = threading.Event()

    def slow(op, setup, cancel):
        started.set()
        assert cancel.wait(30)
        return next(iter(parse_timings(f"problem,time_us\n{op},7", setup.target.name)))

    monkeypatch.setattr(ix, "run", slow, raising=False)
    page = Explorer(view="Compile & run")
    control(page, "Run").click()
    assert started.wait(30)
    page.view = "Sweep"
    control(page, "m").value = "64"
    settle()
    assert (len(page.timings), panel(page, "ix-run")) == (0, "")


def test_pasted_mlir_becomes_a_workload_and_is_formed_again_under_other_flags():
    page = Explorer(view="Workload")
    control(page, "Shapes").value = ix.to_mlir("matmul m=64 n=64 k=262144")
    control(page, "Load").click()
    settle()
    assert len(page.table) == 1 and page.problem == page.table.rows[0].op
    for page.view in VIEWS:
        assert "went wrong" not in "".join(x.html for x in descendants(page) if type(x) is Panel)
    with pytest.raises(ix.InputError, match="imported"):
        page.study.save("unused.json")
    page.flags = ix.PRESETS["BOO"]
    settle()
    assert len(page.table) == 2
    assert b"kernels were imported" in render(page.results, "html")
