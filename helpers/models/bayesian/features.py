"""What is known about a user or an item before looking at the values of its ratings."""

import numpy as np
from scipy.sparse import csr_array

from helpers.fast.algebra import sparse_product
from helpers.fast.patterns import leading_patterns, weighted

MOST_CELLS = 2**26  # bounds the memory for finding features, when there are very many users or items


class Features:
    """How many ratings a row has, and whom it shares them with.

    `rows` has those of the matrix's own rows. `families` numbers the columns; those of one family share a penalty.
    """

    def __init__(self, rated: csr_array, count: int) -> None:
        logs = np.log1p(np.diff(rated.indptr))
        self._log_mean, self._log_sd = logs.mean(), max(logs.std(), 0.5)
        self._partner_weights = np.maximum(np.bincount(rated.indices, minlength=rated.shape[1]), 1) ** -0.25
        self._basis = np.zeros((rated.shape[1], 0), np.float32)
        if count := min(count, MOST_CELLS // max(rated.shape)):
            values, basis = leading_patterns(self._weighted(rated), count)
            self._basis = basis * np.float32(np.sqrt(len(logs) / np.square(values).sum()))
        octaves = np.log2(np.maximum(np.arange(self._basis.shape[1]), 1)).astype(int)
        self.families = np.concatenate([[0, 1, 1], 2 + octaves]).astype(int)
        self.rows = self._measure(rated)

    def of(self, rated: csr_array) -> np.ndarray:
        """A regression cannot be trusted beyond the range that it has seen, so features are held within it."""
        return self._measure(rated).clip(self.rows.min(axis=0), self.rows.max(axis=0))

    def _measure(self, rated: csr_array) -> np.ndarray:
        activity = (np.log1p(np.diff(rated.indptr)) - self._log_mean) / self._log_sd
        columns = np.column_stack([np.full(len(activity), 3), activity, activity**2 - 1])
        return np.hstack([columns, sparse_product(self._weighted(rated), self._basis)], dtype=np.float32)

    def _weighted(self, rated: csr_array) -> csr_array:
        return weighted(rated, np.maximum(np.diff(rated.indptr), 1) ** -0.5, self._partner_weights)
