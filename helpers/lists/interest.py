"""Would this person watch it at all? That is a different question from whether they would like it."""

import numpy as np
from scipy.sparse import csr_array

from helpers.data.ratings import Ratings
from helpers.fast.algebra import sparse_product
from helpers.fast.compute import serial_blas
from helpers.fast.patterns import leading_patterns, weighted

FEWEST_PATTERNS, MOST_PATTERNS = 64, 256  # more are better, and cost time for every user and item
HALF_WEIGHT_AT = 8  # the pattern whose squared singular value serves as the ridge penalty


class Interest:
    """A ridge regression of the who-rated-what matrix X on itself, in its leading patterns.

    With X = U S Vᵀ, someone who rated the items x has the interests x V diag(s² / (s² + penalty)) Vᵀ.
    The rows of X are scaled down by the fourth root of their counts, so that heavy users do not set the patterns alone.
    """

    def __init__(self, train: Ratings) -> None:
        rated = weighted(train.by_user.matrix(), np.maximum(train.by_user.counts, 1) ** -0.25, np.ones(train.grid[1]))
        count = int(np.clip(1e10 / np.prod(train.grid, dtype=float), FEWEST_PATTERNS, MOST_PATTERNS))
        with serial_blas():
            values, basis = leading_patterns(rated, min(count, max(FEWEST_PATTERNS, min(train.grid) // 2)))
        squares = values**2
        weights = squares / (squares + squares[: HALF_WEIGHT_AT + 1][-1])
        self.item_vectors = (basis * np.sqrt(weights)).astype(np.float32)
        self._typical = (train.by_item.counts / len(train) @ self.item_vectors).astype(np.float32)

    def user_vectors(self, rated: csr_array) -> np.ndarray:
        """Someone who has rated nothing is taken to have rated one typical item."""
        vectors = sparse_product(rated, self.item_vectors)
        vectors[np.diff(rated.indptr) == 0] = self._typical
        return vectors
