"""`iree-explorer refine`."""

import iree_explorer as ix
from iree_explorer.cli.options import (
    json_option,
    problem_command,
    profile_option,
    show,
    timeout_option,
)


@problem_command
@profile_option
@timeout_option
@json_option
def refine(
    problem: str, target: str, flags: list[str], profile: str | None, timeout: float, as_json: bool
) -> None:
    """Compile, estimate again from the real kernel, and show its main loop."""
    result = ix.refine(problem, target, flags, profile, timeout_s=timeout)
    show(result, as_json, result.ok)
