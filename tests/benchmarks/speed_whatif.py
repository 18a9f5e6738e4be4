"""Diffs, tile checks and searches."""

from clock import TARGET, command, seconds, within

import iree_explorer as ix

TARGETS, PATCH = "mi300x,mi355x", "tiny-attention-fallback"


def run(rng, folder):
    # 2 x 4 x 25 x 50 = 10,000, from decoding to prefill.
    lengths = ",".join(map(str, [2, 4, 77, *(128 * x for x in rng.sample(range(1, 65), 22))]))
    line = f"attention batch=1,8 heads=32 kv_heads=8 q_len=1,2,64,1024 kv_len={lengths}"
    line += " head_dim=8..400:8"
    ours = seconds(lambda: ix.diff(line, TARGETS, patches=[PATCH]).markdown())
    within("Python: `diff` of 10,000 on two targets", ours)
    ours = seconds(command("diff", line, "--target", TARGETS, "--patch", PATCH))
    within("Command: that `diff`", ours)
    shapes = f"matmul m=64..32000:64 n={64 * rng.randint(16, 200)} k={64 * rng.randint(16, 200)}"
    within("Command: `history` of 500", seconds(command("history", shapes, "--target", "mi355x")))

    cube = "matmul m=4096 n=4096 k=4096"
    within("Python: check a tile", seconds(lambda: repr(ix.check_tile(cube, TARGET)), 20))
    within("Python: lanes and banks", seconds(lambda: repr(ix.layout(cube, TARGET)), 20))
    for target in TARGETS.split(","):
        ours = seconds(lambda target=target: ix.tune(cube, target, top=0))
        count = len(ix.tune(cube, target, top=0).searches[0].candidates)
        within(f"Python: rank the {count:,} legal tiles of 4096³ on {target}", ours)
    within("Command: `tune`, with its compiles", seconds(command("tune", cube)))
