"""The best unseen items for many people, a block of people at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from helpers import checks
from helpers.data.ratings import Ratings
from helpers.fast.compute import blocks, in_parallel, vectorised
from helpers.lists.interest import interest_in
from helpers.models.base import Model

RANKINGS = ["blend", "rating", "popularity", "random"]
BLOCK_CELLS = 2**21


class Lists(NamedTuple):
    """A row for each person, best first. A short list is padded with the item code -1."""

    items: np.ndarray
    scores: np.ndarray


class Audience(NamedTuple):
    """People who want lists: what each has rated, and vectors whose products are their predicted ratings."""

    seen: csr_array
    user_vectors: np.ndarray
    item_vectors: np.ndarray


def audience_of(model: Model, users: np.ndarray) -> Audience:
    """`users` are codes, where -1 is someone unknown."""
    starts, order = model.train.by_user
    counts = np.where(users >= 0, model.train.user_counts[users], 0)
    own_starts = np.append(0, np.cumsum(counts)).astype(np.int32)
    items = _gather(starts[users], own_starts, order, model.train.item_codes)
    seen = csr_array((np.ones(len(items), np.float32), items, own_starts), shape=(len(users), model.train.shape[1]))
    return Audience(seen, *model.vectors(users))


def rank_items(train: Ratings, audience: Audience, n: int, by: str = "blend") -> Lists:
    """ "blend" ranks by interest times the chance of liking; the others by what they name."""
    seen, users, items = audience
    if checks.one_of("ranking", by, RANKINGS) == "rating":
        return top_n(train, seen, n, lambda rows: users[rows] @ items.T)
    if by == "popularity":
        return top_n(train, seen, n, lambda rows: np.tile(train.item_counts.astype(np.float32), (len(users[rows]), 1)))
    if by == "random":
        return top_n(
            train,
            seen,
            n,
            lambda rows: np.random.default_rng(rows.start).random((len(users[rows]), len(items)), np.float32),
        )
    interest = interest_in(train)
    tastes = interest.user_vectors(seen)
    # Liking is a logistic curve in the predicted rating, even a quarter of a standard deviation below the median.
    width = train.spread / 2 or 1.0
    middle = np.median(train.values[:: max(1, len(train) // 100_000)]) - train.spread / 4
    log_odds = np.hstack([users / width, np.full((len(users), 1), -middle / width)], dtype=np.float32)
    liking = log_odds, np.hstack([items, np.ones((len(items), 1))], dtype=np.float32)
    return top_n(train, seen, n, lambda rows: tastes[rows] @ interest.item_vectors.T, liking)


def top_n(
    train: Ratings,
    seen: csr_array,
    n: int,
    scores_of: Callable[[slice], np.ndarray],
    liking: tuple[np.ndarray, np.ndarray] | None = None,
) -> Lists:
    """Each person's n highest scores, among items that they have not rated and someone has. Ties go to the lower id.

    With `liking`, each score is multiplied by the logistic function of the product of the two sides' vectors.
    """
    people, n = seen.shape[0], min(n, train.shape[1])
    lists = Lists(np.full((people, n), -1, np.int32), np.full((people, n), -np.inf))
    users, items = liking or (np.zeros((people, 0), np.float32), np.zeros((0, 0), np.float32))
    offered = train.item_counts > 0

    def select(rows: slice) -> None:
        history = seen.indptr[rows.start : rows.stop + 1], seen.indices
        _select(scores_of(rows), *history, offered, users[rows], items, lists.items[rows], lists.scores[rows])

    in_parallel(select, blocks(people, max(16, BLOCK_CELLS // train.shape[1])), "Lists")
    return lists


@vectorised
def _gather(firsts: np.ndarray, starts: np.ndarray, order: np.ndarray, codes: np.ndarray) -> np.ndarray:
    gathered = np.empty(starts[-1], np.int32)
    for person in range(len(firsts)):
        for at in range(starts[person + 1] - starts[person]):
            gathered[starts[person] + at] = codes[order[firsts[person] + at]]
    return gathered


@vectorised
def _select(
    scores: np.ndarray,
    starts: np.ndarray,
    seen: np.ndarray,
    offered: np.ndarray,
    users: np.ndarray,
    items: np.ndarray,
    best_items: np.ndarray,
    best_scores: np.ndarray,
) -> None:
    last, blend = best_items.shape[1] - 1, users.shape[1] > 0
    for person in range(len(scores)):
        row, chosen, kept = scores[person], best_items[person], best_scores[person]
        for at in range(starts[person], starts[person + 1]):
            row[seen[at]] = -np.inf
        bar = -np.inf  # liking is at most 1, so a score at or below this needs no closer look
        for item in range(len(row)):
            if row[item] <= bar or not offered[item]:
                continue
            score = np.float64(row[item])
            if blend:
                log_odds = np.float32(0)
                for column in range(users.shape[1]):
                    log_odds += users[person, column] * items[item, column]
                score = max(score, 1e-9) / (1 + np.exp(-log_odds))  # among the uninteresting, liking decides
            if score > kept[last]:
                place = last
                while place > 0 and kept[place - 1] < score:
                    chosen[place], kept[place] = chosen[place - 1], kept[place - 1]
                    place -= 1
                chosen[place], kept[place] = item, score
                bar = kept[last] if not blend or kept[last] >= 1e-9 else -np.inf
