"""Hooks on single steps of the heuristics."""

from math import gcd, prod
from pathlib import Path
from random import Random

import pytest

import iree_explorer as ix
from iree_explorer.heuristics.patch_file import load_patch, new_patch_file
from iree_explorer.heuristics.steps import HOOKS
from iree_explorer.inputs.sampling import FAMILIES, random_op

GEMM = "matmul m=512 n=4096 k=8192"
BOO = ix.PRESETS["BOO"]
# Between them, these reach every step.
PROBLEMS = [
    "matmul m=2384 n=144 k=100",
    "matmul m=4096 n=4096 k=4096 layout=nt",
    "conv2d n=32 h=50 w=50 c=512 f=512 kh=3 kw=3 groups=32 direction=backward_weight",
    "attention batch=1 heads=8 q_len=1024 kv_len=1024 head_dim=64",
    "softmax shape=64x4096",
]


def hooked(name, hook):
    def mine(policy):
        return policy.wrapping(name, hook)

    return mine


def choice(prediction):
    return [(x.config, list(map(str, x.trace))) for x in prediction.dispatches], prediction.trace


def test_hooks_that_pass_everything_on_change_nothing():
    """So each step's own results pass the check that a hook's must."""
    reached = set()

    def passing(name):
        return hooked(name, lambda iree, *values: reached.add(name) or iree(*values))

    rng, f8 = Random(1), ix.TARGETS["mi355x"].arch.f8_types
    ops = [random_op(rng, family, f8) for family in FAMILIES for _ in range(50)]
    plain, patched = (
        ix.Setup.of("mi355x", BOO, patches=x) for x in ([], list(map(passing, HOOKS)))
    )
    for op in [*PROBLEMS, *ops]:
        assert choice(ix.predict(op, patched)) == choice(ix.predict(op, plain))
    assert reached == set(HOOKS)


@pytest.mark.parametrize("name", HOOKS)
@pytest.mark.parametrize("wrong", [None, -1, "huge", (0, 0), {"k": 3}, 2.5])
def test_a_wrong_result_is_refused_by_name(name, wrong):
    if (name, wrong) == ("split-sizes", None):
        wrong = 7
    with pytest.raises(ix.InputError, match=f"The hook on {name} in the patch mine must return"):
        for problem in PROBLEMS:
            ix.predict(problem, "mi355x", BOO, patches=hooked(name, lambda *_: wrong))


@pytest.mark.parametrize(
    ("name", "hook", "message"),
    [
        ("seed", lambda *_: None, "Did you mean seeds"),
        ("seeds", lambda gemm, size: None, r"a function of \(iree, gemm, size\)"),
        ("seeds", 8, "must be a function"),
    ],
)
def test_a_wrong_hook_is_refused_at_once(name, hook, message):
    with pytest.raises(ix.InputError, match=message):
        ix.predict("softmax shape=8x8", "mi300x", patches=hooked(name, hook))


def test_any_valid_results_give_a_prediction():
    rng, f8 = Random(2), ix.TARGETS["mi355x"].arch.f8_types

    def count(most):
        return rng.randint(1, most)

    def divisor(size):
        return gcd(size, count(size))

    def some(iree, gemm, intrinsics):
        return rng.sample(intrinsics, rng.randint(0, len(intrinsics)))

    def seeds(iree, *values):
        return iree(*values)._replace(waves=count(16), tiles=count(40), k_bits=64 * count(40))

    def schedule(iree, *values):
        usual = iree(*values)
        return usual._replace(m_tiles=tuple(count(5) for _ in usual.m_tiles))

    hooks = dict.fromkeys(HOOKS, lambda *_: rng.random() < 0.5) | {
        "most-splits": lambda *_: count(300),
        "split-sizes": lambda iree, r: {loop: divisor(x) for loop, x in r.loops.items()},
        "rounded-sizes": lambda iree, gemm: [tuple(x + count(9) for x in y) for y in gemm[:2]],
        "size-class": lambda *_: rng.choice(["small", "medium", "large", "very large"]),
        "offered-intrinsics": some,
        "padded-intrinsics": some,
        "best-intrinsic": lambda iree, gemm, size, candidates: rng.choice(candidates),
        "seeds": seeds,
        "adjusted-seeds": seeds,
        "first-schedule": schedule,
        "attention-schedule": schedule,
        "reduction-threads": lambda *_: 64 * count(16),
        "uneven-share": lambda iree, gemm, _, budget: count(budget),
        "batch-tile": lambda iree, gemm, x: x.batch * divisor(prod(gemm.batch[-1:]) // x.batch),
        "lds-bytes": lambda *_: count(200_000),
        "swizzles": lambda *_: [rng.choice([None, (64, 8), (32, 4)]) for _ in "ab"],
    }
    for _ in range(400):
        op = random_op(
            rng, rng.choice(["matmul", "conv2d", "scaled_matmul", "attention", "rmsnorm"]), f8
        )
        patches = [hooked(name, hooks[name]) for name in rng.sample(list(hooks), 3)]
        prediction = ix.predict(op, "mi355x", BOO, patches=patches)
        assert prediction.failure or prediction.latency_us >= 0
        assert all(str(step) for kernel in prediction.dispatches for step in kernel.trace)


def test_a_later_hook_wraps_an_earlier_one_and_the_trace_has_both():
    doubled = hooked("seeds", lambda iree, *x: iree(*x)._replace(waves=2 * iree(*x).waves))
    kernel = ix.predict(GEMM, "gfx942", patches=[doubled, doubled]).main
    assert kernel.config.threads == 1024
    assert [str(step) for step in kernel.trace if step.rule.id == "patch.seeds"] == [
        "The patch mine changes the seeds from waves=4 to waves=8.",
        "The patch mine changes the seeds from waves=8 to waves=16.",
    ]


def test_a_hook_can_avoid_a_crash():
    sparse = "matmul m=8 n=4096 k=4096 layout=nt"
    assert ix.predict(sparse, "mi355x").failure.kind == "crash"
    kernel = ix.predict(sparse, "mi355x", patches="undo-23932").main
    assert any("from a crash to (none, none)" in str(step) for step in kernel.trace)


def test_a_sweep_sees_a_variable_that_was_changed_since_the_last():
    wanted = {}
    patch = hooked("seeds", lambda iree, *values: iree(*values)._replace(**wanted))
    for waves in (2, 8):
        wanted["waves"] = waves
        [row] = ix.sweep(GEMM, "gfx942", patches=patch)
        assert row.latency_us == ix.predict(GEMM, "gfx942", patches=patch).latency_us


def test_the_manual_has_every_step_and_patch():
    manual = (Path(__file__).parents[2] / "docs" / "patches.md").read_text()
    rows = {line.split("`")[1]: line for line in manual.splitlines() if line.startswith("| `")}
    assert rows.keys() >= {*HOOKS, *ix.PATCHES}
    for name, point in HOOKS.items():
        assert all(f"`{value}`" in rows[name] for value in point.parameters), name


def test_the_template_works_as_it_stands_and_overwrites_nothing(tmp_path):
    new_patch_file(path := tmp_path / "mine.py")
    assert ix.predict(GEMM, "mi300x", patches=load_patch(path)).main.config.threads == 512
    assert all(f"{name}(iree, " in path.read_text() for name in HOOKS)
    path.write_text("kept")
    for wrong, message in ((path, "File exists"), (tmp_path / "mine.txt", "must end in .py")):
        with pytest.raises(ix.InputError, match=message):
            new_patch_file(wrong)
    assert path.read_text() == "kept"
