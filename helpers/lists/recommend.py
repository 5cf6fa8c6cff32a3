"""Lists as people want them: a table with titles, predicted ratings and reasons."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from helpers import checks
from helpers.checks import InputError
from helpers.data.ids import locate
from helpers.data.ratings import Ratings
from helpers.fast.patterns import one_row
from helpers.lists import rerank as reranking
from helpers.lists.fold_in import NewUser
from helpers.lists.interest import interest_in
from helpers.lists.titles import catalogue_of
from helpers.lists.top_n import Audience, Lists, audience_of, rank_items
from helpers.models.base import Model, Pairs
from helpers.models.bayesian.model import central_interval


def recommend(
    model: Model,
    users: Any = None,
    n: int = 10,
    by: str = "blend",
    rerank: str | None = None,
    strength: float = 0.3,
    reasons: int = 0,
) -> pd.DataFrame:
    """The top n unseen items for each user (by default, all): user, rank, item, title, predicted_rating.

    `by` is "blend" (would watch, times would like), "rating", "popularity" or "random". `rerank` is "mmr",
    "long tail" or "genres", with a `strength` from 0 to 1. `reasons` adds that many of the user's own items to each.
    """
    train = model.train
    ids = train.user_ids[train.user_counts > 0] if users is None else pd.Index([users] if np.isscalar(users) else users)
    codes = locate(train.user_ids, ids)
    strangers = (codes < 0) | (train.user_counts[codes] == 0)
    if strangers.any():
        first = ids[strangers].tolist()[0]
        warnings.warn(
            f"{strangers.sum()} user(s), such as {first!r}, have no training ratings, so get a general list.",
            stacklevel=2,
        )
    if rerank == "long tail":  # what is neglected depends on everyone's lists, whoever is asked about
        everyone = np.union1d(np.flatnonzero(train.user_counts), codes)
        items = choose(train, audience_of(model, everyone), n, by, rerank, strength).items[everyone.searchsorted(codes)]
    else:
        items = choose(train, audience_of(model, codes), n, by, rerank, strength).items
    people, places = np.nonzero(items >= 0)
    table = _table(train, places, items[people, places], model.score(Pairs(codes[people], items[people, places])))
    table.insert(0, "user", ids[people])
    if checks.whole("reasons", reasons):
        starts, order = train.by_user
        histories = (order[starts[code] : starts[code + 1]] if code >= 0 else order[:0] for code in codes)
        table["because"] = [
            titles
            for listed, rows in zip(items, histories)
            for titles in _reasons(train, listed[listed >= 0], train.item_codes[rows], train.values[rows], reasons)
        ]
    return table


def recommend_new(
    model: Model,
    ratings: Mapping[Any, float],
    n: int = 10,
    by: str = "blend",
    rerank: str | None = None,
    strength: float = 0.3,
    reasons: int = 2,
    level: float = 0.9,
) -> pd.DataFrame:
    """A list for someone the model has never met, from a few `ratings` by title or id, without refitting.

    The table also has `low` and `high`, between which the rating should fall with probability `level`.
    """
    train = model.train
    if rerank == "long tail":
        raise InputError("The long-tail boost shares items among many lists. For one new user, choose mmr or genres.")
    rated = np.array([catalogue_of(train).find(item) for item in dict(ratings)], np.int32)
    values = np.array(
        [checks.number(f"The rating of {item!r}", value, *train.scale) for item, value in dict(ratings).items()]
    )
    if (twice := pd.Index(rated).duplicated()).any():
        raise InputError(f"{train.titles.iloc[rated[twice][0]]!r} is rated twice. Keep one of the two.")
    person = NewUser(model, rated, values)
    audience = Audience(one_row(rated, train.shape[1]), np.ones((1, 1)), person.predictions[:, None])
    items = choose(train, audience, n, by, rerank, strength).items[0]
    items = items[items >= 0]
    table = _table(train, np.arange(len(items)), items, person.predictions[items].clip(*train.scale))
    table["low"], table["high"] = central_interval(
        person.predictions[items], person.variances(items), level, train.scale
    )
    if checks.whole("reasons", reasons):
        table["because"] = _reasons(train, items, rated, values, reasons)
    return table


def choose(
    train: Ratings, audience: Audience, n: int, by: str, method: str | None = None, strength: float = 0
) -> Lists:
    """The lists as item codes."""
    checks.whole("n", n, 1)
    if method is None:
        return rank_items(train, audience, n, by)
    return reranking.rerank(
        train, audience.seen, rank_items(train, audience, n * reranking.SHORTLIST, by), n, method, strength
    )


def _table(train: Ratings, places: np.ndarray, items: np.ndarray, predicted: np.ndarray) -> pd.DataFrame:
    titles = train.titles.array.take(items)
    return pd.DataFrame(
        {"rank": places + 1, "item": train.item_ids[items], "title": titles, "predicted_rating": predicted}
    )


def _reasons(train: Ratings, listed: np.ndarray, rated: np.ndarray, values: np.ndarray, count: int) -> list[list[str]]:
    """Interest in an item is a sum over the rated items. Of those the person liked, these add the most to it."""
    liked = rated[values >= min(values.mean(), train.mean) - 1e-9] if len(rated) else rated
    vectors, titles = interest_in(train).item_vectors, train.titles.iloc[liked].to_numpy()
    return [
        [titles[at] for at in np.argsort(-shares, kind="stable")[:count] if shares[at] > 0]
        for shares in vectors[listed] @ vectors[liked].T
    ]
