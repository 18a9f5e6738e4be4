"""The page alone through Voila, in Chromium and in Firefox, and the exported report."""

import time

import psutil
import pytest
from lab_driver import (
    DRAWN,
    PATIENCE_S,
    app,
    browser_page,
    control,
    enter,
    main_path,
    open_app,
    open_tab,
    press,
    shown,
    upload,
)
from playwright.sync_api import expect
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

import iree_explorer as ix
from iree_explorer.studies import link_to

PHONE = {"width": 390, "height": 844}
# Whether the page scrolls sideways, or a legend reaches over an axis.
CRAMPED = """() => document.documentElement.scrollWidth > innerWidth ||
  [...document.querySelectorAll('.js-plotly-plot')].some((chart) => {
    const [legend, title] = ['.legend', '.xtitle'].map((x) => chart.querySelector(x));
    return legend.getBoundingClientRect().top < title.getBoundingClientRect().bottom - 1;
  })"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with app(tmp_path_factory.mktemp("app"), "--allow-root") as started:
        yield started


def kernels(pid):
    return {x for x in psutil.Process(pid).children() if x.status() != psutil.STATUS_ZOMBIE}


def test_the_main_path_and_a_reload_that_keeps_the_work_but_not_the_kernel(chromium, server):
    address, pid = server
    with browser_page(chromium) as page:
        assert "ix-explorer" not in page.request.get(address).text()  # it needs the token
        others = kernels(pid)
        open_app(page, address)
        main_path(page)
        stored = "JSON.stringify(sessionStorage).length"
        length = page.evaluate(stored)
        upload(page, "Import timings", "t.csv", b"problem,time_us\nmatmul m=64 n=64 k=64,4321")
        page.wait_for_function(f"{stored} > {length} + 100")
        press(page, "Dark")
        [first] = kernels(pid) - others
        page.reload(wait_until="commit")
        expect(control(page, "m")).to_have_value("6357")
        expect(shown(page, ".ix-timings")).to_contain_text("4.32 ms")
        expect(page.locator("body")).to_have_css("background-color", "rgb(17, 17, 17)")
        deadline = time.monotonic() + PATIENCE_S
        while first in kernels(pid):
            assert time.monotonic() < deadline
            time.sleep(0.1)


def test_a_link_opens_the_same_view_and_fits_a_phone(chromium, server):
    study = ix.Study("matmul m=77 n=8192 k=512", ["mi300x", "mi355x"], axes="m=1..128")
    with browser_page(chromium, **PHONE) as page:
        page.goto(f"{link_to(study, server[0] + '/')}&token=test", wait_until="commit")
        expect(shown(page, ".legend")).to_contain_text("mi355x")
        assert not page.evaluate(CRAMPED)
        enter(page, "m", "78")
        open_tab(page, "Occupancy")
        press(page, "Copy link")
        expect(shown(page, ".ix-keeper")).to_contain_text("Copied")
        link = page.evaluate("navigator.clipboard.readText()")
        assert link.startswith(server[0]) and "token" not in link
        page.goto(link, wait_until="commit")
        expect(control(page, "m")).to_have_value("78")
        expect(shown(page, ".ix-occupancy")).to_contain_text("waves per SIMD")
        control(page, "Model").select_option("ResNet-50, batch 32")
        expect(shown(page, ".ix-workload")).to_contain_text("stem")
        open_tab(page, "Export")
        expect(shown(page, ".ix-export")).to_contain_text("ResNet-50")
        assert page.outside == []


def test_in_firefox(firefox, server):
    options = webdriver.FirefoxOptions()
    options.binary_location, options.page_load_strategy = firefox["firefox"], "none"
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)  # so that it can't call home
    with webdriver.Firefox(options, webdriver.FirefoxService(firefox["geckodriver"])) as browser:

        def wait_for(selector, text=""):
            script = """const [selector, text] = arguments;
              const found = [...document.querySelectorAll(selector)];
              return found.find((x) => x.textContent.includes(text))"""
            return WebDriverWait(browser, PATIENCE_S).until(
                lambda _: browser.execute_script(script, selector, text)
            )

        browser.set_window_size(1366, 1100)
        browser.get(f"{server[0]}/?token=test")
        wait_for(DRAWN)
        box = browser.find_element(By.CSS_SELECTOR, ".ix-header .ix-wide input")
        box.send_keys(Keys.CONTROL, "a")
        box.send_keys("matmul m=2 n=4096 k=4096", Keys.ENTER)
        wait_for(".ix-decision", "VectorDistribute")
        plot = wait_for(".ix-plot .draglayer .xy .nsewdrag")
        ActionChains(browser).move_to_element_with_offset(plot, 90, 0).pause(0.5).perform()
        wait_for(".ix-tip", "n=4096")
        ActionChains(browser).click().perform()
        wait_for(".ix-decision", "TileAndFuse")
        wait_for(".lm-TabBar-tab", "Map").click()
        wait_for(".heatmaplayer image")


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
        page.set_viewport_size(PHONE)
        page.wait_for_function(f"!({CRAMPED})()")
        page.set_viewport_size({"width": 1366, "height": 900})
        page.emulate_media(media="print")
        assert page.locator("body").bounding_box()["width"] < 690  # A4, less its margins
        assert page.outside == []
