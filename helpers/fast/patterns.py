"""Who rated what, boiled down to its leading singular vectors."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from helpers.fast.algebra import gram, product, sparse_product
from helpers.fast.compute import pick


class Patterns(NamedTuple):
    values: np.ndarray
    basis: np.ndarray  # items by patterns, with orthonormal columns


def leading_patterns(matrix: csr_array, count: int, passes: int = 2) -> Patterns:
    """The leading right singular vectors, by randomised subspace iteration (Halko, Martinsson and Tropp, 2011)."""
    width = min(-(-count // 8) * 8 + 16, *matrix.shape)
    transposed = csr_array(matrix.T)
    basis = np.random.default_rng(0).standard_normal((matrix.shape[1], width), np.float32)
    for _ in range(passes):
        basis = _orthonormal(sparse_product(transposed, sparse_product(matrix, basis)))
    squares, rotation = np.linalg.eigh(gram(sparse_product(matrix, basis)))
    keep = np.flatnonzero(squares > 1e-8 * squares[-1])[::-1][:count]
    return Patterns(np.sqrt(squares[keep]), basis @ rotation[:, keep].astype(np.float32))


def _orthonormal(tall: np.ndarray) -> np.ndarray:
    squares, rotation = np.linalg.eigh(gram(tall, exact=True))
    keep = squares > 1e-11 * squares[-1]
    return product(tall, rotation[:, keep] / np.sqrt(squares[keep]), exact=True)


def weighted(matrix: csr_array, row_weights: np.ndarray, column_weights: np.ndarray) -> csr_array:
    """The same pattern of cells, each holding its row's weight times its column's."""
    cells = np.repeat(row_weights.astype(np.float32), np.diff(matrix.indptr))
    cells *= pick(column_weights.astype(np.float32), matrix.indices)
    return csr_array((cells, matrix.indices, matrix.indptr), shape=matrix.shape)


def one_row(items: np.ndarray, n_items: int) -> csr_array:
    """The row of the who-rated-what matrix for someone who rated these items."""
    starts = np.array([0, len(items)], np.int32)
    return csr_array((np.ones(len(items), np.float32), items.astype(np.int32), starts), shape=(1, n_items))
