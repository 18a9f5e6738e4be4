"""What kind of MLIR a text is, as far as that shows without parsing it."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

SELECT = "iree-llvmgpu-select-lowering-strategy"
SEPARATOR = "// -----"

_ONLY_IN_KERNELS = re.compile(
    rf"{SELECT}|hal\.interface\.binding|iree_codegen\.(load_from|store_to)_buffer"
    r"|iree_tensor_ext\.dispatch\.tensor"
)
_HOLDS_KERNELS = re.compile(r"\b(hal|flow|stream)\.executable (?!=)|flow\.dispatch\.workgroups")
_LAUNCH = re.compile(r"stream\.cmd\.dispatch \S*@([\w$.]+)")


def is_kernel_level(source: str) -> bool:
    """Whether its functions are kernels already, as in IREE's config tests, and not programs."""
    hinted = any(word in source for word in (SELECT, "hal.interface", "_buffer ", ".dispatch."))
    return hinted and bool(_ONLY_IN_KERNELS.search(source)) and not _HOLDS_KERNELS.search(source)


def chunks(source: str) -> list[str]:
    """The parts of a test file, with a number added to any function's name that comes again."""
    seen: Counter[str] = Counter()

    def distinct(found: re.Match[str]) -> str:
        seen[found[2]] += 1
        return found[0] + f"_{seen[found[2]]}" * (seen[found[2]] > 1)

    source = re.sub(r"(?m)^([ \t]*func\.func (?:public )?@)([\w$.]+)", distinct, source)
    return source.removesuffix(f"\n// {SELECT}\n").split(SEPARATOR)


def joined(parts: Iterable[str]) -> str:
    """Marked as kernel-level, at the end so that line numbers stay."""
    return f"{SEPARATOR.join(parts)}\n// {SELECT}\n"


class Stages(NamedTuple):
    configured: str  # the whole program, with its configs
    modules: list[str]  # each kernel, just before its config was chosen
    executables: list[str]  # each kernel before that, in a form that compiles alone


def stages(printed: bytes) -> Stages:
    """From the files of a compile that stopped at the configs, with NULs between them."""
    configured, *others = printed.decode(errors="replace").split("\0")
    found = Stages(configured, [], [])
    for text in others:
        (found.executables if text.startswith("hal.executable ") else found.modules).append(text)
    return found


def functions(ir: str) -> dict[str, str]:
    """Each kernel's text by name. What is in a util.func is host code, or a ukernel's."""
    pieces = re.split(r"func\.func (?:\w+ )?@([\w$.]+)", ir)
    return {name: text.split("util.func ")[0] for name, text in zip(pieces[1::2], pieces[2::2])}


def launches(ir: str) -> list[str]:
    return _LAUNCH.findall(ir)


def as_one_module(sources: Iterable[str]) -> str:
    """Several problems' MLIR, with their functions named p0, p1 and so on."""
    return "".join(text.replace("@main(", f"@p{i}(", 1) for i, text in enumerate(sources))


def launches_by_problem(ir: str) -> dict[int, list[str]]:
    """For a module from `as_one_module`, once compiled: the kernels that each problem launches."""
    pieces = re.split(r"util\.func public @p(\d+)\(", ir)
    return {int(i): launches(text) for i, text in zip(pieces[1::2], pieces[2::2])}
