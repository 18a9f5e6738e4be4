"""Time each feature through each interface on fresh problems, beside the compiler in one run."""

import argparse
import os
import random
import tempfile
from pathlib import Path

import speed_growth
import speed_page
import speed_whatif
from clock import (
    BUILD,
    CONFIGURE,
    TARGET,
    against,
    command,
    heading,
    looped,
    process,
    seconds,
)

import iree_explorer as ix
from iree_explorer.compare.batches import random_problems
from iree_explorer.toolchain.compiler import compiler_path

FAMILIES = {
    "matmul": ["matmul"],
    "attention": ["attention"],
    "conv2d": ["conv2d"],
    "reduction": ["reduce", "softmax", "layernorm", "rmsnorm"],
    "elementwise": ["elementwise", "transpose", "scan"],
}
BATCH = 40
SAMPLED = 12  # of a loop over the compiler; the rest is extrapolated


def sound(ops, count):
    """Those that should compile, and in the usual time."""
    predictions = (ix.predict(op, TARGET) for op in dict.fromkeys(ops))
    usual = (x for x in predictions if not {"failure", "slow-compile"} & {w.id for w in x.warnings})
    return [x.op for x, _ in zip(usual, range(count))]


def sweeps(rng, folder):
    for name, kinds in FAMILIES.items():
        ops = list(dict.fromkeys(random_problems(kinds, 5000, rng.random(), TARGET)))
        ours = seconds(lambda ops=ops: ix.sweep(ops, TARGET)) / len(ops)
        texts = map(ix.to_mlir, sound(ops, BATCH))
        module = "".join(text.replace("@main", f"@f{i}") for i, text in enumerate(texts))
        batched = process(
            compiler_path(), "-", "--mlir-disable-threading", *CONFIGURE, source=module
        )
        against(f"Python: cold sweep, {name}; batched", ours, seconds(batched) / BATCH)


def interfaces(rng, folder):
    op = ix.Matmul(m=512, n=64 * rng.randint(16, 200), k=64 * rng.randint(16, 200), layout="nt")
    one = looped(op.changed(m=m) for m in rng.sample(range(1, 513), SAMPLED))
    against("Python: predict and print", seconds(lambda: str(ix.predict(op, TARGET)), 50), one)
    line = op.line_with({"m": "1..512"})
    ours = seconds(lambda: ix.sweep(line, TARGET).regimes)
    against("Python: M = 1..512, with regimes", ours, 512 * one)
    against("Command: `explain`", seconds(command("explain", op), SAMPLED), one)
    for count, kind in ((512, "html"), (50_000, "csv")):
        sweep = command("sweep", op.line_with({"m": f"1..{count}"}), "-o", folder / f"out.{kind}")
        against(f"Command: `sweep` of {count:,} to {kind.upper()}", seconds(sweep), count * one)


def compiles(rng, folder):
    ops = sound(random_problems([], 500, rng.random(), TARGET), 300)
    (folder / "verify.txt").write_text("\n".join(map(str, ops[:200])))
    ours = seconds(command("verify", folder / "verify.txt"))
    against("Command: `verify` of 200", ours, 200 * looped(ops[:SAMPLED]))
    theirs = 100 * looped(ops[200::4], BUILD)
    for work in ("100 full compiles", "the same from the cache"):
        against(f"Python: {work}", seconds(lambda: ix.compile_all(ops[200:], TARGET)), theirs)


PARTS = {
    "sweeps": sweeps,
    "interfaces": interfaces,
    "compiles": compiles,
    "whatif": speed_whatif.run,
    "page": speed_page.run,
    "growth": speed_growth.run,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(PARTS))
    heading()
    for name in parser.parse_args().parts or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["IREE_EXPLORER_CACHE"] = f"{folder}/cache"
            PARTS[name](random.Random(), Path(folder))


if __name__ == "__main__":
    main()
