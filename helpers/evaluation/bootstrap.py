"""Is one model really better than another? A paired bootstrap that resamples users."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from helpers import checks
from helpers.checks import InputError
from helpers.evaluation.scores import Score
from helpers.fast.compute import blocks, compiled, group_sums, in_parallel

RESAMPLES = 1000


class Estimate(NamedTuple):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def sign(self) -> int:
        """1 or -1 if the whole interval is on that side of zero, otherwise 0."""
        return int(self.low > 1e-12) - int(self.high < -1e-12)


def compare(first: Score, second: Score, seed: int = 1) -> Estimate:
    """By how much the first RMSE is lower than the second, on the same rows."""
    if not np.array_equal(first.users, second.users):
        raise InputError("These scores are on different rows, so they cannot be compared. Use one test set.")
    return _bootstrap(
        first.users, first.errors**2, second.errors**2, lambda one, other: np.sqrt(other) - np.sqrt(one), seed
    )


def rmse_interval(score: Score, seed: int = 1) -> Estimate:
    return _bootstrap(score.users, score.errors**2, np.zeros(score.rows), lambda squares, _: np.sqrt(squares), seed)


def mean_gain(first: np.ndarray, second: np.ndarray, seed: int = 1) -> Estimate:
    """By how much the first mean is higher than the second, for figures that come in pairs, such as one a user."""
    return _bootstrap(np.arange(len(first), dtype=np.int32), first, second, np.subtract, seed)


def _bootstrap(users: np.ndarray, first: np.ndarray, second: np.ndarray, statistic: Callable, seed: int) -> Estimate:
    """A statistic of two means. One user's rows err together, so users are drawn whole."""
    if not len(users):
        return Estimate(np.nan, np.nan, np.nan)
    size = int(users.max()) + 1
    totals = np.column_stack([group_sums(users, np.array(row, float), size) for row in (first, second, users >= 0)])
    totals = totals[totals[:, 2] > 0]
    value = float(statistic(first.mean(), second.mean()))
    if len(totals) < 2:
        return Estimate(value, -np.inf, np.inf)

    def resample(draws: slice) -> list[np.ndarray]:
        rng = np.random.default_rng([checks.whole("seed", seed), draws.start])
        return [
            _total(totals, rng.integers(len(totals), size=len(totals), dtype=np.uint32))
            for _ in range(draws.start, draws.stop)
        ]

    sums = np.concatenate(in_parallel(resample, blocks(RESAMPLES, RESAMPLES if len(totals) < 5000 else 100)))
    low, high = np.quantile(statistic(sums[:, 0] / sums[:, 2], sums[:, 1] / sums[:, 2]), [0.025, 0.975])
    return Estimate(value, float(low), float(high))


@compiled
def _total(totals: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    first = second = rows = 0.0
    for user in drawn:
        first += totals[user, 0]
        second += totals[user, 1]
        rows += totals[user, 2]
    return np.array([first, second, rows])
