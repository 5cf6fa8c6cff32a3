"""The inner loop of `BayesianMF`: one small Bayesian regression for each user, or each item."""

import llvmlite.binding
import numpy as np
from numba import types
from numba.extending import get_cython_function_address

from helpers.compute import vectorised

CHUNK = 256  # ratings gathered at a time, so that they stay in the cache


def _routine(library: str, name: str, arguments: int) -> types.ExternalFunction:
    """A routine of SciPy's BLAS or LAPACK, linked by name so that Numba can cache the loops that call it."""
    llvmlite.binding.add_symbol(f"helpers_{name}", get_cython_function_address(f"scipy.linalg.cython_{library}", name))
    return types.ExternalFunction(f"helpers_{name}", types.void(*[types.voidptr] * arguments))


# np.dot and np.linalg.cholesky would do twice the arithmetic, and allocate.
_ssyrk, _spotrf = _routine("blas", "ssyrk", 10), _routine("lapack", "spotrf", 5)
_UPPER, _PLAIN = ord("U"), ord("N")  # Fortran's upper triangle is C's lower


@vectorised
def draw_rows(
    starts: np.ndarray,
    partners: np.ndarray,
    targets: np.ndarray,
    partner_vectors: np.ndarray,
    partner_precisions: np.ndarray,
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
    size = vectors.shape[1]
    design = np.empty((CHUNK, size + 1), np.float32)  # 1, the partner's factors, and last the target
    gram = np.empty((size + 1, size + 1), np.float32)
    system = np.empty((size, size), np.float32)
    letters, numbers, one = np.empty(2, np.uint8), np.empty(4, np.int32), np.ones(1, np.float32)
    letters[0], letters[1], numbers[0], numbers[2] = _UPPER, _PLAIN, size + 1, size
    upper, plain, wide, count, narrow, failed = letters, letters[1:], numbers, numbers[1:], numbers[2:], numbers[3:]
    for row in range(len(vectors)):
        gram.fill(0)
        for first in range(starts[row], starts[row + 1], CHUNK):
            count[0] = min(CHUNK, starts[row + 1] - first)
            for at in range(count[0]):
                partner = partners[first + at]
                weight = np.sqrt(partner_precisions[partner])
                for column in range(size):
                    design[at, column] = weight * partner_vectors[partner, column]
                design[at, size] = weight * targets[first + at] - design[at, 0]
                design[at, 0] = weight
            _ssyrk(
                upper.ctypes, plain.ctypes, wide.ctypes, count.ctypes, one.ctypes,
                design.ctypes, wide.ctypes, one.ctypes, gram.ctypes, wide.ctypes,
            )  # fmt: skip
        precision, mean, vector = precisions[row], means[row], vectors[row]
        for i in range(size):
            for j in range(size):
                system[i, j] = precision * gram[i, j] + prior_precision[i, j]
        _spotrf(upper.ctypes, narrow.ctypes, system.ctypes, narrow.ctypes, failed.ctypes)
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
