"""Work on all cores, or on somebody else's executor, with its results in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from threading import Event

from iree_explorer.ir.errors import InputError
from iree_explorer.toolchain.process import available_cores, available_memory

_POLL_S = 0.05
_BYTES_PER_WORKER = 2**30
_AHEAD_ELSEWHERE = 1024  # tasks; an executor doesn't say how many workers it has


def local_workers() -> int:
    return max(1, min(available_cores(), available_memory() // _BYTES_PER_WORKER))


class _LocalEvent(Event):
    """It can be sent to another process, where it is never set."""

    def __reduce__(self) -> tuple[type[_LocalEvent], tuple[()]]:
        return _LocalEvent, ()


def in_parallel[T, R](
    function: Callable[[T, Event], R],
    items: Iterable[T],
    cancel: Event | None = None,
    executor: Executor | None = None,
) -> Iterator[R]:
    """Leaving the loop, or `cancel`, sets the event that `function` gets in this process."""
    stop = _LocalEvent()
    pending: deque[Future[R]] = deque()

    def oldest() -> R:
        while not wait([pending[0]], _POLL_S).done:
            if cancel and cancel.is_set():
                stop.set()
        return pending.popleft().result()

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
                future.cancel()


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
