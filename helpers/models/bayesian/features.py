"""What is known about a user or an item before looking at the values of its ratings."""

import numpy as np
from scipy.sparse import csr_array

from helpers.data.ratings import Ratings
from helpers.fast.algebra import sparse_product
from helpers.fast.patterns import leading_patterns, weighted


class Features:
    """A constant, how many ratings a row has, and whom it shares them with.

    `families` numbers the columns; the columns of one family share a penalty.
    """

    def __init__(self, rated: csr_array, count: int) -> None:
        counts = np.diff(rated.indptr)
        logs = np.log1p(counts[counts > 0])
        self._log_mean, self._log_sd = logs.mean(), max(logs.std(), 0.5)
        self._partner_weights = np.maximum(np.bincount(rated.indices, minlength=rated.shape[1]), 1) ** -0.25
        self._basis = np.zeros((rated.shape[1], 0), np.float32)
        if count:
            values, basis = leading_patterns(self._weighted(rated), count)
            self._basis = basis * np.float32(np.sqrt(len(logs) / np.square(values).sum()))
        octaves = np.log2(np.maximum(np.arange(self._basis.shape[1]), 1)).astype(int)
        self.families = np.concatenate([[0, 1, 1], 2 + octaves]).astype(int)
        seen = self._measure(rated)[counts > 0]
        self._range = seen.min(axis=0), seen.max(axis=0)
        self._newcomer = seen[logs <= np.quantile(logs, 0.25)].mean(axis=0)

    def of(self, rated: csr_array) -> np.ndarray:
        """A regression cannot be trusted beyond the range that it has seen, so features are held within it.

        A row with no ratings is taken to be like those with few.
        """
        features = self._measure(rated).clip(*self._range)
        features[np.diff(rated.indptr) == 0] = self._newcomer
        return features

    def _measure(self, rated: csr_array) -> np.ndarray:
        activity = (np.log1p(np.diff(rated.indptr)) - self._log_mean) / self._log_sd
        columns = np.column_stack([np.full(len(activity), 3), activity, activity**2 - 1])
        return np.hstack([columns, sparse_product(self._weighted(rated), self._basis)], dtype=np.float32)

    def _weighted(self, rated: csr_array) -> csr_array:
        return weighted(rated, np.maximum(np.diff(rated.indptr), 1) ** -0.5, self._partner_weights)


def item_details(ratings: Ratings) -> list[np.ndarray]:
    """A family of columns for genres, and one for the release year as a broken line, where the data has them."""
    families = [ratings.genres.to_numpy(float)] if ratings.genres.shape[1] else []
    years = ratings.items["year"].to_numpy(float, na_value=np.nan)
    rated = ratings.by_item.counts > 0
    if np.isfinite(years[rated]).any():
        knots = np.unique(np.nanquantile(years[rated], np.linspace(0, 1, 10)))
        families.append(np.nan_to_num(np.column_stack([np.interp(years, knots, peak) for peak in np.eye(len(knots))])))
    return [family - family[rated].mean(axis=0) for family in families]
