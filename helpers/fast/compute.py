"""Compiled loops, threads and progress bars."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numba
import numpy as np
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from helpers.fast.jit import compiled, vectorised  # noqa: F401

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
    return tqdm(steps, label, total, leave=False, file=stream, delay=2, mininterval=0.5, disable=_in_worker())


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


@compiled
def group_counts(groups: np.ndarray, size: int) -> np.ndarray:
    """`np.bincount` without its copy to 64-bit indices."""
    counts = np.zeros(size, np.int64)
    for group in groups:
        counts[group] += 1
    return counts


@compiled
def group_sums(groups: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """The sum of `values` in each group."""
    sums = np.zeros(size)
    for row in range(len(groups)):
        sums[groups[row]] += values[row]
    return sums


def group_order(groups: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each group starts, and the rows in group order. Transposing a sparse matrix is a stable counting sort."""
    from scipy.sparse import csr_array

    rows = np.arange(len(groups) + 1, dtype=np.int32)
    by_group = csr_array((np.ones(len(groups), bool), groups, rows), shape=(len(groups), size)).tocsc()
    return by_group.indptr.astype(np.int64), by_group.indices


def pick(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`values[rows]` for positions or a mask, several times faster. Positions are not checked."""
    is_mask = rows.dtype == bool
    size = np.count_nonzero(rows) if is_mask else len(rows)
    picked = np.empty(size + 1, values.dtype)  # from NumPy, which asks the system for huge pages
    (_compress if is_mask else _gather)(values, rows, picked)
    return picked[:size]


@compiled
def _gather(values: np.ndarray, rows: np.ndarray, picked: np.ndarray) -> None:
    for place in range(len(rows)):
        picked[place] = values[rows[place]]


@compiled
def _compress(values: np.ndarray, keep: np.ndarray, picked: np.ndarray) -> None:
    """Always writing, and only sometimes moving on, leaves no branch to mispredict. It needs one spare place."""
    place = np.uint64(0)
    for row in range(len(values)):
        picked[place] = values[row]
        place += np.uint64(keep[row])
