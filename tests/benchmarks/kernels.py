"""Compile random problems, and keep their kernels' resources for the register fit and the tests.

With --again, those that are kept are compiled anew, as a new release of IREE needs.
"""

import argparse
import json
import sys
from pathlib import Path

from cases import draw, in_parallel

import iree_explorer as ix

sys.path.append(str(Path(__file__).parents[1] / "helpers"))
from kernel_corpus import KEPT, Real, read


def compile_one(problem, target, tile):
    """None for a compile that fails or is slow."""
    if tile:
        [proof] = ix.tuning_spec({problem: tile}, target).prove(timeout_s=30)
        found = proof.compilation
    else:
        found = ix.compile(problem, target, timeout_s=30)
    if not found.ok:
        return None
    return [Real(*(getattr(kernel, name) for name in Real._fields)) for kernel in found.kernels]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--add", type=int, default=0, help="problems of each op")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--again", action="store_true")
    args = parser.parse_args()
    kept = read()
    drawn = [(str(op), target, "") for op, target in draw(args.add, args.seed)]
    cases = [case for case in drawn if not ix.predict(*case[:2]).failure]
    cases += list(kept) * args.again
    kept |= zip(cases, in_parallel(compile_one, cases))
    rows = ([*case, kernels] for case, kernels in sorted(kept.items()) if kernels)
    KEPT.write_text("".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows))


if __name__ == "__main__":
    main()
