"""Time the page in JupyterLab and Chromium: its first paint, and its answer to a control."""

import shutil
import statistics
import sys
import time
from pathlib import Path

from clock import within

sys.path.append(str(Path(__file__).parents[1] / "helpers"))
import lab_driver

# Each clock stops in the task after the frame that shows the change.
_PAINTED = """const painted = async (change) => {
  await change;
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return (performance.now() - start) / 1000;
};"""
_FIRST = f"""async () => {{
  const start = performance.now();
  {_PAINTED}
  const present = (selector) => new Promise((done) => new MutationObserver((_, observer) => {{
    if (document.querySelector(selector)) done(observer.disconnect());
  }}).observe(document.body, {{subtree: true, childList: true}}));
  window.jupyterapp.commands.execute('notebook:run-cell');
  return Promise.all(['.ix-headlines', '{lab_driver.DRAWN}'].map((x) => painted(present(x))));
}}"""
_SET = f"""
  const decided = new Promise((done) => new MutationObserver(done).observe(
    document.querySelector('.ix-decision'), {{subtree: true, childList: true}}));
  const start = performance.now();
  {_PAINTED}
  box.value = size;
  box.dispatchEvent(new Event('change', {{bubbles: true}}));
"""
_ANSWER = f"async (box, size) => {{ {_SET} return painted(decided); }}"
_CHANGE = f"""async (box, size) => {{
  const chart = document.querySelector('.ix-explorer .js-plotly-plot');
  const drawn = new Promise((done) => chart.once('plotly_afterplot', done));
  {_SET}
  return Promise.all([painted(decided), painted(drawn)]);
}}"""


_WHOLE_MAP = """() => {
  const charts = [...document.querySelectorAll('.ix-explorer .js-plotly-plot')];
  const cells = charts.find((chart) => chart.offsetParent)?._fullData[0].z;
  return cells?.length == 256 && cells[0].length == 256;
}"""


def changes(page, name, sizes):
    times = []
    for size in sizes:
        page.wait_for_timeout(300)
        times.append(lab_driver.control(page, name).evaluate(_CHANGE, size))
    return map(statistics.median, zip(*times))


def large_map(page, rng):
    """Seconds until it is whole, and until the page answers another control meanwhile."""
    lab_driver.open_tab(page, "Map")
    step = rng.choice([8, 12, 16, 20, 24])
    boxes = lab_driver.control(page, "over")
    page.wait_for_selector(".heatmaplayer image", state="attached")
    for box, last in ((boxes.last, 2), (boxes.first, 256), (boxes.last, 256)):
        page.wait_for_timeout(1000)
        box.fill(f"{step}..{last * step}:{step}")
        start = time.perf_counter()
        box.press("Enter")
    page.wait_for_timeout(300)
    answer = lab_driver.control(page, "m").evaluate(_ANSWER, step)
    page.wait_for_function(_WHOLE_MAP, polling=50)
    return time.perf_counter() - start, answer


def run(rng, folder):
    with (
        lab_driver.lab(folder) as (address, _),
        lab_driver.browser_page(shutil.which("chromium")) as page,
    ):
        lab_driver.open_notebook(page, address)
        page.wait_for_timeout(3000)
        decision, plot = page.evaluate(_FIRST)
        within("Page: from running the cell to the decision", decision)
        within("Page: from running the cell to the plot", plot)
        decision, plot = changes(page, "n", [64 * x for x in rng.sample(range(1, 128), 31)])
        within("Page: a new N to the decision", decision)
        within("Page: a new N to 512 new points", plot)
        _, plot = changes(page, "m", rng.sample(range(1, 512), 31))
        within("Page: a new M to the moved marker", plot)
        whole, answer = large_map(page, rng)
        within("Page: a 256x256 map, drawn", whole)
        within("Page: a new M to the decision, meanwhile", answer)
