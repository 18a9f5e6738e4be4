"""`iree-explorer history`."""

from collections.abc import Sequence
from pathlib import Path

from iree_explorer.cli.job import Given
from iree_explorer.cli.options import json_option, output_option, problem_command
from iree_explorer.compare import history as upstream


@problem_command
@output_option(upstream.History, "A .md, .json or .html file.")
@json_option
def history(given: Given, outputs: Sequence[Path], as_json: bool) -> None:
    """Which of upstream's changes to the heuristics moved a model or a list of shapes."""
    job = given.job(outputs)
    result = upstream.history(*job)
    for path in outputs:
        result.save(path)
    job.show(result, as_json)
