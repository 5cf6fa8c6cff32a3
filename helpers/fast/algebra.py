"""Matrix products that use every core and give the same bits on any number of them."""

import numpy as np
from scipy.sparse import csr_array

from helpers.fast.jit import vectorised
from helpers.fast.threads import blocks, in_parallel

BLOCK = 2**12  # rows


def sparse_product(matrix: csr_array, dense: np.ndarray) -> np.ndarray:
    """`matrix @ dense`."""
    result = np.zeros((matrix.shape[0], dense.shape[1]), np.float32)
    dense, indices, starts = np.ascontiguousarray(dense), matrix.indices.view(np.uint32), matrix.indptr
    in_parallel(
        lambda rows: _add_products(starts[rows.start : rows.stop + 1], indices, matrix.data, dense, result[rows]),
        balanced_blocks(starts),
    )
    return result


def gram(tall: np.ndarray, other: np.ndarray | None = None, exact: bool = False) -> np.ndarray:
    """`tall.T @ other`, summed in double precision. With `exact`, it is multiplied so too."""

    def part(rows: slice) -> np.ndarray:
        left = tall[rows].astype(float) if exact else tall[rows]
        return left.T @ (left if other is None else other[rows])

    return np.sum(in_parallel(part, blocks(len(tall), BLOCK)), axis=0, dtype=float)


def product(tall: np.ndarray, small: np.ndarray, exact: bool = False) -> np.ndarray:
    """`tall @ small`, stored in single precision. With `exact`, it is computed in double."""
    result, small = np.empty((len(tall), small.shape[1]), np.float32), small.astype(float if exact else np.float32)
    in_parallel(lambda rows: np.matmul(tall[rows], small, out=result[rows]), blocks(len(tall), BLOCK))
    return result


def aligned_zeros(*shape: int) -> np.ndarray:
    """Single-precision zeros that begin on a cache line, as a load that straddles two takes twice as long."""
    size = int(np.prod(shape))
    spare = np.zeros(size + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][:size].reshape(shape)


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
