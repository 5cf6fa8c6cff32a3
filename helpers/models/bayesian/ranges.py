"""From a prediction and its variance to an interval."""

from statistics import NormalDist

import numpy as np

from helpers import checks

LEVELS = np.array([0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98])
NORMAL_REACH = np.array([NormalDist().inv_cdf(0.5 + level / 2) for level in LEVELS])
NORMAL_WORTH = 120  # held-out ratings


def measure_reach(misses: np.ndarray) -> np.ndarray:
    """For each of `LEVELS`, how many standard deviations hold that share of these misses. With few, it is normal."""
    if not len(misses):
        return NORMAL_REACH
    found = np.quantile(np.abs(misses), LEVELS) * (LEVELS > 0)
    return found + (NORMAL_REACH - found) * NORMAL_WORTH**2 / (NORMAL_WORTH**2 + len(misses) ** 2)


def reach_at(level: float, reach: np.ndarray = NORMAL_REACH) -> float:
    """Between and beyond `LEVELS`, it grows as the normal distribution's does."""
    normal = NormalDist().inv_cdf(0.5 + checks.share("level", level) / 2)
    return float(np.interp(normal, NORMAL_REACH, reach) * max(normal / NORMAL_REACH[-1], 1))
