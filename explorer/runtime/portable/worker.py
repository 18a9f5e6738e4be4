"""The child process that touches the runtime, so that a driver's crash can't reach the caller.

`finding` and `running` write a request into a folder and give the child's command line. `answer`
reads what the child left there.
"""

import json
import sys
from pathlib import Path
from typing import Any

from .devices import Device, find
from .errors import CannotRun, cause_of
from .job import Job, Problem


def finding(folder: Path, uri: str | None) -> list[str]:
    """The answer is a device's fields."""
    return _command(folder, {"uri": uri})


def running(folder: Path, op: Problem, device: Device, job: Job) -> list[str]:
    """The answer is the fields of the measurement's record that the run decides."""
    (folder / "binary").write_bytes(job.binary)
    (folder / "batch").write_bytes(job.batch)
    return _command(folder, {"op": op.data, "device": device, "repeats": job.repeats})


def _command(folder: Path, request: dict[str, Any]) -> list[str]:
    (folder / "request.json").write_text(json.dumps(request))
    return [sys.executable, "-P", "-m", __name__, str(folder)]


def answer(folder: Path) -> dict[str, Any]:
    found: dict[str, Any] = json.loads((folder / "answer.json").read_text())
    if "cannot" in found:
        raise CannotRun(found["cannot"])
    return found


def _answer_to(folder: Path) -> dict[str, Any]:
    # Imported here, so that the parent, which imports this module too, never loads a driver.
    import iree.runtime

    request = json.loads((folder / "request.json").read_text())
    if "uri" in request:
        try:
            return find(iree.runtime, request["uri"])._asdict()
        except CannotRun as error:
            return {"cannot": str(error)}

    from .timing import measure

    device = Device(*request["device"])
    binary, batch = ((folder / name).read_bytes() for name in ("binary", "batch"))
    try:
        return measure(Problem(request["op"]), device, Job(binary, batch, request["repeats"]))
    except (RuntimeError, ValueError, IndexError) as error:  # what IREE's statuses become
        return {"status": "error", "diagnosis": f"The run ({device}) failed: {cause_of(error)}"}


if __name__ == "__main__":
    Path(sys.argv[1], "answer.json").write_text(json.dumps(_answer_to(Path(sys.argv[1]))))
