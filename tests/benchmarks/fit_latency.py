"""Fit the timing constants to CSV files of timings, and write them and their errors into the model.

A file has the columns problem, target and time_us, and may have flags, tile and overhead_us, which
is taken off the time. Where several tiles were timed on a problem, the ranking is scored too.
"""

import argparse
import csv
import shlex
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots
from scipy.stats import spearmanr

import iree_explorer as ix
from iree_explorer.model import fitted_timing
from iree_explorer.model.profile import PUBLIC
from iree_explorer.tuning import fitting

# First guesses, from the hardware's manuals and the kernels' assembly. The fit is drawn to them.
START = PUBLIC.timing._replace(
    launch_us=2,
    gfx950_launch_us=2.5,
    workgroup_clocks=1000,
    mfma_share=0.8,
    gather_clocks=8,
    softmax_clocks=8,
    f8_softmax_clocks=60,
    agpr_clocks=8,
    store_clocks=32,
    masked_store_clocks=100,
    lds_read_share=0.9,
    lds_write_clocks=1,
    l1_lines=256,
    line_clocks=2,
    load_clocks=16,
    store_run_clocks=4,
    xcd_gbps=525,
    gfx950_xcd_gbps=800,
    store_wait_clocks=213,
    padding_clocks=64,
    miss_clocks=500,
    copy_wait_clocks=213,
    spill_clocks=200,
    flop_picojoules=0.8,
    gfx950_flop_picojoules=0.5,
    l2_picojoules=25,
    gfx950_l2_picojoules=25,
    dma_energy_share=0.8,
    last_round_relief=0.25,
    overlap=3,
)
PULLS = {name: 0.04 for name in START._fields if name != "scale"}
FEWEST_RANKED = 8
HEADER = '"""The public profile. tests/benchmarks/fit_latency.py writes this."""'


def read(path, weight):
    """Samples, and whether each has IREE's own tile."""
    for row in csv.DictReader(path.read_text().splitlines()):
        flags, tile = shlex.split(row.get("flags") or ""), row.get("tile") or None
        prediction = ix.predict(row["problem"], row["target"], flags, tile=tile)
        if prediction.failure:
            print(f"{path.name}: no estimate for {row['problem']}")
            continue
        sample = fitting.Sample.of(
            prediction, float(row["time_us"]) - float(row.get("overhead_us", 0))
        )
        yield sample._replace(weight=weight, rivalry=f"{path.name} {sample.problem}"), not tile


def weighed(samples):
    """Of a problem's many tiles the fast ones count most. Tiny kernels are too noisy to rank."""
    for sample in samples:
        times = [x.time_us for x in samples if x.rivalry == sample.rivalry]
        if len(times) >= FEWEST_RANKED:
            closeness = np.clip(1.5 * (min(times) / sample.time_us) ** 0.5, 0.45, 1.5)
            sample = sample._replace(weight=sample.weight * closeness)
        yield sample if min(times) > 8 else sample._replace(rivalry="")


def scores(samples, irees, estimated):
    """Errors, ranking, and for each problem IREE's time over that of the pick and of the best."""
    band = fitting.band_of("", "", samples, estimated)
    measured, problems = (
        np.array([x.time_us for x in samples]),
        np.array([x.problem for x in samples]),
    )
    correlations, payoffs = [], []
    for problem in dict.fromkeys(problems):
        own = problems == problem
        if own.sum() >= FEWEST_RANKED:
            correlations.append(spearmanr(estimated[own], measured[own])[0])
            for iree in measured[own & irees][:1]:
                payoffs.append(
                    iree / np.array([measured[own][estimated[own].argmin()], measured[own].min()])
                )
    ranking = f", Spearman {np.median(correlations):.3f}" if correlations else ""
    return f"{band.median:.1%} and {band.p90:.0%}{ranking}", payoffs


def report(title, sets, estimated):
    print(f"{title}: median and 90th percentile error")
    payoffs = []
    for name, (samples, irees) in sets.items():
        text, found = scores(samples, irees, estimated[name])
        payoffs += found
        print(f"  {name}, {len(samples)} timings: {text}")
    if payoffs:
        picked, best = zip(*payoffs)
        print(
            f"  Over {len(picked)} problems the pick is {geometric_mean(picked):.3f} times as"
            f" fast as IREE's, of a possible {geometric_mean(best):.3f}; at worst {min(picked):.2f}"
        )


def draw(sets, estimated, path):
    figure = make_subplots(-(-len(sets) // 5), 5, subplot_titles=list(sets), vertical_spacing=0.13)
    for place, (name, (samples, _)) in enumerate(sets.items()):
        measured, ours = [x.time_us for x in samples], estimated[name]
        span = [min(*measured, *ours) / 1.5, max(*measured, *ours) * 1.5]
        marker = {"color": "#0072B2", "size": 5, "opacity": 0.6}
        cell = (place // 5 + 1, place % 5 + 1)
        figure.add_trace(go.Scatter(x=span, y=span, mode="lines", line_color="#bbb"), *cell)
        figure.add_trace(go.Scatter(x=measured, y=ours, mode="markers", marker=marker), *cell)
    figure.update_xaxes(type="log", dtick=1, title="Measured, µs")
    figure.update_yaxes(type="log", dtick=1)
    figure.update_yaxes(title="Estimated, µs", col=1)
    figure.update_annotations(font_size=13)
    figure.update_layout(template="simple_white", showlegend=False, margin={"t": 40, "r": 20})
    figure.write_image(path, width=1300, height=860)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", help="FILE, or FILE:WEIGHT for a noisier or surer set")
    parser.add_argument(
        "--leave-out", action="store_true", help="also fit without each set in turn"
    )
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()
    sets = {}
    for path, _, weight in (x.partition(":") for x in args.files):
        samples, irees = zip(*read(Path(path), float(weight or 1)))
        sets[Path(path).stem.removeprefix("measured_")] = list(weighed(samples)), np.array(irees)
    samples = [sample for own, _ in sets.values() for sample in own]
    timing = fitting.fit(samples, START, PULLS)
    report(
        "Fitted", sets, {name: fitting.estimates(own, timing) for name, (own, _) in sets.items()}
    )

    unseen = fitting.cross_validated(samples, START, PULLS)
    ends = np.cumsum([len(own) for own, _ in sets.values()])
    by_set = dict(zip(sets, np.split(unseen, ends[:-1])))
    report("Cross-validated by problem", sets, by_set)
    bands = [tuple(band) for band in fitting.bands(samples, unseen)]
    path = Path(fitted_timing.__file__)
    path.write_text(f"{HEADER}\n\nTIMING = {timing._asdict()!r}\nBANDS = {bands!r}\n")
    subprocess.run([sys.executable, "-m", "ruff", "format", "-q", path], check=True)

    if args.leave_out:
        found = {}
        for name, (own, _) in sets.items():
            others = [x for other, (rest, _) in sets.items() if other != name for x in rest]
            found[name] = fitting.estimates(own, fitting.fit(others, START, PULLS))
        report("With the whole set left out", sets, found)
    if args.plot:
        draw(sets, by_set, args.plot)


if __name__ == "__main__":
    main()
