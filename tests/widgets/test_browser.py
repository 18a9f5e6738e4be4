"""The page in JupyterLab and Chromium."""

import io
import re
import zipfile

import pytest
from lab_driver import (
    browser_page,
    click_here,
    command,
    control,
    download,
    enter,
    lab,
    main_path,
    open_notebook,
    open_tab,
    point_at,
    press,
    run_first_cell,
    shown,
    upload,
)
from playwright.sync_api import expect

import iree_explorer as ix


@pytest.fixture
def page(notebook):
    """Each test starts from the first view."""
    open_tab(notebook, "Export")
    study = ix.Study(ix.Matmul.example, axes="m=1..512")
    upload(notebook, "Open a study", "study.json", study.to_json().encode())
    expect(control(notebook, "over")).to_have_value("1..512")
    yield notebook
    assert notebook.outside == []


class TestInJupyterLab:
    @pytest.fixture(scope="class")
    @classmethod
    def notebook(cls, chromium, tmp_path_factory):
        folder = tmp_path_factory.mktemp("lab")
        with lab(folder) as (address, _), browser_page(chromium, 1920, 1400) as page:
            open_notebook(page, address)
            run_first_cell(page)
            yield page

    def test_the_main_path(self, page):
        main_path(page)

    def test_the_decision(self, page):
        decision = shown(page, ".ix-decision")
        control(page, "n slider").press("ArrowLeft")
        expect(control(page, "n")).to_have_value("6144")
        enter(page, "Problem", "attention batch=1 heads=8 q_len=4097 kv_len=4097 head_dim=128")
        decision.get_by_role("button", name="Use ").first.press("Enter")
        expect(decision).to_contain_text("MFMA_F32")
        open_tab(page, "MLIR")
        press(page, "Copy The compiler's input")
        copied = page.evaluate("navigator.clipboard.readText()")
        assert copied == ix.to_mlir(control(page, "Problem").input_value())
        open_tab(page, "Assembly")
        press(page, "Compile")
        expect(decision).to_contain_text("v_mfma")
        expect(decision.get_by_role("row").first).to_have_text("PredictedCompiled")
        open_tab(page, "Why")

    def test_overlays_the_map_and_the_roofline(self, page):
        control(page, "Compare").select_option("mi355x")
        expect(shown(page, ".legend")).to_contain_text("mi355x")
        assert b"mi355x" in download(page, "SVG")
        open_tab(page, "Map")
        expect(shown(page, ".legend")).to_contain_text("64x128x128")
        expect(point_at(page, 5, 11)).to_contain_text("matmul m=8 n=64 ")
        click_here(page)
        expect(control(page, "n")).to_have_value("64")
        for box in control(page, "over").all():
            box.fill("1..64")
            box.press("Enter")
        expect(shown(page, ".ix-findings")).to_contain_text("4,096 problems")
        expect(point_at(page, 20, 30)).to_contain_text("matmul m=21 n=31 ")
        control(page, "over").first.fill("1..1500")
        control(page, "over").first.press("Enter")
        press(page, "Cancel")
        expect(shown(page, ".ix-outcome")).to_contain_text("Start again")
        expect(shown(page, ".js-plotly-plot")).to_have_count(0)
        open_tab(page, "Layout")
        expect(shown(page, ".js-plotly-plot")).to_contain_text("One intrinsic")
        open_tab(page, "Roofline")
        expect(shown(page, ".js-plotly-plot")).to_contain_text("5.3 TB/s")
        open_tab(page, "Occupancy")
        expect(shown(page, ".legend")).to_contain_text("this kernel")
        expect(shown(page, ".ix-occupancy")).to_contain_text("waves per SIMD")

    def test_what_if(self, page):
        open_tab(page, "What if")
        enter(page, "Tile", "m=128 n=128 k=64 mfma=16x16x16 subgroups=2x2")
        expect(control(page, "K")).to_have_value("64")
        assert b"workgroup = [128, 128, 0]" in download(page, "Tuning spec")
        open_tab(page, "Patch the heuristics")
        control(page, "Value").select_option("8")
        expect(shown(page, ".ix-decision")).to_contain_text("Patched with skinny=8")
        expect(shown(page, ".heatmaplayer image").first).to_be_attached()
        assert b"skinny=8" in download(page, "Markdown")

    def test_a_workload_is_pasted_sorted_and_reported(self, page):
        open_tab(page, "Workload")
        tag = "<img src=x onerror=alert(1)> $x$"
        rows = f"tag,M,N,K,count\n{tag},64,64,64,1\nbig,4096,4096,4096,2\nbad,0,1,1,1"
        control(page, "Shapes").fill(rows)
        press(page, "Load")
        expect(shown(page, ".ix-remarks")).to_contain_text("line 4")
        expect(shown(page, ".js-plotly-plot")).to_contain_text(tag)
        first = shown(page, ".ix-workload tbody tr").first
        expect(first).to_contain_text("big")
        press(page, "Share*")
        press(page, "Share*")
        expect(first).to_contain_text(tag)
        press(page, "big")
        expect(control(page, "m")).to_have_value("4096")
        upload(page, "Open a file", "log.txt", b"# padding\n" * 1_200_000 + b"scan shape=7x9")
        expect(shown(page, ".ix-workload")).to_contain_text("scan shape=7x9")
        open_tab(page, "Export")
        assert b"scan shape=7x9" in download(page, "Report")

    def test_compiled_and_measured_points_reach_the_sweep(self, page):
        enter(page, "Problem", "matmul m=32 n=64 k=64")
        enter(page, "over", "32,64")
        expect(shown(page, ".ix-regimes")).not_to_contain_text("512")
        open_tab(page, "Compile & run")
        press(page, "Compile them")
        expect(shown(page, ".ix-sample-compiled")).to_contain_text("2 of 2 problems match")
        press(page, "Measure them")
        expect(shown(page, ".ix-sample-measured")).to_contain_text("CPU")
        press(page, "Build a bundle")
        assert zipfile.ZipFile(io.BytesIO(download(page, "bundle.zip"))).testzip() is None
        upload(page, "Import timings", "t.csv", b"problem,time_us\nmatmul m=64 n=64 k=64,4")
        expect(shown(page, ".ix-timings")).to_contain_text("MI300X")
        open_tab(page, "Sweep")
        for name in ("compiled", "measured on AMD GPU", "measured on CPU"):
            expect(shown(page, ".legend")).to_contain_text(name)
        expect(shown(page, ".y5title")).to_contain_text("CPU")
        enter(page, "n", "128")
        open_tab(page, "Compile & run")
        expect(shown(page, ".ix-timings")).to_contain_text("aren't drawn")
        expect(shown(page, ":is(.ix-sample-compiled, .ix-bundle)")).to_have_count(0)

    def test_a_click_snaps_to_a_cliff_and_a_double_click_only_zooms_out(self, page):
        chart = shown(page, ".js-plotly-plot")
        expect(shown(page, ".ix-regimes")).to_contain_text("257..512")
        cliff = chart.evaluate("x => Math.max(...x.data.find((y) => y.name === 'cliff').x)")
        point_at(page, 30)
        page.mouse.down()
        page.mouse.up()
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
        page.wait_for_timeout(600)  # a pick would have been sent by now, and so before this:
        enter(page, "k", "28544")
        expect(control(page, "Problem")).to_have_value(re.compile("k=28544"))
        enter(page, "k", "28672")
        expect(control(page, "Problem")).to_have_value(re.compile("k=28672"))
        expect(control(page, "m")).to_have_value("512")
        expect(point_at(page, cliff - 2)).to_contain_text("matmul m=")
        click_here(page)
        expect(control(page, "m")).to_have_value(str(cliff))

    def test_a_click_loads_the_nearest_curve(self, page):
        control(page, "Compare").select_option("i8")
        expect(shown(page, ".ix-regimes")).to_contain_text("Regimes of i8")
        for dtype, m in (("i8", 100), ("f16", 50)):
            op = ix.parse(ix.Matmul.example).changed(m=m, dtype=dtype)
            expect(point_at(page, m, ix.predict(op).latency_us)).to_contain_text("matmul m=")
            click_here(page)
            expect(control(page, "m")).not_to_have_value("512")
            expect(control(page, "dtype")).to_have_value(dtype)
            expect(shown(page, ".ix-regimes")).to_contain_text("Regimes of f16")

    def test_a_range_is_read_back_and_its_error_goes(self, page):
        enter(page, "over", "1..8,192")
        expect(shown(page, ".ix-reading")).to_contain_text("9 values of m")
        enter(page, "over", "m=m=1..64")
        expect(shown(page, ".ix-errors")).to_contain_text("twice")
        enter(page, "over", "n=1..64")
        expect(control(page, "Sweep")).to_have_value("n")
        expect(shown(page, ".ix-errors")).to_have_count(0)

    def test_an_image_names_its_regimes_and_settings(self, page):
        control(page, "Flags").select_option("O3")
        expect(control(page, "as")).to_have_value("--iree-opt-level=O3")
        open_tab(page, "Export")
        open_tab(page, "Sweep")
        image = download(page, "SVG").decode()
        for words in ("--iree-opt-level=O3", "64x128x128", "32x64x128", "16x32x128"):
            assert words in image


