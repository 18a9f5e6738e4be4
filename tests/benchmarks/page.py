"""Time the page in JupyterLab and Chromium: its first paint, and its answer to a control."""

import random
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))
import lab_driver

# Each clock stops in the task after the frame that shows the change.
_PAINTED = """const painted = async (change) => {
  await change;
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - start;
};"""
_FIRST = f"""async () => {{
  const start = performance.now();
  {_PAINTED}
  const present = (selector) => new Promise((done) => {{
    const look = () => (document.querySelector(selector) ? done() : setTimeout(look, 5));
    look();
  }});
  window.jupyterapp.commands.execute('notebook:run-cell');
  return Promise.all(['.ix-headlines', '{lab_driver.DRAWN}'].map((x) => painted(present(x))));
}}"""
_CHANGE = f"""async (box, size) => {{
  const chart = document.querySelector('.ix-explorer .js-plotly-plot');
  const drawn = new Promise((done) => chart.once('plotly_afterplot', done));
  const decided = new Promise((done) => new MutationObserver(done).observe(
    document.querySelector('.ix-summary'), {{subtree: true, childList: true}}));
  const start = performance.now();
  {_PAINTED}
  box.value = size;
  box.dispatchEvent(new Event('change', {{bubbles: true}}));
  return Promise.all([painted(decided), painted(drawn)]);
}}"""


def report(work, milliseconds):
    print(f"{work:62} {milliseconds:6,.0f} ms")


def changes(page, name, sizes):
    times = []
    for size in sizes:
        page.wait_for_timeout(300)
        times.append(lab_driver.control(page, name).evaluate(_CHANGE, size))
    return map(statistics.median, zip(*times))


def main():
    rng = random.Random()
    with (
        tempfile.TemporaryDirectory() as folder,
        lab_driver.lab(Path(folder)) as (address, _),
        lab_driver.browser_page(shutil.which("chromium")) as page,
    ):
        lab_driver.open_notebook(page, address)
        page.wait_for_timeout(3000)
        decision, plot = page.evaluate(_FIRST)
        report("From running the cell, in a new kernel, to the decision", decision)
        report("From running the cell to the plot", plot)
        decision, plot = changes(page, "n", [64 * x for x in rng.sample(range(1, 128), 31)])
        report("From a new N to the decision, median", decision)
        report("From a new N to 512 new points, median", plot)
        _, plot = changes(page, "m", rng.sample(range(1, 512), 31))
        report("From a new M to the decision and the moved marker, median", plot)


if __name__ == "__main__":
    main()
