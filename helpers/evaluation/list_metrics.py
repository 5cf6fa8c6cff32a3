"""How good a set of lists is. Libraries define these differently, so each definition is given here."""

import numpy as np
import pandas as pd

from helpers import checks
from helpers.checks import InputError
from helpers.data.ids import locate
from helpers.data.ratings import Ratings
from helpers.fast.compute import blocks
from helpers.lists.interest import interest_in


class ListJudge:
    """Scores lists of item codes, a row for each of `users`. An empty list scores 0.

    An item is relevant to a user who gave it, in `test`, at least the median training rating.
    """

    def __init__(self, train: Ratings, test: Ratings, users: np.ndarray) -> None:
        self._train, self._users = train, users
        liked = test.take(test.values >= np.median(train.values))
        whose = locate(train.user_ids, test.user_ids)[liked.user_codes]
        which = locate(train.item_ids, test.item_ids)[liked.item_codes]
        self._relevant = pd.Index(self._keys(whose, which)[(whose >= 0) & (which >= 0)])
        self._wanted = np.append(np.bincount(whose[whose >= 0], minlength=train.shape[0]), 0)[users]

    def ndcg(self, items: np.ndarray) -> np.ndarray:
        """For each user with a relevant item: hits discounted by log2(1 + rank), over the most that was possible."""
        discounts = 1 / np.log2(np.arange(items.shape[1]) + 2)
        judged = self._wanted > 0
        return (
            self._hits(items)[judged]
            @ discounts
            / discounts.cumsum()[self._wanted[judged].clip(max=len(discounts)) - 1]
        )

    def summary(self, items: np.ndarray) -> pd.Series:
        train, judged, real = self._train, self._wanted > 0, items >= 0
        exposure = np.bincount(items[real], minlength=train.shape[1])[train.item_counts > 0]
        surprise = -np.log2(np.maximum(train.item_counts, 1) / train.n_users)  # of an item, from its share of raters
        return pd.Series(
            {
                "ndcg": _mean(self.ndcg(items)),
                "recall": _mean(self._hits(items)[judged].sum(axis=1) / self._wanted[judged]),
                "diversity": _mean(intra_list_diversity(items, interest_in(train).directions)),
                "novelty": _mean((surprise[items] * real).sum(axis=1) / np.maximum(real.sum(axis=1), 1)),
                "coverage": _mean(exposure > 0),  # of the items with a training rating
                "gini": gini(exposure),
            }
        )

    def _hits(self, items: np.ndarray) -> np.ndarray:
        found = self._relevant.get_indexer(self._keys(self._users[:, None], items).ravel())
        return (found.reshape(items.shape) >= 0) & (items >= 0)

    def _keys(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        return users.astype(np.int64) * self._train.shape[1] + items


def intra_list_diversity(items: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """For each list, 1 less the mean cosine between its pairs of items; 0 if it has no pair."""
    diversity = np.zeros(len(items))
    for rows in blocks(len(items), 4096):
        real = items[rows] >= 0
        vectors, size = directions[items[rows]] * real[:, :, None], real.sum(axis=1)
        cosines = np.square(vectors.sum(axis=1)).sum(axis=1) - np.square(vectors).sum(axis=(1, 2))
        diversity[rows] = np.where(size > 1, 1 - cosines / np.maximum(size * (size - 1), 1), 0)
    return diversity


def gini(exposure: np.ndarray) -> float:
    """0 when every item is shown equally often, and near 1 when one item takes all. Items never shown count."""
    size = len(exposure)
    return float((2 * np.arange(1, size + 1) - size - 1) @ np.sort(exposure) / (size * max(exposure.sum(), 1)))


def evaluate_lists(lists: pd.DataFrame, train: Ratings, test: Ratings, n: int | None = None) -> pd.Series:
    """nDCG, recall, diversity, novelty, coverage and Gini of a table from `recommend`, over the users in it."""
    n = int(lists["rank"].to_numpy().max(initial=1)) if n is None else checks.whole("n", n, 1)
    lists = lists[lists["rank"] <= n]
    rows, users = pd.factorize(lists["user"])
    items, codes = np.full((len(users), n), -1), locate(train.item_ids, lists["item"])
    if (codes < 0).any():
        raise InputError(
            "The lists hold items that are not in the training set. Pass the set that the model was fitted to."
        )
    items[rows, lists["rank"] - 1] = codes
    return ListJudge(train, test, locate(train.user_ids, users)).summary(items)


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else 0.0
