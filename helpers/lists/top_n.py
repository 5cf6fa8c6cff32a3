"""The best unseen items for many people. Each person's search ends when no item that is left could make their list."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from helpers.fast.jit import compiled, vectorised
from helpers.fast.threads import blocks, in_parallel

PEOPLE, CELLS = 1024, 2**19  # that are scored at a time
FLOOR = 1e-12  # of a score that is to be weighted, so that among the uninteresting the weight decides


class Lists(NamedTuple):
    """A row for each person, best first. A short list is padded with the item code -1."""

    items: np.ndarray
    scores: np.ndarray

    @classmethod
    def empty(cls, rows: int, n: int, bar: float = -np.inf) -> "Lists":
        """Only a score above `bar` can enter them."""
        return cls(np.full((rows, n), -1, np.int32), np.full((rows, n), bar))


class Scorer(NamedTuple):
    """People are given as positions among those who want lists, and items as codes."""

    order: np.ndarray  # the items on offer, the most promising first
    table: Callable[[np.ndarray, np.ndarray], np.ndarray]  # these people's scores for all these items
    ceiling: Callable[[np.ndarray, int], Any] = lambda who, start: np.inf  # of their scores, from this place on
    favourites: Callable[[slice], csr_array] | None = None  # scores that replace the table's, and know no ceiling


class Products:
    """Scores of the form: the person's offset + the item's effect + their vector · its vector.

    An item's vector is the row of `vectors` that `slots` names. The ceiling is tightest for people whose vectors
    have the `usual` length.
    """

    def __init__(
        self, order: np.ndarray, effects: np.ndarray, vectors: np.ndarray, slots: np.ndarray, usual: float = 0
    ) -> None:
        self._order, self._effects, self._vectors, self._slots = order, effects, vectors, slots
        self._usual, sizes = usual, lengths(vectors)[slots]
        self._most = [np.maximum.accumulate(each[order[::-1]])[::-1] for each in (effects + usual * sizes, sizes)]

    def scorer(self, people: np.ndarray, offsets: np.ndarray | None = None) -> Scorer:
        reach = (1.0001 * lengths(people) - self._usual).clip(0)  # with room for rounding
        offsets = np.zeros(len(people), people.dtype) if offsets is None else offsets.astype(people.dtype)

        def table(who: np.ndarray, items: np.ndarray) -> np.ndarray:
            theirs = [self._vectors[self._slots[items]], self._effects[items, None], np.ones((len(items), 1))]
            own = [people[who], np.ones((len(who), 1)), offsets[who, None]]
            return np.hstack(own, dtype=people.dtype) @ np.hstack(theirs, dtype=people.dtype).T

        def ceiling(who: np.ndarray, start: int) -> np.ndarray:
            return reach[who] * self._most[1][start] + self._most[0][start] + offsets[who]

        return Scorer(self._order, table, ceiling)


def lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))


def top_n(
    scorer: Scorer, seen: csr_array, n: int, weight: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
) -> Lists:
    """Each person's n highest scores among the items that they have not rated. Ties go to the lower code.

    Scores are multiplied by the `weight`, from 0 to 1, of each pair. It is asked only about pairs that have a chance.
    """
    order, n = scorer.order, max(1, min(n, len(scorer.order)))
    lists = Lists.empty(seen.shape[0], n)
    places = np.full(seen.shape[1], -1, np.int32)
    places[order] = np.arange(len(order))

    def consider(who: np.ndarray, items: np.ndarray, scores: np.ndarray) -> None:
        if len(who):
            weighted = scores if weight is None else np.maximum(scores, FLOOR) * weight(who, items)
            insert_best(who, items, weighted, *lists)

    def search(rows: slice) -> None:
        who, done, start = np.arange(rows.start, rows.stop), seen[rows], 0
        if scorer.favourites and (favourites := scorer.favourites(rows)).nnz:
            listed = favourites.tocoo()
            kept = places[listed.col] >= 0
            consider(who[listed.row[kept]], listed.col[kept], listed.data[kept].astype(float))
            done = done + abs(favourites)
        done_places = places[done.indices]
        while start < len(order):
            bars = lists.scores[who, 0]
            if weight:
                bars[bars <= FLOOR] = -np.inf
            hopeful = scorer.ceiling(who, start) > bars
            who, bars = who[hopeful], bars[hopeful]
            if not len(who):
                break
            items = order[start : start + min(max(start, 32), CELLS // len(who))]
            found = _reaching(scorer.table(who, items), bars, who - rows.start, done.indptr, done_places, start)
            consider(who[found[0]], items[found[1]], found[2])
            start += len(items)
        put_in_order(lists.items[rows], lists.scores[rows])

    in_parallel(search, blocks(seen.shape[0], min(PEOPLE, max(128, seen.shape[0] // 4))), "Lists")
    return lists


@vectorised
def _reaching(
    scores: np.ndarray, bars: np.ndarray, people: np.ndarray, starts: np.ndarray, done: np.ndarray, first: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, column and score of each cell that reaches its row's bar, except at the places that are `done`."""
    (rows, columns), values, found = np.empty((2, scores.size), np.int32), np.empty(scores.size), 0
    bars, width = bars.astype(scores.dtype), scores.shape[1]
    for row, person in enumerate(people):
        own, bar = scores[row], bars[row]
        if not _any_reach(own, bar):
            continue
        for place in done[starts[person] : starts[person + 1]]:
            if np.uint64(place - first) < np.uint64(width):
                own[place - first] = np.nan
        for start in range(0, width, 32):
            if _any_reach(own[start : start + 32], bar):
                for column in range(start, min(start + 32, width)):
                    rows[found], columns[found], values[found] = row, column, own[column]
                    found += own[column] >= bar
    return rows[:found], columns[:found], values[:found]


@vectorised
def _any_reach(scores: np.ndarray, bar: float) -> bool:
    reached = False
    for place in range(len(scores)):  # with no early exit, this runs many at a time
        reached |= scores[place] >= bar
    return reached


@compiled
def insert_best(
    who: np.ndarray, items: np.ndarray, scores: np.ndarray, best: np.ndarray, best_scores: np.ndarray
) -> None:
    for at in range(len(who)):
        if scores[at] >= best_scores[who[at], 0]:
            keep_best(best[who[at]], best_scores[who[at]], items[at], scores[at])


@compiled
def keep_best(items: np.ndarray, scores: np.ndarray, item: int, score: float) -> None:
    """Let an item replace the worst of a list, if it is better. Until `put_in_order`, that is a heap, worst first."""
    if _is_better(item, score, items[0], scores[0]):
        _sink(items, scores, len(items), item, score)


@compiled
def put_in_order(best: np.ndarray, best_scores: np.ndarray) -> None:
    for row in range(len(best)):
        items, scores = best[row], best_scores[row]
        for end in range(len(items) - 1, 0, -1):
            worst = items[0], scores[0]
            _sink(items, scores, end, items[end], scores[end])
            items[end], scores[end] = worst


@compiled
def _sink(items: np.ndarray, scores: np.ndarray, size: int, item: int, score: float) -> None:
    place = 0
    while 2 * place + 1 < size:
        left, right = 2 * place + 1, min(2 * place + 2, size - 1)
        below = left + int(_is_better(items[left], scores[left], items[right], scores[right]))
        if not _is_better(item, score, items[below], scores[below]):
            break
        items[place], scores[place] = items[below], scores[below]
        place = below
    items[place], scores[place] = item, score


@compiled
def _is_better(item: int, score: float, other: int, other_score: float) -> bool:
    """Ties go to the lower code."""
    return (score > other_score) | ((score == other_score) & (item < other))
