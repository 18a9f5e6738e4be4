"""Record what the compilers that the shipped patches stand for decide, in tests/recorded/.

It installs each old release from PyPI into a temporary folder, and so needs `make setup`'s uv.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

from cases import in_parallel

import iree_explorer as ix
from iree_explorer.toolchain import compiler
from iree_explorer.toolchain.process import Limits

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "tests" / "helpers"))
from patch_cases import RECORDED, channel_norm_mlir  # noqa: E402

COUNT = 40
O3 = "--iree-opt-level=O3"
NO_LANES = "--iree-codegen-llvmgpu-use-vector-distribution=false"


def install(requirement, folder):
    target = Path(folder, requirement)
    command = [ROOT / ".tools/bin/uv", "pip", "install", "--quiet", "--python", sys.executable]
    subprocess.run([*command, "--no-deps", "--target", target, requirement], check=True)
    return str(target / "iree/compiler/_mlir_libs/iree-compile")


def configs(program, source, target_flag, *flags):
    flags = ("--iree-hal-target-device=hip", f"--iree-{target_flag}-target=mi300x", *flags)
    output = compiler.invoke(source, flags, "configs", Limits(), program=program)
    assert output.status == "ok", output.diagnosis
    return [[kernel.translation_info, *kernel.lowering_configs] for kernel in output.kernels]


def attention(rng):
    heads = f"heads={rng.choice([4, 12, 32])} kv_heads={rng.choice([1, 4])}"
    lengths = f"q_len={rng.choice([1, 1, 2, 77])} kv_len={rng.choice([2, 4, 5, 77, 4096])}"
    sizes = f"head_dim={rng.choice([2, 20, 40, 64, 72, 128])} v_dim={rng.choice([4, 40, 64, 72])}"
    rest = f"dtype={rng.choice(['f16', 'bf16', 'f32'])} mask={rng.choice(['none', 'causal'])}"
    return f"attention batch={rng.choice([1, 2])} {heads} {lengths} {sizes} {rest}"


def norm(rng):
    """Rows, pixels, channels and type of a layernorm, or a problem line."""
    rows, channels = rng.choice([2, 5, 32, 600]), rng.choice([2, 3, 3, 4, 5, 6, 8, 12])
    pixels, dtype = 64 * rng.choice([1, 2, 3, 8, 16, 256]), rng.choice(["f16", "f32"])
    if rng.random() < 0.5:
        return [rows, pixels, channels, dtype]
    op = rng.choice(["layernorm", "rmsnorm", "reduce"])
    return f"{op} shape={pixels}x{rows}x{channels} axes=0,2 dtype={dtype}"


def elementwise(rng):
    inner = rng.choice([2, 3, 3, 5, 17, 63, 64, 100, 128, 255, 256, 384, 1000])
    shape = [rng.choice([2, 64, 4096]), *rng.choices([2, 3, 64], k=rng.randint(0, 2)), inner]
    broadcast = rng.choice(["", *(f" broadcast={axis}" for axis in range(len(shape)))])
    return f"elementwise shape={'x'.join(map(str, shape))} dtype=f32{broadcast}"


def cuda_choice(program, problem):
    """In 2023 the config shows only in passing, just after the pass that first uses it."""
    command = [program, "-", "--iree-hal-target-backends=cuda", "--mlir-print-local-scope"]
    command += ["--mlir-print-ir-after=iree-codegen-tile-and-distribute-to-workgroups"]
    done = subprocess.run(command, input=ix.to_mlir(problem).encode(), capture_output=True)
    text = done.stderr.decode()
    threads = re.search(r"workgroup_size = (\[.*?\])", text)[1].replace(" : index", "")
    return {
        "pipeline": re.search(r"translation_info<LLVMGPU(\w+)", text)[1],
        "shape": list(map(int, re.search(r"_generic_([\dx]+)", text)[1].split("x"))),
        "threads": json.loads(threads),
        "tile": json.loads(re.search(r"tile_sizes = \[(\[.*?\])", text)[1]),
    }


def records(folder):
    rng = Random(0)

    def family(release, cases, ask):
        answers = in_parallel(ask, [(case,) for case in cases])
        return [{"compiler": release, "case": x, "answer": y} for x, y in zip(cases, answers)]

    cases = [attention(rng) for _ in range(COUNT)]
    yield from family("3.14.0", cases, lambda x: configs("", ix.to_mlir(x), "rocm", NO_LANES))

    cases = [[2, 16384, 3, "f32"], *(norm(rng) for _ in range(COUNT))]
    for release, flag in (("3.10.0", "hip"), ("3.11.0", "rocm")):
        program = install(f"iree-base-compiler=={release}", folder)

        def ask(case, program=program, flag=flag):
            source = ix.to_mlir(case) if isinstance(case, str) else channel_norm_mlir(*case)
            return configs(program, source, flag, O3)

        yield from family(release, cases, ask)

    first = "elementwise shape=4096x64x3 dtype=f32 broadcast=1"
    cases = [first, *(elementwise(rng) for _ in range(COUNT))]
    for release in ("20230209.425", "20230228.444"):
        program = install(f"iree-compiler=={release}", folder)
        yield from family(release, cases, lambda x, program=program: cuda_choice(program, x))


def main():
    with tempfile.TemporaryDirectory() as folder:
        lines = [json.dumps(record) for record in records(folder)]
    RECORDED.write_text("\n".join(lines) + "\n")
    print(f"{len(lines)} decisions recorded")


if __name__ == "__main__":
    main()
