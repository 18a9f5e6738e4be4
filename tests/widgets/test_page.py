"""The page's logic, without a browser."""

import pytest
from page_driver import VIEWS, control, figure, panel, said, settle

import iree_explorer as ix
from iree_explorer.inputs.models import MODELS
from iree_explorer.ir.catalog import OPS
from iree_explorer.present.files.saving import render
from iree_explorer.present.plots.map_figure import COLOURINGS
from iree_explorer.runtime.reading import parse_timings
from iree_explorer.widgets import Explorer
from iree_explorer.widgets.browser import Plot

SKINNY = 'import iree_explorer as ix\npatch = ix.Setup.of(patches="skinny=8").patches[0]'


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
        assert "went wrong" not in said(page)
    assert "ix-picture" in panel(page, "ix-summary")


def test_a_map_shows_each_property_and_swaps_its_axes():
    page = Explorer("matmul m=8 n=64 k=28672 layout=nt", "mi355x", view="Map")
    for colouring in COLOURINGS:
        control(page, "Show").value = colouring
        assert f": {colouring}<br>" in figure(page).title
    control(page, "Across").value = "n"
    assert page.results.axes == ("n", "m")


def test_a_large_map_fills_in_and_ends_as_the_sweep_has_it(monkeypatch):
    page, sizes = Explorer("matmul m=8 n=64 k=64", view="Occupancy"), []
    monkeypatch.setattr(
        Plot, "show", lambda _, shown, mark=None: sizes.append(len(shown.subjects[0]))
    )
    page.study = ix.Study("matmul m=8 n=64 k=64", axes=["m=1..65", "n=1..65"])
    settle()
    assert list(dict.fromkeys(sizes)) == [9 * 9, 17 * 17, 33 * 33, 65 * 65]
    assert page.table.rows == ix.sweep("matmul m=1..65 n=1..65 k=64", "mi300x").rows
    page.view = "Export"
    assert "4,225 points" in panel(page, "ix-export")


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
    assert page.problem == max(page.table, key=lambda row: row.total_us).op
    assert {trace["width"] for trace in figure(page).data} == {0.7}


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
    assert control(page, "Compile this tile").disabled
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
    for page.setup in (ix.Setup.of("mi300x", "O3"), ix.Setup.of("mi355x")):
        assert drawn() == {}


def test_the_flags_box_takes_a_whole_command_and_a_bare_architecture_a_gpu():
    page = Explorer("matmul m=2048 n=8192 k=64")
    control(page, "as").value = (
        "iree-compile model.mlir \\  --iree-hal-target-device=hip \\  --iree-rocm-target=gfx942"
        " \\  --iree-opt-level=O3 -o out.vmfb"
    )
    assert (page.target, page.flags) == ("gfx942", ix.PRESETS["O3"])
    before = page.prediction.latency_us
    control(page, "GPU").value = "MI308X"
    assert page.setup == ix.Setup.of("gfx942", "O3", gpu="mi308x")
    assert page.prediction.latency_us > before


def test_occupancy_has_no_figures_for_a_kernel_that_is_never_built():
    page = Explorer("matmul m=8 n=8192 k=28672 layout=nt", "mi355x", view="Occupancy")
    assert page.prediction.failure and "no occupancy" in panel(page, "ix-errors")
    assert panel(page, "ix-occupancy") == ""


def test_the_roofline_explains_the_two_intensities():
    text = panel(Explorer(view="Roofline"), "ix-terms")
    assert "466 operations per byte" in text and "947 under Why" in text


def test_the_layout_is_of_the_edited_tile_and_of_the_storage_that_is_tried():
    page = Explorer(view="Layout")
    assert "64x128 per workgroup" in panel(page, "ix-layout")
    page.tile = "m=32 n=32 k=64 mfma=16x16x16 subgroups=2x2"
    assert "32x32 per workgroup" in panel(page, "ix-layout")
    control(page, "Show").value = "banks"
    control(page, "Store in LDS with").value = "padding=32"
    assert "(yours)" in panel(page, "ix-layout") and figure(page).title.startswith("LDS banks")


def test_a_figure_names_all_that_it_depends_on():
    page = Explorer(flags="O3", patches=["skinny=8"], view="Sweep")
    for page.view in ("Sweep", "Map", "Roofline", "Occupancy", "Layout"):
        for words in ("n=", "mi300x", "--iree-opt-level=O3", "skinny=8"):
            assert words in figure(page).title


def test_a_patch_file_is_loaded_again_when_it_changes(tmp_path):
    path = tmp_path / "mine.py"
    path.write_text("def patch(policy):\n    return policy\n")
    page = Explorer("matmul m=6 n=8192 k=28672 layout=nt", patches=["skinny=4"], view="What if")
    control(page, "or a file").value = str(path)
    before = page.prediction.main.pipeline
    for source, words in (("def patch(", "never closed"), (SKINNY, "loaded again")):
        with page._state.lock:
            assert page.prediction.main.pipeline == before
            path.write_text(source)
            page._patch_files.check()
            assert words in panel(page, "ix-notices")
    assert page.prediction.main.pipeline != before
    page.patches = []
    settle()
