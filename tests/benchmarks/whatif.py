"""CPU time of a diff, a tile check and a search, each beside one call of the compiler."""

import os
import resource
import subprocess
import sys
import tempfile
import time

import iree_explorer as ix

# 4 x 2 x 25 x 50 = 10,000, from decoding to prefill.
ATTENTION = (
    "attention batch=1,8 heads=32 kv_heads=8 q_len=1,2,64,1024"
    " kv_len=2,4,8,16,32,77,128..2432:128 head_dim=8..400:8"
)
TARGETS, PATCH = "mi300x,mi355x", "tiny-attention-fallback"
PROBLEMS = (
    "matmul m=512 n=8192 k=28672 layout=nt",
    "conv2d n=16 h=56 w=56 c=128 f=256 kh=3 kw=3 pad=1",
    "attention batch=4 heads=32 kv_heads=8 q_len=4096 kv_len=4096 head_dim=128",
)


def timed(function, repeats=1):
    """CPU seconds a call, children included, and the last result."""

    def now():
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    start = now()
    for _ in range(repeats):
        result = function()
    return (now() - start) / repeats, result


def diff_and_report():
    found = ix.diff(ATTENTION, TARGETS, patches=[PATCH])
    found.markdown()
    return found


def main():
    ix.compile("matmul m=64 n=64 k=64", "mi300x")  # loads the modules
    compile_s, _ = timed(lambda: ix.compile(PROBLEMS[2], "mi300x", config_only=True))
    print(f"one config from the compiler: {compile_s * 1e3:.0f} ms")

    seconds, found = timed(diff_and_report)
    ratio = 2 * len(found.pairs) * compile_s / seconds
    count = len(found.pairs) // 2
    print(f"diff of {count:,} problems on 2 targets: {seconds:.1f} s, {ratio:,.0f}x cheaper")
    decode = [x for x in found.pairs if x.before.op.q_len == 1 and x.before.op.kv_len >= 128]
    heads = sorted({x.before.op.head_dim for x in decode if x.kind == "to scalar"})
    print(
        f"  {len(found.changes):,} change; long decodes go to scalar code at heads {heads[:8]}..."
    )
    words = ["diff", ATTENTION, "--target", TARGETS, "--patch", PATCH]
    command = [sys.executable, "-m", "iree_explorer", *words]
    seconds, _ = timed(lambda: subprocess.run(command, check=True, capture_output=True))
    print(f"  as a command: {seconds:.1f} s")

    for problem in PROBLEMS:
        check_s, _ = timed(lambda x=problem: repr(ix.check_tile(x, "mi355x")), 50)
        rank_s, tuning = timed(lambda x=problem: ix.tune(x, "mi355x", top=0))
        tune_s, _ = timed(lambda x=problem: ix.tune(x, "mi355x"))
        tiles = len(tuning.searches[0].candidates) - 1
        print(
            f"{problem.split()[0]}: check a tile {check_s * 1e3:.1f} ms; rank {tiles:,} tiles"
            f" {rank_s:.2f} s; tune with 5 compiles and the proof {tune_s:.1f} s"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["IREE_EXPLORER_CACHE"] = cache
        main()
