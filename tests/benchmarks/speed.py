"""Time each interface on fresh problems, beside the compiler in the same run."""

import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cases import FAMILIES, draw

import iree_explorer as ix
from iree_explorer.toolchain.compiler import compiler_path, hip_flags

BIN = Path(sys.executable).parent
CONFIGURE = [*hip_flags("mi300x"), "--compile-to=executable-configurations", "-o", os.devnull]
BATCH = 40


def seconds(action, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def process(*command, source=None):
    return lambda: subprocess.run(command, input=source, text=True, capture_output=True, check=True)


def report(work, ours, theirs):
    print(f"{work:48} {ours * 1e3:9.3f} ms {theirs * 1e3:10.1f} ms {theirs / ours:8,.1f}x")


def sweeps(seed):
    for family in FAMILIES:
        ops = [op for op, target in draw(8000, seed, [family]) if target in ("mi300x", "gfx942")]
        ours = seconds(lambda ops=ops: ix.sweep(ops, "mi300x")) / len(ops)
        sound = [op for op in ops if not ix.predict(op, "mi300x").failure][:BATCH]
        module = "".join(ix.to_mlir(op).replace("@main", f"@f{i}") for i, op in enumerate(sound))
        batched = process(
            compiler_path(), "-", "--mlir-disable-threading", *CONFIGURE, source=module
        )
        report(f"Python: {family} sweep, batched compiler", ours, seconds(batched) / BATCH)


def command_line(problem):
    one = seconds(process(BIN / "iree-compile", "-", *CONFIGURE, source=ix.to_mlir(problem)), 5)
    report(
        "Python: predict and print", seconds(lambda: str(ix.predict(problem, "mi300x")), 50), one
    )
    explain = process(BIN / "iree-explorer", "explain", str(problem))
    report("Command line: explain", seconds(explain, 5), one)
    with tempfile.TemporaryDirectory() as folder:
        for count, kind in ((512, "html"), (50_000, "csv")):
            line = f"matmul m=1..{count} n={problem.n} k={problem.k}"
            sweep = process(BIN / "iree-explorer", "sweep", line, "-o", f"{folder}/out.{kind}")
            report(f"Command line: sweep of {count:,} to {kind}", seconds(sweep), count * one)
    return one


_CHANGE = """async (size) => {
  const box = document.querySelectorAll('.ix-explorer input[type=text]')[1];
  const chart = document.querySelector('.ix-explorer .js-plotly-plot');
  const drawn = new Promise((done) => chart.once('plotly_afterplot', done));
  const decision = document.querySelector('.ix-decision');
  const decided = new Promise((done) =>
    new MutationObserver(done).observe(decision, {subtree: true, childList: true}));
  const start = performance.now();
  const painted = async (change) => {
    await change;
    await new Promise(requestAnimationFrame);
    return (performance.now() - start) / 1000;
  };
  box.value = size;
  box.dispatchEvent(new Event('change', {bubbles: true}));
  return Promise.all([painted(decided), painted(drawn)]);
}"""


def page(rng, one):
    sys.path.append(str(Path(__file__).parents[1]))
    from lab_driver import browser_page, lab_url, open_explorer

    with (
        tempfile.TemporaryDirectory() as folder,
        lab_url(Path(folder)) as url,
        browser_page(shutil.which("chromium")) as tab,
    ):
        open_explorer(tab, url)
        times = [tab.evaluate(_CHANGE, 64 * size) for size in rng.sample(range(1, 128), 21)]
    decision, plot = map(statistics.median, zip(*times, strict=True))
    report("Page: new N to the decision", decision, one)
    report("Page: new N to the repaint of 512 points", plot, 512 * one)


def main():
    rng = random.Random()
    print(f"{'':48} {'ours':>12} {'compiler':>13}")
    sweeps(rng.random())
    one = command_line(ix.Matmul(m=512, n=64 * rng.randint(16, 200), k=64 * rng.randint(16, 200)))
    if shutil.which("chromium"):
        page(rng, one)


if __name__ == "__main__":
    main()
