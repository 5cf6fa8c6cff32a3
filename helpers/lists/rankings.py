"""What lists can be ranked by."""

import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit

from helpers import checks
from helpers.data.ids import as_text
from helpers.data.ratings import Ratings
from helpers.fast.jit import compiled
from helpers.lists.history import History, is_liked
from helpers.lists.interest import tuned_interest
from helpers.lists.memory import once
from helpers.lists.top_n import Lists, Products, Scorer, lengths, top_n
from helpers.models.pairs import Pairs
from helpers.models.parts import Parts

RANKINGS = ["blend", "rating", "interest", "popularity", "trending", "random"]


class Audience(NamedTuple):
    """People who want lists, and what each has rated. The code -1 is someone unknown."""

    ids: pd.Index
    codes: np.ndarray
    history: History


# A model's parts or, if it has none, what gives its predictions for people's ids and items' codes.
Predictor = Parts | Callable[[pd.Index, np.ndarray], np.ndarray]
Ranking = Callable[[Audience, int], Lists]


def ranking(train: Ratings, predictor: Predictor, by: str, offered: np.ndarray) -> Ranking:
    """What makes the top n for an audience. A blend ranks by interest times the chance of liking."""

    def predict(people: Audience, who: np.ndarray, items: np.ndarray) -> np.ndarray:
        if isinstance(predictor, Parts):
            return predictor.predict(Pairs(people.codes[who], items))
        return predictor(people.ids[who], items)

    def by_interest(people: Audience, n: int) -> Lists:
        def liking(who: np.ndarray, items: np.ndarray) -> np.ndarray:
            middle, width = once(_liking_curve, train)
            return 0.5 + 0.5 * np.tanh(((predict(people, who, items) - middle) / (2 * width)).clip(-15, 15))

        scorer = once(tuned_interest, train).scorer(people.history, offered)
        return top_n(scorer, people.history.seen, n, liking if by == "blend" else None)

    def by_asking(people: Audience, n: int) -> Lists:
        def table(who: np.ndarray, items: np.ndarray) -> np.ndarray:
            return predict(people, who.repeat(len(items)), np.tile(items, len(who))).reshape(len(who), -1)

        return top_n(Scorer(np.flatnonzero(offered).astype(np.int32), table), people.history.seen, n)

    if checks.one_of("ranking", by, RANKINGS) in ("blend", "interest"):
        return by_interest
    if by == "random":
        return lambda people, n: _at_random(people, n, offered)
    if by in ("popularity", "trending"):
        counts = train.by_item.counts.astype(float) if by == "popularity" else once(_trending, train)
        nothing = [np.zeros((size, 0)) for size in train.grid]
        predictor = Parts(0, np.zeros(train.grid[0]), counts, *nothing)
    if not isinstance(predictor, Parts):
        return by_asking
    scorer = predictions(predictor, offered)
    return lambda people, n: top_n(scorer(people.codes), people.history.seen, n)


def predictions(parts: Parts, offered: np.ndarray) -> Callable[[np.ndarray], Scorer]:
    """What scores the users with these codes by their predicted ratings."""
    # What most users' factors share is moved into the items' effects, and the reverse, which leaves less to bound.
    sides = parts.user_factors, parts.item_factors
    user_centre, item_centre = (np.median(side[:: 1 + len(side) // 1000], axis=0) for side in sides)
    vectors, items = parts.item_factors - item_centre, np.flatnonzero(offered)
    effects = parts.item_effects + vectors @ user_centre
    usual = float(np.quantile(lengths(parts.user_factors[:: 1 + len(sides[0]) // 1000] - user_centre), 0.9))
    order = items[np.argsort(-(effects + usual * lengths(vectors))[items], kind="stable")].astype(np.int32)
    products = Products(order, effects, vectors, np.arange(len(offered)), usual)

    def scorer(codes: np.ndarray) -> Scorer:
        factors, own = parts.user_factors[codes] * (codes >= 0)[:, None], parts.user_effects[codes] * (codes >= 0)
        return products.scorer(factors - user_centre, parts.mean + own + factors @ item_centre)

    return scorer


def _liking_curve(train: Ratings) -> tuple[float, float]:
    """The middle and width of a logistic curve in the prediction. At the mean, it is the share of ratings liked."""
    width = train.sd / 2 or 1.0
    return train.mean - width * logit(is_liked(train.values, train).mean().clip(1e-6, 1 - 1e-6)), width


def _trending(train: Ratings) -> np.ndarray:
    """Each item's count in the newest tenth of the ratings, plus a fraction that breaks ties by its count in all."""
    if train.times is None or np.isnan(train.times).all():
        raise checks.InputError(f"What is trending needs times, and {train.name} has none. Rank by popularity.")
    newest = train.item_codes[train.times >= np.nanquantile(train.times, 0.9)]
    return np.bincount(newest, minlength=train.grid[1]) + train.by_item.counts / (len(train) + 1)


def _at_random(people: Audience, n: int, offered: np.ndarray) -> Lists:
    """A person's luck is their own, whoever else is asked about."""
    items = np.full((len(people.ids), max(1, min(n, offered.sum()))), -1, np.int32)
    seeds = np.array([zlib.crc32(text.encode()) for text in as_text(people.ids).tolist()], np.uint64)
    _draw(
        seeds, people.history.seen.indptr, people.history.seen.indices, np.flatnonzero(offered), offered.copy(), items
    )
    return Lists(items, np.where(items >= 0, 1 - np.arange(items.shape[1]) / max(1, offered.sum()), -np.inf))


@compiled
def _draw(
    seeds: np.ndarray, starts: np.ndarray, seen: np.ndarray, stock: np.ndarray, free: np.ndarray, lists: np.ndarray
) -> None:
    for person, state in enumerate(seeds):
        own = seen[starts[person] : starts[person + 1]]
        own = own[free[own]]
        free[own], drawn = False, lists[person, : len(stock) - len(own)]
        for place in range(len(drawn)):
            while drawn[place] < 0 or not free[drawn[place]]:
                state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)  # Knuth's generator
                drawn[place] = stock[(state >> np.uint64(32)) % np.uint64(len(stock))]
            free[drawn[place]] = False
        free[own] = free[drawn] = True
