"""From a prediction and its variance to an interval."""

from statistics import NormalDist

import numpy as np

from helpers import checks

LEVELS = np.array([0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98])
NORMAL_REACH = np.array([NormalDist().inv_cdf(0.5 + level / 2) for level in LEVELS])


def measure_reach(misses: np.ndarray) -> np.ndarray:
    """For each of `LEVELS`, how many standard deviations hold that share of these misses.

    It leaves the normal distribution's figure only as far as the misses show that to be wrong.
    """
    if not len(misses):
        return NORMAL_REACH
    misses, levels, normal = np.abs(misses), LEVELS[1:], NORMAL_REACH[1:]
    surprise = ((misses[:, None] <= normal).mean(axis=0) - levels) ** 2 * len(misses) / (levels * (1 - levels))
    reach = normal + surprise**2 / (surprise**2 + 4) * (np.quantile(misses, levels) - normal)
    return np.maximum.accumulate(np.append(0, reach))


def widening(misses: np.ndarray, level: float) -> float:
    """How much wider intervals must be to hold this share of some misses, which are measured in half-widths."""
    needed = np.quantile(np.abs(misses), level) if len(misses) else 1
    return float(1 + max(needed - 1, 0) * len(misses) / (len(misses) + 20))


def reach_at(level: float, reach: np.ndarray = NORMAL_REACH) -> float:
    """Between and beyond `LEVELS`, it grows as the normal distribution's does."""
    normal = NormalDist().inv_cdf(0.5 + checks.share("level", level) / 2)
    return float(np.interp(normal, NORMAL_REACH, reach) * max(normal / NORMAL_REACH[-1], 1))
