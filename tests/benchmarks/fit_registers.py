"""Fit the register overheads to the kernels that kernels.py compiled, and write them back.

A fifth of the problems are held out of the fit. The errors that this prints are theirs.
"""

import argparse
import copy
import re
import sys
from collections import defaultdict
from dataclasses import asdict
from math import log, log1p
from pathlib import Path
from statistics import mean, median

import iree_explorer as ix
from iree_explorer.model import fitted_registers
from iree_explorer.model.occupancy import occupancy
from iree_explorer.model.registers import allocated_registers

sys.path.append(str(Path(__file__).parents[1] / "helpers"))
import kernel_corpus

STEPS = (0.3, 0.15, 0.07, 0.03)  # as shares of a value


def estimated(kernel, overheads):
    """The registers that it wants, those that it gets, and its waves per SIMD."""
    work, gpu, lds = kernel.work, kernel.estimate.load.gpu, kernel.lds_bytes
    wanted, vgprs = allocated_registers(work, gpu, lds, overheads=overheads)
    return wanted, vgprs, occupancy(gpu, work.waves, vgprs, lds, 1).waves_per_simd


def loss(pairs, overheads):
    """A wrong occupancy counts about as much as being out by a factor of e."""
    total = 0
    for kernel, real in pairs:
        _, vgprs, waves = estimated(kernel, overheads)
        error = abs(log(vgprs / max(real.vgprs, 1)))
        total += (waves != real.waves_per_simd) + 0.4 * log1p(10 * error)
    return total


def fit(pairs, overheads):
    """Move one overhead at a time, in ever smaller steps, for as long as the loss falls."""
    affected = {}
    for name, value in asdict(overheads).items():
        other = copy.replace(overheads, **{name: 2 * value + 1})
        affected[name] = [x for x in pairs if estimated(x[0], other) != estimated(x[0], overheads)]
    for step in STEPS:
        for name, own in affected.items():
            best = loss(own, overheads)
            for factor in (1 + step, 1 - step):
                while True:
                    value = round(getattr(overheads, name) * factor, 2)
                    moved = copy.replace(overheads, **{name: value})
                    if (found := loss(own, moved)) >= best:
                        break
                    best, overheads = found, moved
    return overheads


def write(overheads):
    path = Path(fitted_registers.__file__)
    text = path.read_text()
    for name, value in asdict(overheads).items():
        text = re.sub(rf"(?<= {name}: float = )[\d.]+", str(value), text)
    path.write_text(text)


def report(by_op, overheads):
    print("| Op | Kernels | LDS exact | Waves per SIMD exact | Registers, median error |")
    spills = []
    for name, pairs in sorted(by_op.items()):
        lds, waves, errors = [], [], []
        for kernel, real in pairs:
            wanted, vgprs, waves_per_simd = estimated(kernel, overheads)
            lds.append(kernel.lds_bytes == real.lds_bytes)
            waves.append(waves_per_simd == real.waves_per_simd)
            errors.append(abs(vgprs / max(real.vgprs, 1) - 1))
            spills.append((wanted > vgprs, real.spills > 0))
        print(
            f"| {name} | {len(lds)} | {mean(lds):.1%} | {mean(waves):.0%} | {median(errors):.0%} |"
        )
    warned, spilled = map(sum, zip(*spills))
    print(f"{spilled} spill; {warned} are warned of, {sum(map(all, spills))} rightly")


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    fitted, held_out = [], defaultdict(list)
    for (problem, target, tile), reals in kernel_corpus.read().items():
        prediction = ix.predict(problem, target, tile=tile or None)
        name = "Given tiles" if tile else prediction.op.name
        own = held_out[name] if kernel_corpus.is_held_out(problem) else fitted
        own += zip(prediction.dispatches, reals)
    overheads = fit(fitted, fitted_registers.OVERHEADS)
    write(overheads)
    report(held_out, overheads)


if __name__ == "__main__":
    main()
