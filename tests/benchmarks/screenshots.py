"""Take the pictures in docs/, from the real page and a real report."""

import shutil
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "helpers"))
import lab_driver as lab

import iree_explorer as ix

DOCS = Path(__file__).parents[2] / "docs"


def shoot(page, name, height):
    page.mouse.move(0, 0)
    page.wait_for_timeout(2500)
    box = page.locator(".ix-explorer").bounding_box()
    page.screenshot(path=DOCS / name, clip=box | {"height": min(height, box["height"])})


def main(folder):
    with (
        lab.lab(folder) as (address, _),
        lab.browser_page(shutil.which("chromium"), 1366, 1500) as page,
    ):
        lab.open_notebook(page, address)
        lab.command(page, "application:toggle-left-area")
        lab.run_first_cell(page)
        shoot(page, "explorer.png", 830)
        lab.open_tab(page, "What if")
        lab.enter(page, "Tile", "m=128 n=128 k=64 mfma=16x16x16 subgroups=2x2")
        lab.expect(lab.control(page, "K")).to_have_value("64")
        shoot(page, "tile-editor.png", 730)
        lab.press(page, "Reset")
        lab.open_tab(page, "Layout")
        lab.expect(lab.shown(page, ".js-plotly-plot")).to_contain_text("One intrinsic")
        shoot(page, "layout.png", 830)
        lab.open_tab(page, "Map")
        lab.expect(lab.shown(page, ".legend")).to_contain_text("64x128x128")
        lab.command(page, "apputils:change-theme", theme="JupyterLab Dark")
        dark = "body[data-jp-theme-light=false]:not(:has(#jupyterlab-splash))"
        page.wait_for_selector(dark, state="attached")
        shoot(page, "map.png", 830)

        study = ix.Study(
            ix.Matmul.example, ["mi300x", "mi355x"], axes="m=1..512", title="Down projection"
        )
        ix.save(study, folder / "report.html")
        page.goto((folder / "report.html").as_uri())
        page.wait_for_timeout(2500)
        page.screenshot(
            path=DOCS / "report.png", clip=page.locator("body").bounding_box() | {"height": 1330}
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
