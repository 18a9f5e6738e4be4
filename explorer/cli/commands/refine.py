"""`iree-explorer refine`."""

import iree_explorer as ix
from iree_explorer.cli.job import Given
from iree_explorer.cli.options import json_option, problem_command, timeout_option


@problem_command
@timeout_option
@json_option
def refine(given: Given, timeout: float, as_json: bool) -> None:
    """Compile, estimate again from the real kernel, and show its main loop."""
    job = given.job()
    result = ix.refine(*job, timeout_s=timeout)
    job.show(result, as_json, result.ok)
