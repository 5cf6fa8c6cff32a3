"""The inner loop of `BayesianMF`: one small Bayesian regression for each user, or each item."""

import numpy as np

from helpers.fast.compute import vectorised
from helpers.models.bayesian.dense import TILE, add_gram_tile, spotrf

CHUNK = 64  # ratings gathered at a time, so that they stay in the cache
_UPPER = ord("U")  # Fortran's upper triangle is C's lower


def as_partners(vectors: np.ndarray, precisions: np.ndarray) -> np.ndarray:
    """Each row as the other side's regressions need it: (1, factors, -effect), weighted, and padded to whole tiles."""
    size = vectors.shape[1]
    weights = np.sqrt(precisions)
    rows = np.zeros((len(vectors), (size // TILE + 1) * TILE), np.float32)
    np.multiply(vectors, weights[:, None], out=rows[:, :size])
    rows[:, size], rows[:, 0] = -rows[:, 0], weights
    return rows


@vectorised
def draw_rows(
    starts: np.ndarray,
    partners: np.ndarray,
    targets: np.ndarray,
    partner_rows: np.ndarray,
    precisions: np.ndarray,
    prior_precision: np.ndarray,
    prior_pulls: np.ndarray,
    vectors: np.ndarray,
    means: np.ndarray,
    squared_errors: np.ndarray,
) -> bool:
    """Draw each row's (effect, factors) given its partners'. False if the arithmetic broke down.

    `vectors` comes in holding standard normal noise and leaves holding the draws; `means` gets the conditional means.
    `prior_pulls` is the prior precision times each row's prior mean.
    """
    size, width = vectors.shape[1], partner_rows.shape[1]
    design, gram = np.empty((CHUNK, width), np.float32), np.empty((width, width), np.float32)
    system = np.empty((size, size), np.float32)
    upper, order, failed = np.empty(1, np.uint8), np.empty(1, np.int32), np.empty(1, np.int32)
    upper[0], order[0] = _UPPER, size
    for row in range(len(vectors)):
        for i in range(width):
            for j in range(width):
                gram[i, j] = 0
        for first in range(starts[row], starts[row + 1], CHUNK):
            count = min(CHUNK, starts[row + 1] - first)
            for at in range(count):
                partner = partners[first + at]
                for column in range(width):
                    design[at, column] = partner_rows[partner, column]
            for at in range(count):
                design[at, size] += design[at, 0] * targets[first + at]
            for i in range(width // TILE):
                for j in range(i + 1):
                    add_gram_tile(gram, design, count, i * TILE, j * TILE)
        precision, mean, vector = precisions[row], means[row], vectors[row]
        for i in range(size):
            for j in range(size):
                system[i, j] = precision * gram[i, j] + prior_precision[i, j]
        spotrf(upper.ctypes, order.ctypes, system.ctypes, order.ctypes, failed.ctypes)
        if failed[0]:
            return False
        # With system = L L', the mean solves L L' m = b, and the draw is m + L'^-1 noise.
        for i in range(size):
            total = precision * gram[size, i] + prior_pulls[row, i]
            for j in range(i):
                total -= system[i, j] * mean[j]
            mean[i] = total / system[i, i]
            vector[i] += mean[i]
        for i in range(size - 1, -1, -1):
            centre, drawn = mean[i] / system[i, i], vector[i] / system[i, i]
            mean[i], vector[i] = centre, drawn
            for j in range(i):
                mean[j] -= system[i, j] * centre
                vector[j] -= system[i, j] * drawn
        # The Gram matrix already holds what the squared error needs.
        squares = np.float64(gram[size, size])
        for i in range(size):
            total = gram[i, i] * vector[i] / np.float32(2) - gram[size, i]
            for j in range(i):
                total += gram[i, j] * vector[j]
            squares += 2 * total * vector[i]
        squared_errors[row] = max(squares, 0.0)
    return True
