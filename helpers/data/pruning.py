"""Cutting rare items and users."""

import numpy as np

from helpers.compute import pick
from helpers.data.ratings import Ratings


def prune(ratings: Ratings, least_per_item: float = 0, least_per_user: float = 0) -> Ratings:
    """Drop items with too few ratings, then users with too few of what is left."""
    if least_per_item > 1:
        ratings = ratings.take(pick(ratings.item_counts >= least_per_item, ratings.item_codes))
    if least_per_user > 1:
        ratings = ratings.take(pick(ratings.user_counts >= least_per_user, ratings.user_codes))
    return ratings


def cutoff(counts: np.ndarray, percentile: float) -> float:
    """That percentile of the number of ratings, among those who have any."""
    return float(np.quantile(counts[counts > 0], percentile / 100))
