"""Cutting rare items and users."""

import numpy as np

from helpers.data.ratings import Ratings
from helpers.fast.compute import group_counts, pick


def survivors(ratings: Ratings, least_per_item: float, least_per_user: float) -> np.ndarray:
    """The rows left after dropping items with too few ratings, and then users with too few of the rest."""
    keep = pick(ratings.item_counts >= least_per_item, ratings.item_codes)
    user_counts = ratings.user_counts - group_counts(ratings.user_codes[~keep], ratings.shape[0])
    return keep & pick(user_counts >= least_per_user, ratings.user_codes)


def prune(ratings: Ratings, least_per_item: float, least_per_user: float) -> Ratings:
    if max(least_per_item, least_per_user) <= 1:
        return ratings
    return ratings.take(survivors(ratings, least_per_item, least_per_user))


def cutoff(counts: np.ndarray, percentile: float) -> float:
    """That percentile of the number of ratings, among those who have any."""
    return float(np.quantile(counts[counts > 0], percentile / 100))