def test_a_notebook_has_the_plot_on_its_first_screen_and_keeps_the_work(chromium, tmp_path):
    with lab(tmp_path) as (address, _), browser_page(chromium, 1280, 800) as page:
        open_notebook(page, address)
        run_first_cell(page)
        latency = page.locator(".ix-explorer .draglayer .xy .nsewdrag").bounding_box()
        assert latency["y"] + latency["height"] < 770  # the status bar starts there
        enter(page, "m", "300")
        open_tab(page, "Map")
        expect(shown(page, ".heatmaplayer image").first).to_be_attached()
        expect(page.locator(".ix-saved:has(img)")).to_contain_text("m=300")
        expect(page.locator(".ix-saved")).to_be_hidden()
        command(page, "docmanager:save")
        assert "vnd.iree-explorer" in (tmp_path / "iree-explorer.ipynb").read_text()
        page.evaluate("window.jupyterapp.serviceManager.sessions.shutdownAll()")
        open_notebook(page, address)
        expect(page.locator(".ix-saved")).to_be_visible()
        expect(page.get_by_text("model not found")).to_be_hidden()
        page.keyboard.press("Control+Enter")
        expect(control(page, "m")).to_have_value("300")
        expect(control(page, "Across")).to_be_visible()
        press(page, "Start afresh")
        expect(control(page, "m")).to_have_value("512")
