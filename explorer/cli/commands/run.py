"""`iree-explorer run`."""

import iree_explorer as ix
from iree_explorer.cli.options import json_option, problem_command, show, timeout_option


@problem_command
@timeout_option
@json_option
def run(problem: str, target: str, flags: list[str], timeout: float, as_json: bool) -> None:
    """Check and time a problem on the best device present: HIP, else CUDA, else the CPU."""
    result = ix.run(problem, target, flags, timeout_s=timeout)
    show(result, as_json, result.ok)
