"""The mean of many low-rank matrices, in memory that does not grow with their number."""

import numpy as np

from helpers.fast.algebra import gram, product


class RunningProduct:
    """Holds sum(left · rightᵀ) as two factors, cut back to their best `rank` whenever they pass `2.5 * rank` columns.

    "Best" is in least squares, weighting each row and column by the square root of its count.
    """

    def __init__(self, counts: tuple[np.ndarray, np.ndarray], rank: int) -> None:
        self._rank, self._width, self._terms = rank, 0, 0
        self._weights = [((count + 1) ** 0.25).astype(np.float32)[:, None] for count in counts]
        self._sides = [np.empty((len(count), 5 * rank // 2), np.float32) for count in counts]

    def add(self, left: np.ndarray, right: np.ndarray) -> None:
        if self._width + left.shape[1] > self._sides[0].shape[1]:
            self._cut_back()
        self._append([factor * weights for factor, weights in zip((left, right), self._weights)])
        self._terms += 1

    def mean(self) -> list[np.ndarray]:
        """Two factors whose product is the mean so far, strongest columns first."""
        self._cut_back()
        return [
            side[:, : self._width] / (weights * self._terms**0.5) for side, weights in zip(self._sides, self._weights)
        ]

    def _append(self, factors: list[np.ndarray]) -> None:
        end = self._width + factors[0].shape[1]
        for side, factor in zip(self._sides, factors):
            side[:, self._width : end] = factor
        self._width = end

    def _cut_back(self) -> None:
        left, right = (side[:, : self._width] for side in self._sides)
        squares, axes = _leading(gram(right), self._width, floor=1e-6)
        to_left, to_right = axes * np.sqrt(squares), axes / np.sqrt(squares)  # these make `right` orthonormal
        squares, axes = _leading(to_left.T @ gram(left) @ to_left, self._rank, floor=1e-10)
        balance = squares**0.25
        factors = [product(left, to_left @ axes / balance), product(right, to_right @ axes * balance)]
        self._width = 0
        self._append(factors)


def _leading(symmetric: np.ndarray, count: int, floor: float) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(symmetric)
    keep = np.flatnonzero(values > floor * values.max(initial=0))[::-1][:count]
    return values[keep], vectors[:, keep]
