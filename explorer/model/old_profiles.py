"""Profiles of format version 1, whose constants were those of an earlier latency model.

Such a file has no timings to refit. What it says is how its GPU differed from the public constants
of its day, so each of today's constants is moved by the same factor as its forerunner was.
"""

from math import log
from typing import Any

from iree_explorer.model.latency import Timing
from iree_explorer.targets.hardware import GPUS

# Each old constant's public value, and today's constants that grow with it.
_HEIRS = {
    "transposing_cost": (1.19, ["gather_clocks"]),
    "line_clocks": (4.76, ["line_clocks", "l2_picojoules", "gfx950_l2_picojoules"]),
    "store_clocks": (0.178, ["store_run_clocks"]),
    "masked_store_cost": (4.42, ["masked_store_clocks"]),
    "refetch_share": (0.679, ["xcd_gbps", "gfx950_xcd_gbps"]),
    "round_clocks": (3160, ["workgroup_clocks", "miss_clocks"]),
    "spill_clocks": (163, ["spill_clocks"]),
    "park_clocks": (26.1, ["agpr_clocks"]),
    "last_round_relief": (0.388, ["last_round_relief"]),
}
_MATRIX_SHARES = {"gfx942": 0.563, "gfx950": 0.407}
_LAUNCH_US, _OVERLAP = 1.7, 4.07


def from_version_1(
    data: dict[str, Any], public: Timing, least: Timing, most: Timing
) -> dict[str, Any]:
    """The same profile in today's format."""
    old, timing = data["timing"], public._asdict()
    for name, (was, heirs) in _HEIRS.items():
        for heir in heirs:
            timing[heir] *= old[name] / was
    for heir in ("launch_us", "gfx950_launch_us"):  # a launch adds to the rest
        timing[heir] += old["launch_us"] - _LAUNCH_US
    slower = {arch: was / old[f"{arch}_matrix_share"] for arch, was in _MATRIX_SHARES.items()}
    timing["flop_picojoules"] *= slower["gfx942"]
    timing["mfma_share"] /= slower["gfx942"]
    # gfx950's low share stood for most of what slows its main loops, which has many terms now.
    timing["scale"] = slower["gfx950"] ** 0.5
    timing["gfx950_launch_us"] /= timing["scale"]
    timing["overlap"] **= log(old["overlap"], _OVERLAP)

    # The file names its GPUs only in its bands. Without any, the architecture shows in what moved.
    fitted = [gpu.name for gpu in GPUS.values() if slower[gpu.arch] != 1]
    gpus = list(dict.fromkeys(band["gpu"] for band in data["bands"])) or fitted
    within = {
        name: min(max(x, low), high) for (name, x), low, high in zip(timing.items(), least, most)
    }
    return data | {"timing": within, "gpus": gpus, "timings": []}
