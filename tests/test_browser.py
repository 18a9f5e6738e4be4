"""The page and the exported report, in Chromium."""

from lab_driver import browser_page, enter, lab_url, open_explorer
from playwright.sync_api import expect

import iree_explorer as ix

CHART = "document.querySelector('.ix-explorer .js-plotly-plot')"


def test_the_main_job_in_jupyterlab(chromium, tmp_path):
    with lab_url(tmp_path) as url, browser_page(chromium, 1600, 1200) as page:
        open_explorer(page, url)
        explorer = page.locator(".ix-explorer")
        decision = explorer.locator(".ix-decision")
        expect(decision).to_contain_text("50,688 of 65,536 B")
        expect(explorer.locator(".ytitle")).to_have_text("estimated µs on MI300X")

        explorer.get_by_label("Target").select_option("mi355x")
        expect(decision).to_contain_text("MFMA_F32_16x16x32_F16")
        expect(explorer.locator(".ytitle")).to_have_text("estimated µs on MI355X")
        expect(explorer.locator(".legend")).to_contain_text("IREE fails")

        before = page.evaluate(f"{CHART}.data[0].y.at(-1)")
        enter(page, "k", "512")
        expect(decision).to_contain_text("workgroups of 4 steps")
        page.wait_for_function(f"{CHART}.data[0].y.at(-1) < {before} / 10")

        point = explorer.locator(".subplot.xy .point").nth(1)
        point.scroll_into_view_if_needed()
        point.hover(force=True)
        expect(explorer.locator(".hovertext")).to_contain_text("matmul m=2 n=8192 k=512")
        point.click(force=True)
        expect(decision).to_contain_text("VectorDistribute")

        with page.expect_download() as download:
            explorer.get_by_role("button", name="CSV").click()
        assert len(download.value.path().read_text().splitlines()) == 513

        explorer.get_by_text("Compile & run").click()
        explorer.get_by_role("button", name="Compile", exact=True).click()
        expect(explorer.locator(".ix-compile")).to_contain_text("The port matches the compiler")
        explorer.get_by_role("button", name="Run", exact=True).click()
        expect(explorer.locator(".ix-run")).to_contain_text("matches NumPy")

        enter(page, "m", "8")
        expect(decision).to_contain_text("IREE crashes here")
        explorer.get_by_role("button", name="Compile", exact=True).click()
        expect(explorer.locator(".ix-compile")).to_contain_text("crashed with SIGFPE")

        enter(page, "Problem", "matmul m=6357 n=11954 k=32 dtype=i8 epilogue=accumulate")
        expect(decision).to_contain_text("IREE stalls here")
        explorer.get_by_role("button", name="Compile", exact=True).click()
        explorer.get_by_role("button", name="Cancel").click()
        expect(explorer.locator(".ix-compile")).to_contain_text("cancelled")
        assert page.outside == []


def test_the_report_opens_offline_with_no_upload_button(chromium, tmp_path):
    ix.save(ix.sweep("matmul m=1..512 n=8192 k=28672 layout=nt", "mi300x"), tmp_path / "out.html")
    with browser_page(chromium) as page:
        page.goto((tmp_path / "out.html").as_uri())
        expect(page.locator(".subplot.xy .point")).to_have_count(512)
        expect(page.get_by_role("row").last).to_contain_text("64x128x128")
        buttons = page.locator(".modebar-btn").evaluate_all("b => b.map(x => x.dataset.title)")
        assert "Zoom" in buttons
        assert not any(word in " ".join(buttons).lower() for word in ("cloud", "share"))
        assert page.outside == []
