"""The inner loop of `BayesianMF`: one small Bayesian regression for each user, or each item.

Each row's Gram matrix is summed in tiles. The regressions are then solved `LANES` at a time, one in each lane, so the
arrays of that stage have the lane as their last axis.
"""

import numpy as np

from helpers.fast.algebra import aligned_zeros
from helpers.fast.jit import compiled
from helpers.models.bayesian.lanes import LANES, inverse_root, load, repeat, store

CHUNK = 64  # ratings gathered at a time, so that they stay in the cache


def as_partners(vectors: np.ndarray, precisions: np.ndarray) -> np.ndarray:
    """Each row as the other side's regressions need it: (1, factors, -effect), weighted, and padded to whole lanes.

    A last row of zeros is the partner of ratings that are held out.
    """
    size = vectors.shape[1]
    weights = np.sqrt(precisions)
    rows = aligned_zeros(len(vectors) + 1, (size // LANES + 1) * LANES)
    np.multiply(vectors, weights[:, None], out=rows[:-1, :size])
    rows[:, size], rows[:-1, 0] = -rows[:, 0], weights
    return rows


def draw_rows(
    starts: np.ndarray,
    partners: np.ndarray,
    targets: np.ndarray,
    partner_rows: np.ndarray,
    precisions: np.ndarray,
    prior_precision: np.ndarray,
    prior_pulls: np.ndarray,
    noise: np.ndarray,
    swing: float,
    vectors: np.ndarray,
    means: np.ndarray,
    squared_errors: np.ndarray,
) -> None:
    """Draw each row's (effect, factors) given its partners'. If the arithmetic breaks down, its error is NaN.

    `vectors` holds the last draws and gets the next; `means` gets the conditional means. `noise` is standard normal.
    A draw lands `swing` times as far beyond its mean as the last fell short, with less fresh noise (Adler, 1981).
    `prior_pulls` is the prior precision times each row's prior mean.
    """
    width = partner_rows.shape[1]
    # The spare rows and columns keep strides off powers of two, which would crowd a few lines of the cache.
    shapes = (CHUNK, width), (LANES, width + 1, width), *[(width, width + 1, LANES)] * 2, (6, width, LANES)
    ratings, prior = (starts, partners, targets, partner_rows), (precisions, prior_precision, prior_pulls)
    scratch = tuple(aligned_zeros(*shape) for shape in shapes)
    scratch[-1][OTHER, 1] = swing
    _draw_rows(ratings, prior, noise * np.float32((1 - swing**2) ** 0.5), (vectors, means, squared_errors), scratch)


# The rows of `work`. OTHER holds the noise precision, then the error; and after it the swing.
PULL, MEAN, DRAW, LAST, SCALE, OTHER = range(6)


@compiled
def _draw_rows(ratings: tuple, prior: tuple, noise: np.ndarray, results: tuple, scratch: tuple) -> None:
    starts, partners, targets, partner_rows = ratings
    precisions, prior_precision, prior_pulls = prior
    vectors, means, squared_errors = results
    design, each, grams, system, work = scratch
    size = vectors.shape[1]
    for first in range(0, len(vectors), LANES):
        count = min(LANES, len(vectors) - first)
        for lane in range(count):
            row = first + lane
            _sum_gram(starts[row], starts[row + 1], partners, targets, partner_rows, size, design, each[lane])
            work[OTHER, 0, lane] = precisions[row]
            for i in range(size):
                work[PULL, i, lane], work[DRAW, i, lane] = prior_pulls[row, i], noise[row, i]
                work[LAST, i, lane] = vectors[row, i]
        for i in range(size + 1):
            for j in range(i + 1):
                for lane in range(LANES):
                    grams[i, j, lane] = each[lane, i, j]
        _solve(grams, prior_precision, system, work)
        for lane in range(count):
            squared_errors[first + lane] = np.maximum(work[OTHER, 0, lane], 0)
            for i in range(size):
                means[first + lane, i], vectors[first + lane, i] = work[MEAN, i, lane], work[DRAW, i, lane]


@compiled
def _sum_gram(
    start: int,
    end: int,
    partners: np.ndarray,
    targets: np.ndarray,
    partner_rows: np.ndarray,
    size: int,
    design: np.ndarray,
    gram: np.ndarray,
) -> None:
    """The lower triangle of designᵀ design, where the design's last column is what is to be explained."""
    for i in range(len(gram)):
        for j in range(gram.shape[1]):
            gram[i, j] = 0
    for first in range(start, end, CHUNK):
        count = min(CHUNK, end - first)
        for at in range(count):
            for j in range(0, design.shape[1], LANES):
                store(design, at, j, load(partner_rows, partners[first + at], j))
        for at in range(count):
            design[at, size] += design[at, 0] * targets[first + at]
        for i in range(0, size + 1, 8):
            for j in range(0, i + 8, LANES):
                a, b, c, d = load(gram, i, j), load(gram, i + 1, j), load(gram, i + 2, j), load(gram, i + 3, j)
                e, f, g, h = load(gram, i + 4, j), load(gram, i + 5, j), load(gram, i + 6, j), load(gram, i + 7, j)
                for at in range(count):
                    right = load(design, at, j)
                    a, b = a + repeat(design, at, i) * right, b + repeat(design, at, i + 1) * right
                    c, d = c + repeat(design, at, i + 2) * right, d + repeat(design, at, i + 3) * right
                    e, f = e + repeat(design, at, i + 4) * right, f + repeat(design, at, i + 5) * right
                    g, h = g + repeat(design, at, i + 6) * right, h + repeat(design, at, i + 7) * right
                for step, total in enumerate((a, b, c, d, e, f, g, h)):
                    store(gram, i + step, j, total)


@compiled
def _solve(grams: np.ndarray, prior_precision: np.ndarray, system: np.ndarray, work: np.ndarray) -> None:
    """With the posterior precision as L Lᵀ, the mean solves L Lᵀ m = b, and the draw is m + L⁻ᵀ noise."""
    size, precision = len(prior_precision), load(work, OTHER, 0)
    for i in range(size):
        for j in range(i + 1):
            store(system, i, j, precision * load(grams, i, j) + repeat(prior_precision, i, j))
        store(system, size, i, precision * load(grams, size, i) + load(work, PULL, i))
    _cholesky(system, size, work)
    for i in range(size):
        store(work, MEAN, i, load(system, size, i))
        store(work, DRAW, i, load(system, size, i) + load(work, DRAW, i))
    for i in range(size - 1, -1, -1):
        mean, draw = load(work, MEAN, i) * load(work, SCALE, i), load(work, DRAW, i) * load(work, SCALE, i)
        store(work, MEAN, i, mean)
        store(work, DRAW, i, draw + load(work, OTHER, 1) * (mean - load(work, LAST, i)))
        for j in range(i):
            store(work, MEAN, j, load(work, MEAN, j) - load(system, i, j) * mean)
            store(work, DRAW, j, load(work, DRAW, j) - load(system, i, j) * draw)
    # The Gram matrix already holds what the squared error needs.
    squares = load(grams, size, size)
    for i in range(size):
        draw, across = load(work, DRAW, i), load(grams, size, i)
        for j in range(i):
            across = across - load(grams, i, j) * load(work, DRAW, j)
        squares = squares + draw * (load(grams, i, i) * draw - across - across)
    store(work, OTHER, 0, squares)


@compiled
def _cholesky(system: np.ndarray, size: int, work: np.ndarray) -> None:
    """L in place, four rows at a time, and 1 / its diagonal in `work`. Row `size` comes in as b and leaves as L⁻¹ b."""
    for i in range(0, size + 1, 4):
        for j in range(min(i + 4, size)):
            a, b, c, d = load(system, i, j), load(system, i + 1, j), load(system, i + 2, j), load(system, i + 3, j)
            for k in range(j):
                right = load(system, j, k)
                a, b = a - load(system, i, k) * right, b - load(system, i + 1, k) * right
                c, d = c - load(system, i + 2, k) * right, d - load(system, i + 3, k) * right
            if j >= i:
                store(work, SCALE, j, inverse_root((a, b, c, d)[j - i]))
            for step, total in enumerate((a, b, c, d)):
                if i + step > j:
                    store(system, i + step, j, total * load(work, SCALE, j))
