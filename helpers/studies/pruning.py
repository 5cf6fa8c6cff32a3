"""Cutting rare items and users."""

import numpy as np
import pandas as pd

from helpers.data.ratings import Ratings
from helpers.fast.compute import group_counts, pick


def survivors(ratings: Ratings, least_per_item: float, least_per_user: float) -> np.ndarray:
    """The rows left after dropping items with too few ratings, and then users with too few of the rest."""
    keep = pick(ratings.by_item.counts >= least_per_item, ratings.item_codes)
    user_counts = ratings.by_user.counts - group_counts(ratings.user_codes[~keep], ratings.grid[0])
    return keep & pick(user_counts >= least_per_user, ratings.user_codes)


def prune(ratings: Ratings, least_per_item: float, least_per_user: float) -> Ratings:
    keeps_all = max(least_per_item, least_per_user) <= 1
    return ratings if keeps_all else ratings.take(survivors(ratings, least_per_item, least_per_user))


def cutoff(counts: pd.Series, percentile: float) -> float:
    """That percentile of the number of ratings, among those who have any."""
    return float(np.quantile(counts[counts > 0], percentile / 100))
