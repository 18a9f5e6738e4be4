"""The child process that touches the runtime, so that a driver's crash can't reach the caller.

It needs only iree-base-runtime and NumPy. `finding` and `running` give its command line, and
`answer` reads what it found.
"""

import json
import sys
from pathlib import Path
from typing import Any

from iree_explorer.runtime.devices import Device, first_device
from iree_explorer.runtime.job import Job


def finding(folder: str, kinds: tuple[str, ...]) -> list[str]:
    return _command(folder, {"kinds": kinds})


def running(folder: str, problem: str, device: Device, job: Job) -> list[str]:
    Path(folder, "binary").write_bytes(job.binary)
    Path(folder, "batch").write_bytes(job.batch)
    return _command(folder, {"problem": problem, "driver": device.driver, "repeats": job.repeats})


def _command(folder: str, request: dict[str, Any]) -> list[str]:
    Path(folder, "request.json").write_text(json.dumps(request))
    return [sys.executable, "-P", "-m", __name__, folder]


def answer(folder: str) -> Any:
    return json.loads(Path(folder, "answer.json").read_text())


def main(folder: str) -> None:
    import iree.runtime as runtime

    request = json.loads(Path(folder, "request.json").read_text())
    found: object
    if "kinds" in request:
        found = first_device(runtime, request["kinds"])
    else:
        from iree_explorer.inputs.lines import parse_op
        from iree_explorer.runtime.timing import measure

        binary, batch = (Path(folder, name).read_bytes() for name in ("binary", "batch"))
        job = Job(binary, batch, request["repeats"])
        found = measure(parse_op(request["problem"]), request["driver"], job)
    Path(folder, "answer.json").write_text(json.dumps(found))


if __name__ == "__main__":
    main(sys.argv[1])
