"""Record what older releases decide where an undo patch matters, in tests/recorded/.

It installs each release from PyPI into a temporary folder, and so needs `make setup`'s uv.
"""

import argparse
import json
import re
import subprocess
import tempfile
from itertools import islice
from math import prod
from random import Random

from record_patches import install
from undo_cases import CHECKS, LACKS, RECORDED, ported, tile_of

import iree_explorer as ix
from iree_explorer.ir.errors import CompilerFault
from iree_explorer.toolchain.dumps import configured_kernels


def size(rng, least, most):
    """Between two powers of two, and a multiple of 1, 16 or 128."""
    unit = rng.choice([1, 16, 128])
    return unit * max(1, int(2 ** rng.uniform(least, most)) // unit)


def matmul(rng, m=(5, 14), n=(5, 14), k=(6, 13)):
    sizes = f"m={size(rng, *m)} n={size(rng, *n)} k={size(rng, *k)}"
    layout = rng.choice(["nn", "nt", "tn"])
    return f"matmul {sizes} dtype={rng.choice(['f16', 'bf16'])} layout={layout}"


def convolution(rng, directions, channels=(4, 11), image=(3, 8), groups=1, more=""):
    c, f = (groups * (size(rng, *channels) if groups == 1 else rng.randint(2, 24)) for _ in "cf")
    h, w = (3 + int(2 ** rng.uniform(*image)) for _ in "hw")
    sizes = f"n={rng.choice([2, 12, 32])} h={h} w={w} c={c} f={f} kh=3 kw=3 groups={groups}"
    return f"conv2d {sizes} dtype=f16 direction={rng.choice(directions)}{more}"


ANY = ["forward", "backward_data", "backward_weight"]
FAMILIES = {
    "matmul": matmul,
    "large matmul": lambda rng: matmul(rng, (11, 16), (11, 16), (10, 15)),
    "long matmul": lambda rng: matmul(rng, (7, 11), (7, 11), (15, 19)),
    "skinny": lambda rng: matmul(rng, m=(1, 3.1)),
    "scaled": lambda rng: (
        f"scaled_matmul m={size(rng, 5, 14)} n={size(rng, 5, 14)} k={256 * rng.randint(1, 64)}"
    ),
    "convolution": lambda rng: convolution(rng, ANY),
    "weight gradient": lambda rng: convolution(rng, ["backward_weight"]),
    "dilated": lambda rng: convolution(rng, ["forward"], (5, 9), more=" dilation=2"),
    # Older releases merge the reduction loops of a data gradient in another way.
    "grouped": lambda rng: convolution(rng, ANY[::2], groups=rng.choice([4, 6, 32])),
    "long": lambda rng: FAMILIES[rng.choice(["long matmul", "weight gradient"])](rng),
}


def problems(name, rng):
    """Those that this patch moves, once the port has undone all else that the release lacks."""
    check = CHECKS[name]
    lacking = check.patches()
    rest = [x for x in lacking if x != name]
    while True:
        problem = FAMILIES[check.family](rng)
        try:
            if ported(problem, check, lacking) != ported(problem, check, rest):
                yield problem
        except CompilerFault:
            continue


def answer(program, problem, check):
    source = ix.to_mlir(problem)
    if check.compared == "tile" and "split" in str(check.flags):
        # No rule of 3.8 splits a matmul, but it splits one that is marked.
        piece = ported(problem, check._replace(compared="piece"), check.patches())
        mark = f"{{iree_linalg_ext.split_reduction = [{piece} : index]}} ins("
        source = source.replace("ins(", mark).replace("linalg.fill " + mark, "linalg.fill ins(")
    target = f"--iree-{'rocm' if check.release == '3.11.0' else 'hip'}-target={check.target}"
    command = [program, "-", "--iree-hal-target-device=hip", target, *check.flags]
    if check.compared == "piece":
        command += ["--compile-to=dispatch-creation", "--mlir-disable-threading"]
        command += ["--mlir-print-ir-after=iree-dispatch-creation-set-split-reduction-sizes"]
    else:
        command += ["--compile-to=executable-configurations", "--mlir-print-local-scope"]
    done = subprocess.run(command, input=source, capture_output=True, text=True, check=True)
    if check.compared == "piece":
        marked = re.search(r"split_reduction = \[(.*?)\]", done.stderr)
        return marked and prod(map(int, re.findall(r"\d+", marked[1])))
    tile = tile_of(
        [x.translation_info, *x.lowering_configs] for x in configured_kernels(done.stdout)
    )
    return tile if check.compared == "tile" else tile is not None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=8, help="problems for each patch")
    count = parser.parse_args().count
    with tempfile.TemporaryDirectory() as folder:
        programs = {x: install(f"iree-base-compiler=={x}", folder) for x in LACKS}
        lines = [
            json.dumps([name, problem, answer(programs[check.release], problem, check)])
            for name, check in CHECKS.items()
            for problem in islice(problems(name, Random(name)), count)
        ]
    RECORDED.write_text("\n".join(lines) + "\n")
    print(f"{len(lines)} decisions recorded")


if __name__ == "__main__":
    main()
