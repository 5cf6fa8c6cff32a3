"""Matrix products that use every core and give the same bits on any number of them."""

import numpy as np
from scipy.sparse import csr_array

from helpers.compute import blocks, in_parallel, vectorised


def sparse_product(matrix: csr_array, dense: np.ndarray) -> np.ndarray:
    """`matrix @ dense` on every core."""
    result = np.zeros((matrix.shape[0], dense.shape[1]), np.float32)
    dense, indices, starts = np.ascontiguousarray(dense), matrix.indices.view(np.uint32), matrix.indptr
    in_parallel(
        lambda rows: _add_products(starts[rows.start : rows.stop + 1], indices, matrix.data, dense, result[rows]),
        balanced_blocks(starts),
    )
    return result


def gram(tall: np.ndarray, other: np.ndarray | None = None) -> np.ndarray:
    """`tall.T @ other` on every core, summed in double precision."""
    right = tall if other is None else other
    parts = in_parallel(lambda rows: tall[rows].T @ right[rows], blocks(len(tall), 2**14))
    return np.sum(parts, axis=0, dtype=float)


def product(tall: np.ndarray, small: np.ndarray) -> np.ndarray:
    """`tall @ small` on every core."""
    result, small = np.empty((len(tall), small.shape[1]), np.float32), small.astype(np.float32)
    in_parallel(lambda rows: np.matmul(tall[rows], small, out=result[rows]), blocks(len(tall), 2**14))
    return result


def balanced_blocks(starts: np.ndarray) -> list[slice]:
    """Blocks of rows with about equal work in each, where a row itself costs as much as 20 of its ratings."""
    work = starts + 20 * np.arange(len(starts))
    count = int(np.clip(work[-1] // 200_000 * 2, 2, 64))
    edges = np.unique(np.searchsorted(work, np.linspace(0, work[-1], count + 1)))
    return [slice(first, end) for first, end in zip(edges, edges[1:])]


@vectorised
def _add_products(
    starts: np.ndarray, columns: np.ndarray, cells: np.ndarray, dense: np.ndarray, out: np.ndarray
) -> None:
    for row in range(len(out)):
        for at in range(starts[row], starts[row + 1]):
            column, cell = columns[at], cells[at]
            for place in range(dense.shape[1]):
                out[row, place] += cell * dense[column, place]
