"""Gathering and summing by code, faster than NumPy does it."""

import numpy as np

from helpers.fast.jit import compiled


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
