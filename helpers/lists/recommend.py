"""Lists as people want them: a table with titles, predicted ratings and reasons."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from helpers import checks
from helpers.checks import InputError
from helpers.data.ids import as_index, locate
from helpers.data.ratings import Ratings
from helpers.fast.patterns import one_row
from helpers.lists import rerank as reranking
from helpers.lists.asking import as_table, on_offer, who_rated_what
from helpers.lists.interest import Interest
from helpers.lists.memory import once
from helpers.lists.top_n import Audience, Lists, audience_of, rank_items
from helpers.models.any_model import call_predict, is_ours
from helpers.models.base import Model
from helpers.models.bayesian.model import central_interval
from helpers.models.fold_in import NewUser
from helpers.models.pairs import Pairs, StrangerWarning


def recommend(
    model: Any,
    users: Any = None,
    n: int = 10,
    by: str = "blend",
    rerank: str | None = None,
    strength: float = 0.3,
    reasons: int = 0,
    train: Any = None,
    among: Any = None,
    scores: bool = False,
) -> pd.DataFrame:
    """The top n unseen items for each user (by default, all): user, rank, item, title, predicted_rating.

    `by` is "blend" (would choose, times would like), "rating", "interest", "popularity" or "random". `rerank` is
    "mmr", "long tail" or "genres", with a `strength` from 0 to 1. `reasons` adds that many of the user's own items to
    each, and `scores` what it was ranked by. `among` keeps the lists to those items, such as what is in stock.
    Any object with `predict(users, items)` will do as the model, if `train` says what it was fitted to.

    >>> h.recommend(h.Biases().fit(train), users=1, n=2, by="popularity")["title"].tolist()
    ['Forrest Gump', 'Pulp Fiction']
    """
    train = who_rated_what(model, train)
    offered = on_offer(train, among)
    ids = train.user_ids[train.by_user.counts > 0] if users is None else as_index(users)
    codes = locate(train.user_ids, ids)
    unknown = (codes < 0) | (train.by_user.counts[codes] == 0)
    if unknown.any():
        message = f"{unknown.sum()} user(s), such as {ids[unknown].tolist()[0]!r}, have no training ratings"
        warnings.warn(f"{message}, so get a general list.", StrangerWarning, stacklevel=2)
    asked = np.arange(len(ids))
    if rerank == "long tail":  # what is neglected depends on everyone's lists, whoever is asked about
        rated = np.flatnonzero(train.by_user.counts)
        asked = np.where(unknown, len(rated) + unknown.cumsum() - 1, rated.searchsorted(codes))
        audience = audience_of(
            model, train, train.user_ids[rated].append(ids[unknown]), np.append(rated, codes[unknown]), offered
        )
    else:
        audience = audience_of(model, train, ids, codes, offered)
    items, worth = (part[asked] for part in choose(train, audience, n, by, rerank, strength))
    table = as_table(train, ids, items)
    if is_ours(model):
        predicted = model._predict(Pairs(codes[np.nonzero(items >= 0)[0]], items[items >= 0]))
    else:
        predicted = call_predict(model, table) if len(table) else np.zeros(0)
    table["predicted_rating"] = predicted.clip(*train.scale)
    if checks.flag("scores", scores):
        table["score"] = worth[items >= 0]
    if checks.whole("reasons", reasons):
        rows, starts = train.by_user.rows_of(codes)
        table["because"] = [
            titles
            for listed, own in zip(items, np.split(rows, starts[1:-1]))
            for titles in _reasons(train, listed[listed >= 0], train.item_codes[own], train.values[own], reasons)
        ]
    return table


def recommend_new(
    model: Model,
    ratings: Mapping[Any, float] | pd.Series,
    n: int = 10,
    by: str = "blend",
    rerank: str | None = None,
    strength: float = 0.3,
    reasons: int = 2,
    level: float = 0.9,
    among: Any = None,
) -> pd.DataFrame:
    """A list for someone the model has never met, from a few `ratings` by title or id, without refitting.

    The table also has `low` and `high`, between which the rating should fall with probability `level`.

    >>> h.recommend_new(h.Biases().fit(train), {"The Lion King": 5}, n=1)["because"][0]
    ['Lion King, The']
    """
    if not is_ours(model):
        raise InputError("Only a model that predicts from its effects and factors can take in a new user. Refit yours.")
    if not isinstance(ratings, Mapping | pd.Series):
        raise InputError(f"Give ratings by title or id, as in {{'Toy Story': 5}}, not {ratings!r:.60}.")
    if rerank == "long tail":
        raise InputError("The long-tail boost shares items among many lists. For one new user, choose mmr or genres.")
    train = model.train
    rated = np.array([train.catalogue.find(item) for item, _ in ratings.items()], np.int32)
    values = np.array(
        [checks.number(f"The rating of {item!r}", value, *train.scale) for item, value in ratings.items()]
    )
    if (twice := pd.Index(rated).duplicated()).any():
        raise InputError(f"{train.titles.iloc[rated[twice][0]]!r} is rated twice. Keep one of the two.")
    person, name = NewUser(model.priors_for(rated), rated, values), pd.Index([str(sorted(rated))])
    audience = Audience(
        name, one_row(rated, train.grid[1]), on_offer(train, among), lambda _: person.predictions[None].copy()
    )
    items = choose(train, audience, n, by, rerank, strength).items
    table, items = as_table(train, name, items).drop(columns="user"), items[items >= 0]
    table["predicted_rating"] = person.predictions[items].clip(*train.scale)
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


def _reasons(train: Ratings, listed: np.ndarray, rated: np.ndarray, values: np.ndarray, count: int) -> list[list[str]]:
    """Interest in an item is a sum over the rated items. Of those the person liked, these add the most to it."""
    # Someone severe may like what they rate below the mean, but not what they put in the lower half of the scale.
    own_bar = max(values.mean() if len(rated) else 0, np.mean(train.scale) + 1e-6 * train.sd)
    liked = rated[values >= min(own_bar, train.mean) - 1e-9 * train.sd]
    vectors, titles = once(Interest, train).item_vectors, train.titles.iloc[liked].to_numpy()
    return [
        [titles[at] for at in np.argsort(-shares, kind="stable")[:count] if shares[at] > 0]
        for shares in vectors[listed] @ vectors[liked].T
    ]
