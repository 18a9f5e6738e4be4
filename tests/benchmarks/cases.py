"""Random cases and parallel compiles, for the scripts in this folder."""

import os
from concurrent.futures import ThreadPoolExecutor
from random import Random

from tqdm import tqdm

import iree_explorer as ix
from iree_explorer.inputs.sampling import FAMILIES, random_op


def draw(count, seed, families=tuple(FAMILIES)):
    """`count` pairs of op and target from each family."""
    cases = []
    for family in families:
        rng = Random(f"{family} {seed}")
        for target in rng.choices(list(ix.TARGETS.values()), k=count):
            cases.append((random_op(rng, family, target.arch.f8_types), target.name))
    return cases


def in_parallel(function, cases):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = pool.map(lambda case: function(*case), cases)
        return list(tqdm(results, total=len(cases), disable=None, leave=False))
