"""Work on all cores, or on somebody else's executor, with its results in order."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import ExitStack, contextmanager
from threading import Event
from typing import Any
from weakref import WeakSet

from iree_explorer.ir.errors import InputError
from iree_explorer.toolchain.process import available_cores, available_memory

_POLL_S = 0.05
_BYTES_PER_WORKER = 2**30
_AHEAD_ELSEWHERE = 1024  # tasks; an executor doesn't say how many workers it has
_PATIENCE_S = 20.0  # for a Dask worker to be started again
_LOOK_EVERY_S = 1.0
_KEPT = "What was finished is in the cache, so the same command goes on from there."


def local_workers() -> int:
    return max(1, min(available_cores(), available_memory() // _BYTES_PER_WORKER))


class _LocalEvent(Event):
    """It can be sent to another process, where it is never set."""

    def __reduce__(self) -> tuple[type[_LocalEvent], tuple[()]]:
        return _LocalEvent, ()


_stops = WeakSet[Event]()


def stop_all() -> None:
    """End the work of every `in_parallel` loop in this process.

    An exception in a loop's body leaves the loop open for as long as its traceback lives.
    """
    for stop in list(_stops):
        stop.set()


class _ClusterWatch:
    """Dask waits for ever for a worker, so we look whether its cluster still has one."""

    def __init__(self, executor: Executor | None) -> None:
        is_dask = type(executor).__module__.startswith("distributed.")
        self._client: Any = vars(executor)["_client"] if is_dask else None
        self._seen = self._looked = time.monotonic()

    def check(self) -> None:
        if self._client is None or (now := time.monotonic()) < self._looked + _LOOK_EVERY_S:
            return
        self._looked = now
        if self._client.status != "running":
            raise InputError(f"The connection to the Dask scheduler was lost. {_KEPT}")
        if self._client.nthreads():
            self._seen = now
        elif now > self._seen + _PATIENCE_S:
            raise InputError(f"The Dask cluster has had no worker for {_PATIENCE_S:g} s. {_KEPT}")


def in_parallel[T, R](
    function: Callable[[T, Event], R],
    items: Iterable[T],
    cancel: Event | None = None,
    executor: Executor | None = None,
    keep: Callable[[R], object] | None = None,
) -> Iterator[R]:
    """Leaving the loop, or `cancel`, sets the event that `function` gets in this process.

    If the loop ends early, `keep` is given the results that were ready but not yet in turn.
    """
    stop, watch = _LocalEvent(), _ClusterWatch(executor)
    _stops.add(stop)
    pending: deque[Future[R]] = deque()

    def oldest() -> R:
        while not wait([pending[0]], _POLL_S).done:
            watch.check()
            if cancel and cancel.is_set():
                stop.set()
        try:
            return pending.popleft().result()
        except Exception as error:
            lost = isinstance(error, BrokenExecutor | CancelledError)
            if lost or type(error).__module__.startswith("distributed."):
                raise InputError(f"A worker or its scheduler was lost. {_KEPT}") from error
            raise

    with ExitStack() as stack:
        ahead = _AHEAD_ELSEWHERE if executor else 8 * local_workers()
        pool = executor or stack.enter_context(ThreadPoolExecutor(local_workers()))
        try:
            for item in items:
                if cancel and cancel.is_set():
                    stop.set()
                pending.append(pool.submit(function, item, stop))
                while pending and (len(pending) > ahead or pending[0].done()):
                    yield oldest()
            while pending:
                yield oldest()
        finally:
            stop.set()
            for future in pending:
                if not future.cancel() and keep and future.done() and not future.exception():
                    keep(future.result())


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A scheduler needs the extra: pip install 'iree-explorer[dask]'") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        if not client.nthreads():
            raise InputError(f"The scheduler at {address} has no workers.")
        yield client.get_executor(pure=False)
