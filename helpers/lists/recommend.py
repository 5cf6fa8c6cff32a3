"""Lists as people want them: a table with titles, predicted ratings and reasons."""

import warnings
from collections.abc import Mapping
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from helpers import checks
from helpers.checks import InputError
from helpers.data.ids import as_index, locate
from helpers.data.ratings import Ratings
from helpers.fast.threads import blocks, in_parallel, progress, serial_blas
from helpers.lists import rerank as reranking
from helpers.lists.asking import as_table, find_items, on_offer, who_rated_what
from helpers.lists.history import history, history_of
from helpers.lists.interest import tuned_interest
from helpers.lists.memory import once
from helpers.lists.rankings import Audience, Ranking, ranking
from helpers.lists.top_n import Lists, insert_best, put_in_order
from helpers.models.any_model import call_predict, is_ours
from helpers.models.base import Model
from helpers.models.bayesian.model import central_interval
from helpers.models.fold_in import NewUser
from helpers.models.pairs import Pairs, StrangerWarning
from helpers.models.parts import Parts

GROUP = 2**13  # people whose shortlists are held at a time, and among whom the long tail is shared out
MOST_RATINGS = 2**24  # in the histories that are held at a time


@serial_blas()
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

    `by` is "blend" (would choose, times would like), "rating", "interest", "popularity", "trending" (popular in the
    newest tenth of the ratings) or "random". `rerank` is "mmr", "long tail" or "genres", with a `strength` from 0 to 1.
    `among` keeps the lists to those items, such as what is in stock. `reasons` adds that many of the user's own items
    to each entry, and `scores` what it was ranked by. Any object with `predict(users, items)` will do as the model, if
    `train` says what it was fitted to.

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
        warnings.warn(f"{message}, so get a general list.", StrangerWarning, stacklevel=3)

    def ask(users: pd.Index, items: np.ndarray) -> np.ndarray:
        return call_predict(model, pd.DataFrame({"user": users, "item": train.item_ids[items]}))

    rank = ranking(train, model._parts() if is_ours(model) else ask, by, offered)
    items, worth = _in_groups(train, rank, ids, np.where(unknown, -1, codes), n, rerank, strength)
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
        rated = csr_array((train.values[rows], train.item_codes[rows], starts), (len(ids), train.grid[1]))
        table["because"] = _reasons(train, items, rated, reasons)
    return table


@serial_blas()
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
    rated = find_items(train, list(ratings.keys()))
    values = np.array(
        [checks.number(f"The rating of {item!r}", value, *train.scale) for item, value in ratings.items()]
    )
    if (twice := pd.Index(rated).duplicated()).any():
        raise InputError(f"{train.titles.iloc[rated[twice][0]]!r} is rated twice. Keep one of the two.")
    person, name = NewUser(model._prior_for(rated), rated, values), pd.Index([str(sorted(rated))])
    starts = np.array([0, len(rated)], np.int32)
    parts = Parts(0, np.zeros(1), person.predictions, np.zeros((1, 0)), np.zeros((train.grid[1], 0)))
    audience = Audience(name, np.zeros(1, np.int32), history(train, rated, values, starts))
    items = _choose(train, ranking(train, parts, by, on_offer(train, among)), audience, n, rerank, strength).items
    table, items = as_table(train, name, items).drop(columns="user"), items[items >= 0]
    table["predicted_rating"] = person.predictions[items].clip(*train.scale)
    table["low"], table["high"] = central_interval(
        person.predictions[items], person.variances(items), level, train.scale
    )
    if checks.whole("reasons", reasons):
        table["because"] = _reasons(train, items[None], csr_array((values, rated, starts), (1, train.grid[1])), reasons)
    return table


def _choose(train: Ratings, rank: Ranking, people: Audience, n: int, method: str | None, strength: float) -> Lists:
    checks.whole("n", n, 1)
    if method is None:
        return rank(people, n)
    longer = n * (reranking.TAIL_SHORTLIST if method == "long tail" else reranking.SHORTLIST)
    return reranking.rerank(train, people.history.seen, rank(people, longer), n, method, strength)


def _in_groups(
    train: Ratings, rank: Ranking, ids: pd.Index, codes: np.ndarray, n: int, method: str | None, strength: float
) -> Lists:
    """What the long tail finds neglected depends on the lists of a whole group, whoever in it is asked about."""
    if not len(ids):
        return _choose(train, rank, Audience(ids, codes, history_of(train, codes)), n, method, strength)
    places = np.arange(len(ids))
    if method == "long tail":
        known = np.flatnonzero(train.by_user.counts)
        count = -(-len(known) // GROUP)
        groups = [known[first::count] for first in np.unique(known.searchsorted(codes[codes >= 0]) % count)]
        crowds = [(train.user_ids[group], group) for group in groups]
        crowds += [(ids[codes < 0], codes[codes < 0])] if (codes < 0).any() else []
        everyone = np.concatenate([group for _, group in crowds])
        places[codes >= 0] = pd.Index(everyone[everyone >= 0]).get_indexer(codes[codes >= 0])
        places[codes < 0] = np.flatnonzero(everyone < 0)
    else:
        most = 8 * GROUP if method else 1 + MOST_RATINGS * train.n_users // len(train)
        crowds = [(ids[rows], codes[rows]) for rows in blocks(len(ids), most)]
    audiences = (Audience(*crowd, history_of(train, crowd[1])) for crowd in progress(crowds, "Groups"))
    lists = [_choose(train, rank, people, n, method, strength) for people in audiences]
    return Lists(*(np.concatenate(part)[places] for part in zip(*lists)))


def _reasons(train: Ratings, lists: np.ndarray, rated: csr_array, count: int) -> list[list[str]]:
    """Interest in an item is a sum over the rated items. Of those the person liked, these add the most to it."""
    # Someone severe may like what they rate below the mean, but not what they put in the lower half of the scale.
    counts = np.diff(rated.indptr)
    bars = np.maximum(rated.sum(axis=1) / counts.clip(1), np.mean(train.scale) + 1e-6 * train.sd)
    is_liked = rated.data >= np.repeat(bars.clip(max=train.mean) - 1e-9 * train.sd, counts)
    liked = csr_array((is_liked, rated.indices, rated.indptr), rated.shape)
    who, listed, interest = np.nonzero(lists >= 0)[0], lists[lists >= 0], once(tuned_interest, train)
    best = Lists.empty(len(who), min(count, max(1, counts.max(initial=0))), 0.0)

    def explain(rows: slice) -> None:
        entries, items = liked[who[rows]].nonzero()
        insert_best(entries + rows.start, items, interest.owed_to(listed[rows][entries], items), *best)

    in_parallel(explain, blocks(len(who), 2**14), "Reasons")
    put_in_order(*best)
    titles = iter(train.titles.array.take(best.items[best.items >= 0]).tolist())
    return [list(islice(titles, size)) for size in (best.items >= 0).sum(axis=1).tolist()]
