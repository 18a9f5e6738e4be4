"""A failed child process in three lines: what happened, where or why, and what to try."""

import re

from iree_explorer.toolchain.process import Finished

_ADVICE = {
    "error": "The reproducer repeats it outside the explorer, with the full message.",
    "crash": "That is a fault in IREE; the reproducer is ready to file upstream.",
    "timeout": "Raise the time limit, or try sizes that are multiples of 64.",
    "out of memory": "Raise the memory cap, or try sizes that are multiples of 64.",
    "cancelled": "Start it again when you want the result.",
}


def diagnose(program: str, finished: Finished) -> str:
    return "\n".join(
        [f"{program} {finished.detail}.", _evidence(finished)[:240], _ADVICE[finished.status]]
    )


def _evidence(finished: Finished) -> str:
    if unlinked := re.search(r"undefined symbol: \S+", finished.log):  # IREE's own error is vaguer
        return f"The linker found an {unlinked[0]}."
    if placed := re.search(r"input\.mlir:(\d+):\d+: error: (.*)", finished.log):
        return f"Line {placed[1]}: {placed[2]}"
    if message := re.search(r"\b(?:error|ERROR|\w+Error): (.*)", finished.log):
        return message[1]
    if frame := re.search(r"^ *#?\d+ .*?(mlir::iree_compiler::[\w:]+)", finished.log, re.MULTILINE):
        return f"It stopped in {frame[1]}."
    if finished.status == "error" and finished.log.strip():
        return finished.log.strip().splitlines()[0]
    return f"It gave no reason in {finished.seconds:.1f} s."
