"""The page and the exported report, in Chromium."""

import io
import zipfile

import pytest
from lab_driver import (
    app,
    browser_page,
    control,
    enter,
    lab,
    open_app,
    open_notebook,
    open_tab,
    press,
    run_first_cell,
)
from playwright.sync_api import expect

import iree_explorer as ix

STALLS = "matmul m=6357 n=11954 k=32 dtype=i8 epilogue=accumulate"


def shown(page, selector):
    return page.locator(f".ix-explorer {selector}:visible")


def download(page, name):
    with page.expect_download() as started:
        press(page, name)
    return started.value.path().read_bytes()


def upload(page, label, name, data):
    with page.expect_file_chooser() as chooser:
        press(page, label)
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": data})


def point_at(page, x, y=None):
    """Move the mouse to a place in the open figure, given in its own units."""
    chart = shown(page, ".js-plotly-plot")
    chart.scroll_into_view_if_needed()
    script = """(chart, [x, y]) => {
      const {xaxis, yaxis} = chart._fullLayout, {left, top} = chart.getBoundingClientRect();
      return [left + xaxis._offset + xaxis.c2p(x),
              top + yaxis._offset + (y === null ? yaxis._length / 2 : yaxis.c2p(y))];
    }"""
    page.mouse.move(*chart.evaluate(script, [x, y]), steps=2)
    return shown(page, ".hoverlayer")


def click_here(page):
    page.mouse.down()
    page.mouse.up()


def main_path(page):
    """Change the problem, read the sweep, click a point, download, and cancel a compile."""
    decision = shown(page, ".ix-decision")
    expect(decision).to_contain_text("64x128x128")
    control(page, "Target").select_option("mi355x")
    expect(decision).to_contain_text("MFMA_F32_16x16x32_F16")
    expect(shown(page, ".ytitle")).to_have_text("estimated µs on MI355X")
    expect(shown(page, ".legend")).to_contain_text("IREE fails")

    expect(point_at(page, 2)).to_contain_text("matmul m=2 n=8192 k=28672")
    click_here(page)
    expect(control(page, "m")).to_have_value("2")
    expect(decision).to_contain_text("VectorDistribute")
    assert download(page, "PNG").startswith(b"\x89PNG")

    open_tab(page, "Export")
    assert len(download(page, "CSV").splitlines()) == 513

    enter(page, "Problem", STALLS)
    expect(decision).to_contain_text("IREE stalls here")
    open_tab(page, "Compile & run")
    press(page, "Compile")
    press(page, "Cancel")
    expect(shown(page, ".ix-outcome")).to_have_text("Compiling was cancelled.")
    assert page.outside == []


def test_the_main_path_in_voila(chromium, tmp_path):
    with app(tmp_path) as (address, _), browser_page(chromium) as page:
        assert "ix-explorer" not in page.request.get(address).text()  # it needs the token
        open_app(page, address)
        main_path(page)


@pytest.fixture
def page(notebook):
    """Each test starts from the first view."""
    open_tab(notebook, "Export")
    study = ix.Study(ix.Matmul.example, axes="m=1..512")
    upload(notebook, "Open a study", "study.json", study.to_json().encode())
    command = study.changed(problems=ix.parse(ix.Matmul.example)).as_command()
    expect(shown(notebook, ".ix-export")).to_contain_text(command)
    open_tab(notebook, "Sweep")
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
        point_at(page, 20, 30)
        expect(shown(page, ".ix-tip")).to_contain_text("matmul m=21 n=31 ")
        open_tab(page, "Roofline")
        expect(shown(page, ".js-plotly-plot")).to_contain_text("5.3 TB/s")
        open_tab(page, "Occupancy")
        expect(shown(page, ".legend")).to_contain_text("this kernel")
        expect(shown(page, ".ix-occupancy")).to_contain_text("waves a SIMD")

    def test_what_if(self, page):
        open_tab(page, "What if")
        enter(page, "Tile", "m=128 n=128 k=64 mfma=16x16x16 subgroups=2x2")
        expect(control(page, "K")).to_have_value("64")
        press(page, "Make its spec")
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
        expect(shown(page, ".ix-study-outcome")).to_contain_text("2 of 2 problems match")
        press(page, "Measure them")
        expect(shown(page, ".ix-study-outcome")).to_contain_text("measured: 2 of 2")
        press(page, "Build a bundle")
        assert zipfile.ZipFile(io.BytesIO(download(page, "bundle.zip"))).testzip() is None
        upload(page, "Import timings", "t.csv", b"problem,time_us\nmatmul m=64 n=64 k=64,4")
        expect(shown(page, ".ix-study-outcome")).to_contain_text("MI300X")
        open_tab(page, "Sweep")
        for name in ("compiled", "measured on AMD GPU", "measured on CPU"):
            expect(shown(page, ".legend")).to_contain_text(name)
        expect(shown(page, ".y5title")).to_contain_text("CPU")


def test_the_report_opens_offline_prints_and_has_no_upload_button(chromium, tmp_path):
    title = "</script><img src=x onerror=alert(1)>"
    study = ix.Study(ix.Matmul.example, axes="m=1..512", title=title)
    ix.save(study, tmp_path / "out.html")
    with browser_page(chromium) as page:
        page.goto((tmp_path / "out.html").as_uri())
        expect(page.locator(".js-plotly-plot")).to_have_count(2)
        expect(page.locator(".ix-title")).to_contain_text(title)
        expect(page.get_by_role("row", name="257..512")).to_contain_text("64x128x128")
        buttons = page.locator(".modebar-btn").evaluate_all("b => b.map(x => x.dataset.title)")
        assert "Zoom" in buttons
        assert not any(word in " ".join(buttons).lower() for word in ("cloud", "share"))
        with page.expect_download() as started:
            page.get_by_text("Download every row as CSV").click()
        assert len(started.value.path().read_text().splitlines()) == 513
        page.emulate_media(media="print")
        assert page.locator("body").bounding_box()["width"] < 690  # A4, less its margins
        assert page.outside == []
