"""Each job at its usual size, and at ten times that."""

import json
import subprocess
import time

import psutil
from clock import BIN, TARGET, command, growth, seconds

import iree_explorer as ix


def rows(rng, count):
    return [{x: rng.randint(1, 8192) for x in "mnk"} | {"tag": f"op {i}"} for i in range(count)]


FORMATS = {
    "csv": lambda rows: "m,n,k,tag\n" + "".join("{m},{n},{k},{tag}\n".format(**x) for x in rows),
    "json": json.dumps,
    "txt": lambda rows: "".join("matmul m={m} n={n} k={k}\n".format(**x) for x in rows),
    "log": lambda rows: "".join("hipblaslt-bench -m {m} -n {n} -k {k}\n".format(**x) for x in rows),
}


def peak_bytes(*words):
    child, peak = psutil.Popen([BIN / "iree-explorer", *words], stdout=subprocess.DEVNULL), 0
    while child.poll() is None:
        peak = max(peak, child.memory_info().rss)
        time.sleep(0.02)
    assert child.returncode == 0
    return peak


def model(rng, count):
    ops = (ix.Matmul(m=x["m"], n=x["n"], k=x["k"]) for x in rows(rng, count))
    return "".join(ix.to_mlir(op).replace("@main", f"@f{i}") for i, op in enumerate(ops))


def run(rng, folder):
    def both(work, usual, prepare, action):
        action(prepare(10))  # loads the modules
        given = prepare(usual), prepare(10 * usual)
        growth(
            f"{work}, {usual:,} to {10 * usual:,}", *(seconds(lambda x=x: action(x)) for x in given)
        )

    def study(count):
        return ix.Study(f"matmul m=1 n={rng.randint(99, 9999)} k=4096", axes=f"m=1..{count}")

    def mapped(count):
        axes = ["m=8..80:8", f"n=8..{8 * count // 10}:8"]
        return ix.Study(f"matmul m=1 n=1 k={64 * rng.randint(16, 200)}", axes=axes)

    def imported(count):
        (path := folder / f"{count}.mlir").write_text(model(rng, count))
        (sweep := command("sweep", path))()
        return sweep

    def listed(count):
        return ix.parse_workload(FORMATS["csv"](rows(rng, count)))

    for kind, write in FORMATS.items():
        both(
            f"Read .{kind} rows",
            10_000,
            lambda n, write=write: write(rows(rng, n)),
            ix.parse_workload,
        )
    both("Report on a sweep", 512, study, lambda x: ix.save(x, folder / "out.html"))
    both("Report on a map", 2560, mapped, lambda x: ix.save(x, folder / "out.html"))
    both(
        "Report on a list", 500, listed, lambda x: ix.save(ix.sweep(x, TARGET), folder / "out.html")
    )
    both(
        "Diff",
        1000,
        listed,
        lambda x: ix.diff(x, TARGET, patches=["gemm.medium.tiles=4"]).markdown(),
    )
    both("Import MLIR kernels", 20, lambda n: model(rng, n), lambda x: ix.from_mlir(x, TARGET))
    both("Command: MLIR kernels, from the cache", 20, imported, lambda sweep: sweep())

    times, peaks = [], []
    for count in (10_000, 100_000):
        (folder / "in.csv").write_text(FORMATS["csv"](rows(rng, count)))
        words = "sweep", folder / "in.csv", "-o", folder / "out.csv"
        times.append(seconds(lambda words=words: peaks.append(peak_bytes(*words))))
    memory = f"; {peaks[0] / 1e6:.0f} to {peaks[1] / 1e6:.0f} MB"
    growth("Command: CSV to CSV, 10,000 to 100,000", *times, memory)
