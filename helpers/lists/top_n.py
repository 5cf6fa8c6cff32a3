"""The best unseen items for many people, a block of people at a time."""

import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import expit

from helpers import checks
from helpers.data.ids import as_text
from helpers.data.ratings import Ratings
from helpers.fast.compute import blocks, in_parallel, pick, vectorised
from helpers.lists.interest import Interest
from helpers.lists.memory import once
from helpers.models.any_model import call_predict, is_ours

RANKINGS = ["blend", "rating", "interest", "popularity", "random"]
BLOCK_CELLS = 2**21


class Lists(NamedTuple):
    """A row for each person, best first. A short list is padded with the item code -1."""

    items: np.ndarray
    scores: np.ndarray


class Audience(NamedTuple):
    """People who want lists, what each has rated, and a block of them's predicted ratings of every item."""

    ids: pd.Index
    seen: csr_array
    offered: np.ndarray
    predict: Callable[[slice], np.ndarray]
    vectors: tuple[np.ndarray, np.ndarray] | None = None  # whose products are the predictions, if there are such


def audience_of(model: Any, train: Ratings, ids: pd.Index, codes: np.ndarray, offered: np.ndarray) -> Audience:
    """The code -1 is someone unknown."""
    rows, starts = train.by_user.rows_of(codes)
    seen = csr_array((np.ones(len(rows), np.float32), pick(train.item_codes, rows), starts), (len(ids), train.grid[1]))
    if is_ours(model):
        users, items = model._parts().vectors(codes)
        return Audience(ids, seen, offered, lambda rows: users[rows] @ items.T, (users, items))

    def predict(rows: slice) -> np.ndarray:
        scores = np.zeros((len(ids[rows]), train.grid[1]))
        asked = pd.MultiIndex.from_product([ids[rows], train.item_ids[offered]], names=["user", "item"])
        scores[:, offered] = call_predict(model, asked.to_frame(index=False)).reshape(len(scores), -1)
        return scores

    return Audience(ids, seen, offered, predict)


def rank_items(train: Ratings, audience: Audience, n: int, by: str = "blend") -> Lists:
    """A blend ranks by interest times the chance of liking; the others by what they name."""
    ids, seen, offered, predict, vectors = audience
    if checks.one_of("ranking", by, RANKINGS) == "rating":
        return top_n(offered, seen, n, predict)
    if by == "popularity":
        return top_n(
            offered, seen, n, lambda rows: np.tile(train.by_item.counts.astype(np.float32), (len(ids[rows]), 1))
        )
    if by == "random":  # a person's luck is their own, whoever else is asked about
        streams = [np.random.default_rng(zlib.crc32(text.encode())) for text in as_text(ids)]
        return top_n(offered, seen, n, lambda rows: np.array([each.random(train.grid[1]) for each in streams[rows]]))
    interest = once(Interest, train)
    tastes = interest.user_vectors(seen)

    def interests(rows: slice) -> np.ndarray:
        return tastes[rows] @ interest.item_vectors.T

    if by == "interest":
        return top_n(offered, seen, n, interests)
    # Liking is a logistic curve in the predicted rating, even a quarter of a standard deviation below the median.
    width = train.sd / 2 or 1.0
    middle = np.median(train.values[:: max(1, len(train) // 100_000)]) - train.sd / 4
    if vectors is None:
        return top_n(
            offered, seen, n, lambda rows: interests(rows).clip(1e-9) * expit((predict(rows) - middle) / width)
        )
    users, items = vectors
    log_odds = np.hstack([users / width, np.full((len(users), 1), -middle / width)], dtype=np.float32)
    return top_n(
        offered, seen, n, interests, (log_odds, np.hstack([items, np.ones((len(items), 1))], dtype=np.float32))
    )


def top_n(
    offered: np.ndarray,
    seen: csr_array,
    n: int,
    scores_of: Callable[[slice], np.ndarray],
    liking: tuple[np.ndarray, np.ndarray] | None = None,
) -> Lists:
    """Each person's n highest scores, among items that they have not rated and someone has. Ties go to the lower id.

    With `liking`, each score is multiplied by the logistic function of the product of the two sides' vectors.
    """
    people, n = seen.shape[0], min(n, len(offered))
    lists = Lists(np.full((people, n), -1, np.int32), np.full((people, n), -np.inf))
    users, items = liking or (np.zeros((people, 0), np.float32), np.zeros((0, 0), np.float32))

    def select(rows: slice) -> None:
        history = seen.indptr[rows.start : rows.stop + 1], seen.indices
        _select(scores_of(rows), *history, offered, users[rows], items, lists.items[rows], lists.scores[rows])

    in_parallel(select, blocks(people, max(16, BLOCK_CELLS // len(offered))), "Lists")
    return lists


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
