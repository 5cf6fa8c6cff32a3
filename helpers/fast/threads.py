"""Sharing work among threads, with results that do not depend on how many there are."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numba
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

Task = TypeVar("Task")
Result = TypeVar("Result")

THREADS: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]

_limits: list[Any] = []  # one for each open `serial_blas`
_limit_lock = threading.Lock()


def in_parallel(work: Callable[[Task], Result], tasks: Iterable[Task], label: str | None = None) -> list[Result]:
    """`work` on every task, in order. Tasks never depend on the number of threads, so neither do results."""
    tasks = list(tasks)
    alone = len(tasks) <= 1 or _in_worker()  # a worker that waited for workers could wait for ever
    with serial_blas():
        results = map(work, tasks) if alone else _pool(os.getpid()).map(work, tasks)
        return list(progress(results, label, len(tasks)) if label else results)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, as threads do not survive a fork."""
    return ThreadPoolExecutor(THREADS, thread_name_prefix=__name__)


def _in_worker() -> bool:
    return threading.current_thread().name.startswith(__name__)


def blocks(total: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `total` rows."""
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


def progress(steps: Iterable[Task], label: str, total: int | None = None) -> Iterable[Task]:
    """A progress bar that appears only once the work has proved long."""
    stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr  # Jupyter paints stderr red
    return tqdm(steps, label, total, leave=False, file=stream, position=0, delay=2, disable=_in_worker())


@contextmanager
def serial_blas() -> Iterator[None]:
    """Within this context BLAS uses one thread: ours do the sharing out, and sums keep one order.

    The limit is the whole process's, so the first thread to enter sets it and the last to leave lifts it.
    """
    with _limit_lock:
        _limits.append(_limits[0] if _limits else _thread_pools().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _limit_lock:
            limit = _limits.pop()
            if not _limits:
                limit.restore_original_limits()


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be found)

    return ThreadpoolController()
