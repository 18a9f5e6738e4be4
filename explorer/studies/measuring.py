"""A measured sweep, which runs in the background."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from pathlib import Path
from threading import Event, Thread
from typing import Self

from iree_explorer.present.markup.blocks import Block, Note
from iree_explorer.runtime.devices import Device
from iree_explorer.runtime.measurement import Measurement
from iree_explorer.runtime.runner import find_device, run_op
from iree_explorer.runtime.timings import Key, Log, Timings
from iree_explorer.studies.cases import Case, Problems, cases_of
from iree_explorer.support.result import Displayable
from iree_explorer.toolchain.process import TIMEOUT_S, Limits

Listener = Callable[[Measurement], object]


class MeasuredSweep(Displayable):
    """One timing at a time. `done` of `total` have a result, and `timings` holds those."""

    def __init__(
        self,
        cases: list[Case],
        device: Device,
        log: Log,
        timeout_s: float,
        listener: Listener | None,
    ) -> None:
        self.device, self._log, self._listener = device, log, listener
        self._cases: dict[Key, Case] = {(x.op, x.target.name, x.flags, device): x for x in cases}
        self._cancel = Event()
        self._limits = Limits(timeout_s, None, self._cancel)
        self._finished: Future[None] = Future()
        self._finished.set_result(None)

    @property
    def total(self) -> int:
        return len(self._cases)

    @property
    def done(self) -> int:
        return len(self.timings)

    @property
    def running(self) -> bool:
        return not self._finished.done()

    @property
    def timings(self) -> Timings:
        return self._log.timings(self._cases)

    def resume(self) -> Self:
        """Go on with the problems that have no result, or that a limit stopped."""
        if not self.running:
            self._cancel.clear()
            self._finished = Future()
            Thread(target=self._work, args=(self._finished,), daemon=True).start()
        return self

    def cancel(self) -> None:
        """Stop the compile or the run in hand. What is done is kept."""
        self._cancel.set()
        self._finished.exception()

    def wait(self) -> Timings:
        """An interrupt while waiting cancels the sweep."""
        try:
            self._finished.result()
        finally:
            self.cancel()
        return self.timings

    def _work(self, finished: Future[None]) -> None:
        try:
            for key, case in self._cases.items():
                if self._log.is_settled(key):
                    continue
                measurement = run_op(*case, self._limits, self.device)
                if measurement.status == "cancelled":
                    break
                self._log.add(measurement)
                if self._listener:
                    self._listener(measurement)
                if self._cancel.is_set():
                    break
        except Exception as error:  # such as a full disk: `wait` raises it
            finished.set_exception(error)
        else:
            finished.set_result(None)

    def blocks(self) -> Iterator[Block]:
        if self.running:
            yield Note("info", f"Measuring: {self.done:,} of {self.total:,}.")
        elif error := self._finished.exception():
            yield Note("error", f"Stopped at {self.done:,} of {self.total:,}: {error}")
        yield from self.timings.blocks()


def measure(
    problems: Problems,
    target: str | None = None,
    flags: Iterable[str] = (),
    *,
    device: str | None = None,
    file: str | os.PathLike[str] | None = None,
    timeout_s: float = TIMEOUT_S,
    on_result: Listener | None = None,
) -> MeasuredSweep:
    """Start checking and timing problems, or a study, on the best device present.

    Each result is added to `file`, and those that it already holds aren't measured again.
    `device` asks for "hip", "cuda", "cpu" or "vulkan". `on_result` is called from another thread.
    """
    cases, found = cases_of(problems, target, flags), find_device(device)
    log = Log(Path(file).expanduser() if file else None)
    return MeasuredSweep(cases, found, log, timeout_s, on_result).resume()
