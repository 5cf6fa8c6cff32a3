"""How sure is a figure? A paired bootstrap that resamples users."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from helpers import checks
from helpers.fast.compute import group_sums
from helpers.fast.jit import compiled
from helpers.fast.threads import blocks, in_parallel

RESAMPLES = 1000
FEWEST_USERS = 10  # with fewer, resampling them says too little about others


class Estimate(NamedTuple):
    """A figure with its 95% interval, which is unbounded when there is too little to tell.

    >>> gain = h.Estimate(0.012, -0.003, 0.027)
    >>> f"{gain:.3f}", gain.sign
    ('0.012 (−0.003 to 0.027)', 0)
    """

    value: float
    low: float
    high: float

    @property
    def sign(self) -> int:
        """1 or -1 if the whole interval is on that side of zero, otherwise 0."""
        return int(self.low > 1e-12) - int(self.high < -1e-12)

    def __format__(self, spec: str) -> str:
        value, low, high = (fixed(each, spec or ".4f") for each in self)
        return f"{value} ({low} to {high})" if math.isfinite(self.high - self.low) else f"{value} (too few to tell)"

    def __repr__(self) -> str:
        return format(self)


def fixed(value: float, spec: str = ".4f") -> str:
    """A number with a true minus sign, and none on zero. A mean over no rows is a dash."""
    return re.sub(r"^-(?=[0.]*%?$)", "", format(value, spec)).replace("-", "−") if math.isfinite(value) else "–"


def bootstrap(users: np.ndarray, first: np.ndarray, second: np.ndarray, statistic: Callable, seed: int) -> Estimate:
    """A statistic of two means. One user's rows err together, so users are drawn whole."""
    if not len(users):
        return Estimate(np.nan, np.nan, np.nan)
    size = int(users.max()) + 1
    totals = np.column_stack([group_sums(users, np.array(row, float), size) for row in (first, second, users >= 0)])
    totals = totals[totals[:, 2] > 0]
    value = float(statistic(first.mean(), second.mean()))
    if len(totals) < FEWEST_USERS:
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
