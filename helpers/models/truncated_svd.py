"""The singular value decomposition of the residuals."""

import copy
from typing import Any

import numpy as np
from scipy.sparse.linalg import svds

from helpers.data.ratings import Ratings
from helpers.fast.threads import serial_blas
from helpers.models.archive import Reader
from helpers.models.residual import ResidualModel

DENSE_CELLS = 100_000  # few ratings often repeat a singular value, and the sparse method can miss a copy


class TruncatedSVD(ResidualModel):
    """rating = baseline + the best rank-k approximation of the residual matrix, with zeros for the missing ratings

    The matrix stays sparse. A rank above the matrix's own is cut down to it. After Sarwar et al. (2000).

    >>> h.TruncatedSVD(rank=5).fit(train).item_factors.loc[[1, 2]].shape
    (2, 5)
    """

    singular_values: np.ndarray

    def _factor(self, train: Ratings, residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        matrix, side = train.by_user.matrix(residuals), min(train.grid)
        with serial_blas():
            if not residuals.any():
                left, values, right = np.zeros((train.grid[0], 1)), np.zeros(1), np.zeros((1, train.grid[1]))
            elif self.rank >= side or np.prod(train.grid, dtype=float) <= DENSE_CELLS:
                left, values, right = np.linalg.svd(matrix.toarray(), full_matrices=False)
            else:
                left, values, right = svds(matrix, self.rank, tol=1e-5, rng=0)  # eigenvalues to 1e-10
        order = np.argsort(-values, kind="stable")[: self.rank]
        self.singular_values = values[order]
        return left[:, order] * values[order], right[order].T

    def truncated(self, rank: int) -> "TruncatedSVD":
        """The fitted model of a lower rank, which is this one's leading factors."""
        lower = copy.copy(self)
        lower.rank, lower.singular_values = rank, self.singular_values[:rank]
        lower.user_factors, lower.item_factors = self.user_factors.iloc[:, :rank], self.item_factors.iloc[:, :rank]
        return lower._finish(self.train)

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"singular_values": self.singular_values}

    def _restore(self, read: Reader) -> None:
        super()._restore(read)
        self.singular_values = read("singular_values", self.item_factors.shape[1])
