"""Fit the timing constants to CSV files of timings, and write them and their errors into the model.

A file with tiles is taken to be a tuner's run on an unknown device, so only its ratios count.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

import iree_explorer as ix
from iree_explorer.model import fitted_timing
from iree_explorer.model.latency import Timing
from iree_explorer.runtime.reading import read_timings
from iree_explorer.tuning import fitting

START = Timing(2, 0.6, 0.6, 1, 3, 0.1, 1, 1, 2000, 100, 10, 0.3, 2.5)
PULL = 0.01
WEIGHTS = {"conv2d": 0.5, "tiles": 0.35}  # noisier than the matmuls
HEADER = '"""The public profile. tests/benchmarks/fit_latency.py writes this."""'


def read(path):
    """Samples, and the predictions that they are of."""
    for x in read_timings(path):
        prediction = ix.predict(x.op, x.target, x.flags, tile=x.tile or None)
        if prediction.failure:
            print(f"{path.name}: no estimate for {x.op}")
            continue
        weight = WEIGHTS.get("tiles" if x.tile else x.op.name, 1)
        sample = fitting.Sample.of(prediction, x.median_us, x.tile)
        yield sample._replace(weight=weight, ranking=path.name if x.tile else ""), prediction


def report(name, samples, estimated, how):
    measured = np.array([x.time_us for x in samples])
    if samples[0].ranking:
        best = measured[np.argsort(estimated)[:5]].min() / measured.min()
        score = f"Spearman {spearmanr(estimated, measured)[0]:.2f}, best of the top 5 {best:.2f}x"
    else:
        band = fitting.band_of("", "", samples, estimated)
        score = f"median {band.median:.1%}, p90 {band.p90:.1%}"
    print(f"{name}: {len(samples)} timings, {how}: {score}")


def draw(results, path):
    import plotly.graph_objects as go
    from plotly.subplots import make_subplots

    names = [name.removeprefix("measured_").removesuffix(".csv") for name in results]
    figure = make_subplots(2, 3, subplot_titles=names, vertical_spacing=0.16)
    for place, (samples, estimated) in enumerate(results.values()):
        measured = [x.time_us for x in samples]
        span = [min(*measured, *estimated) / 1.5, max(*measured, *estimated) * 1.5]
        marker = {"color": "#0072B2", "size": 5, "opacity": 0.6}
        cell = (place // 3 + 1, place % 3 + 1)
        figure.add_trace(go.Scatter(x=span, y=span, mode="lines", line_color="#bbb"), *cell)
        figure.add_trace(go.Scatter(x=measured, y=estimated, mode="markers", marker=marker), *cell)
    figure.update_xaxes(type="log", dtick=1, title="Measured, µs")
    figure.update_yaxes(type="log", dtick=1, title="Estimated, µs")
    figure.update_layout(template="simple_white", showlegend=False, margin={"t": 40, "r": 20})
    figure.write_image(path, width=1200, height=760)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--check", nargs="*", type=Path, default=[], help="scored, not fitted")
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--refined", action="store_true", help="also compile, and score that")
    args = parser.parse_args()
    sets = {path.name: list(read(path)) for path in args.files}
    samples = [sample for own in sets.values() for sample, _ in own]
    timing, estimated = (
        fitting.fit(samples, START, PULL),
        fitting.cross_validated(samples, START, PULL),
    )

    bands = [tuple(band) for band in fitting.bands(samples, estimated)]
    path = Path(fitted_timing.__file__)
    path.write_text(f"{HEADER}\n\nTIMING = {timing._asdict()!r}\nBANDS = {bands!r}\n")
    subprocess.run([sys.executable, "-m", "ruff", "format", "-q", path], check=True)

    results = {}
    for name, own in sets.items():
        results[name] = [sample for sample, _ in own], estimated[: len(own)]
        estimated = estimated[len(own) :]
        report(name, *results[name], "cross-validated")
        if args.refined and not own[0][0].ranking:
            report(name, results[name][0], fitting.estimates(results[name][0], timing), "fitted")
            refined = [x._replace(loads=refined_loads(prediction)) for x, prediction in own]
            report(name, refined, fitting.estimates(refined, timing), "refined by a compile")
    for path in args.check:
        own = [sample for sample, _ in read(path)]
        results[path.name] = own, fitting.estimates(own, timing)
        report(path.name, *results[path.name], "not fitted")
    if args.plot:
        draw(results, args.plot)


def refined_loads(prediction):
    return [x.load for x in ix.refine(prediction.op, prediction.target.name, prediction.flags)]


if __name__ == "__main__":
    main()
