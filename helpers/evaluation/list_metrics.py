"""How good a set of lists is. Libraries define these differently, so each definition is given here."""

import numpy as np
import pandas as pd

from helpers import checks
from helpers.checks import InputError
from helpers.data.ids import as_index, locate
from helpers.data.ratings import Ratings
from helpers.fast.threads import blocks
from helpers.lists.history import is_liked
from helpers.lists.likeness import Likeness
from helpers.lists.memory import once
from helpers.reading.load import as_ratings


def evaluate_lists(
    lists: pd.DataFrame,
    train: Ratings | pd.DataFrame,
    test: Ratings | pd.DataFrame,
    n: int | None = None,
    per_user: bool = False,
) -> pd.Series | pd.DataFrame:
    """nDCG, recall, diversity, novelty, coverage and Gini of a table of user, rank and item, over the users in it.

    An item is relevant to a user who gave it, in `test`, at least the median training rating. With `per_user`, the
    result has the hits, nDCG and recall of each user who has a relevant item, for `compare`.

    >>> lists = h.recommend(h.Biases().fit(train), by="popularity")
    >>> round(float(h.evaluate_lists(lists, train, test)["ndcg"]), 2)
    0.15
    """
    train, test = as_ratings(train), as_ratings(test)
    users, items = _as_grid(lists, train, n)
    accuracy, real = _accuracy(users, items, train, test), items >= 0
    if checks.flag("per_user", per_user):
        return accuracy
    counts = train.by_item.counts
    exposure = np.bincount(items[real], minlength=len(counts))[counts > 0]
    surprise = -np.log2(np.maximum(counts, 1) / train.n_users)  # of an item, from its share of raters
    figures = {
        "ndcg": accuracy["ndcg"],
        "recall": accuracy["recall"],
        "diversity": intra_list_diversity(items, once(Likeness, train)),
        "novelty": (surprise[items] * real).sum(axis=1) / np.maximum(real.sum(axis=1), 1),
        "coverage": exposure > 0,  # of the items with a training rating
    }
    return pd.Series(
        {name: each.mean() if len(each) else 0.0 for name, each in figures.items()} | {"gini": gini(exposure)}
    )


def _as_grid(lists: pd.DataFrame, train: Ratings, n: int | None) -> tuple[pd.Index, np.ndarray]:
    """The users, and a row of item codes for each, padded with -1. Ranks may start at 0 or at 1."""
    if not isinstance(lists, pd.DataFrame) or not {"user", "rank", "item"} <= set(lists):
        raise InputError("Lists must be a DataFrame with the columns user, rank and item, as recommend gives.")
    (rows, users), codes = as_index(lists["user"]).factorize(), locate(train.item_ids, lists["item"])
    ranks = pd.to_numeric(lists["rank"], errors="coerce").to_numpy(float)
    if not ((ranks >= 0) & (ranks % 1 == 0)).all():
        raise InputError("Ranks must be whole numbers that count from 0 or from 1.")
    if (codes < 0).any():
        raise InputError(
            "The lists hold items that are not in the training set. Pass the set that the model was fitted to."
        )
    places = ranks.astype(int) - (ranks > 0).all()
    if not all(pd.Index(rows * (each.max(initial=0) + np.int64(1)) + each).is_unique for each in (places, codes)):
        raise InputError("A user's list holds the same rank, or the same item, twice.")
    n = places.max(initial=0) + 1 if n is None else checks.whole("n", n, 1)
    items = np.full((len(users), n), -1, np.int32)
    items[rows[places < n], places[places < n]] = codes[places < n]
    return users.rename("user"), items


def _accuracy(users: pd.Index, items: np.ndarray, train: Ratings, test: Ratings) -> pd.DataFrame:
    """nDCG is the hits discounted by log2(1 + rank), over the most that was possible."""
    liked = test.take(is_liked(test.values, train))
    whose, which = locate(test.user_ids, users), np.append(locate(test.item_ids, train.item_ids), -1)[items]
    relevant = pd.Index(liked.user_codes * np.int64(test.grid[1]) + liked.item_codes).unique()
    keys = whose[:, None] * np.int64(test.grid[1]) + which
    hits = (relevant.get_indexer(keys.ravel()).reshape(items.shape) >= 0) & (which >= 0)
    wanted = np.append(liked.by_user.counts, 0)[whose]
    hits, users, wanted = hits[wanted > 0], users[wanted > 0], wanted[wanted > 0]
    discounts = 1 / np.log2(np.arange(items.shape[1]) + 2)
    ndcg = (hits * discounts).sum(axis=1) / discounts.cumsum()[wanted.clip(max=len(discounts)) - 1]
    return pd.DataFrame({"hits": hits.sum(axis=1), "ndcg": ndcg, "recall": hits.sum(axis=1) / wanted}, users)


def intra_list_diversity(items: np.ndarray, likeness: Likeness) -> np.ndarray:
    """For each list, 1 less the mean similarity, as `similar` gives it, of its pairs of items; 0 if it has no pair."""
    size, n, total = (items >= 0).sum(axis=1), items.shape[1], np.zeros(len(items))
    for rows in blocks(len(items), max(1, 2**24 // n**2)):
        pairs = likeness.between(items[rows].ravel(), items[rows].repeat(n, axis=0)).reshape(-1, n, n)
        total[rows] = pairs.sum(axis=(1, 2)) - pairs.trace(axis1=1, axis2=2)
    return np.where(size > 1, 1 - total / np.maximum(size * (size - 1), 1), 0)


def gini(exposure: np.ndarray) -> float:
    """0 when every item is shown equally often, and near 1 when one item takes all. Items never shown count."""
    size = len(exposure)
    return float((2 * np.arange(1, size + 1) - size - 1) @ np.sort(exposure) / (size * max(exposure.sum(), 1)))
