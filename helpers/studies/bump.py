"""The FilmTrust study's diversity step: the lowest share of all predictions is raised to the mean.

The study sorts the whole user-by-item matrix. Here only a block of it exists at a time.
"""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from helpers import checks
from helpers.data.ids import as_index, locate
from helpers.data.ratings import Ratings
from helpers.evaluation.scores import Score, evaluate
from helpers.fast.jit import compiled
from helpers.fast.threads import blocks, in_parallel, serial_blas
from helpers.lists.asking import as_table
from helpers.lists.history import history_of
from helpers.lists.rankings import predictions
from helpers.lists.top_n import Scorer, top_n
from helpers.models.base import Model
from helpers.models.pairs import ask

BINS, TILE, MOST_CELLS = 2**16, 256, 2**30


class Bump:
    """Cells are ordered by clipped prediction, ties column by column. Unrated users and items come last, unbumped.

    Beyond a billion cells, the threshold and the ties are estimated from that many, and `exact` is false.
    """

    def __init__(self, model: Model, share: float, limits: tuple[float, float]) -> None:
        train = model.train
        self.model, self.limits = model, limits
        # Predictions are compared to ten digits, so that the order of a sum cannot break a tie.
        self._per_point = 10.0 ** (10 - np.floor(np.log10(np.abs(limits).max() or 1)))
        sides, parts = [np.flatnonzero(counts) for counts in train.counts], model._parts()
        rated = len(sides[0]) * len(sides[1])
        self.cells = min(int(checks.share("The share to bump", share) * train.grid[0] * train.grid[1]), rated)
        self.exact, shortest = rated <= MOST_CELLS, min(*map(len, sides), int(MOST_CELLS**0.5))
        self._users, self._items = (
            _evenly(side, effects, MOST_CELLS // shortest)
            for side, effects in zip(sides, (parts.user_effects, parts.item_effects))
        )
        self._user_vectors, item_vectors = parts.vectors(self._users)
        self._user_vectors, self._item_vectors = (
            self._user_vectors.astype(float),
            item_vectors[self._items].astype(float),
        )
        self._stands_for = rated / (len(self._users) * len(self._items))
        # The highest value bumped, how many cells hold it, and the last of those to be bumped.
        self.threshold, self.tied, self._last = -np.inf, 0, (-1, -1)
        if self.cells:
            self._find_threshold()

    def apply(self, predictions: np.ndarray, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Clipped predictions, bumped."""
        train, (last_item, last_user) = self.model.train, self._last
        values = self._rounded(predictions)
        early = (items < last_item) | ((items == last_item) & (users <= last_user))
        rated = (train.by_user.counts[users] > 0) & (train.by_item.counts[items] > 0)
        return np.where(rated & ((values < self.threshold) | ((values == self.threshold) & early)), train.mean, values)

    def predict(self, cells: pd.DataFrame) -> np.ndarray:
        """For a table of users and items."""
        return self.apply(self.model.predict(cells, clip=False), *ask(self.model.train, cells)[:2])

    def score(self, test: Ratings) -> Score:
        """On every row of a test set that was split from the same table."""
        before = evaluate(self.model, test, clip=self.limits)
        errors = self.apply(before.errors + test.values, test.user_codes, test.item_codes) - test.values
        return replace(before, errors=errors)

    @serial_blas()
    def lists(self, users: pd.Index, n: int, bumped: bool = True) -> pd.DataFrame:
        """These users' top n by clipped prediction, with or without the bump."""
        train = self.model.train
        codes = locate(train.user_ids, users := as_index(users))
        plain = predictions(self.model._parts(), train.by_item.counts > 0)(codes)

        def table(who: np.ndarray, items: np.ndarray) -> np.ndarray:
            scores = plain.table(who, items)
            return self.apply(scores, codes[who, None], items) if bumped else self._rounded(scores)

        def ceiling(who: np.ndarray, start: int) -> np.ndarray:
            highest = np.maximum(plain.ceiling(who, start).clip(*self.limits), train.mean)
            return highest + 2 / self._per_point  # a tie may yet go to a lower id

        lists = top_n(Scorer(plain.order, table, ceiling), history_of(train, codes).seen, n)
        return as_table(train, users, lists.items)

    def _rounded(self, predictions: np.ndarray) -> np.ndarray:
        return np.rint(predictions.clip(*self.limits) * self._per_point) / self._per_point

    def _find_threshold(self) -> None:
        """Narrow a histogram down to the bin that holds the last bumped cell, until that bin holds one value."""
        parts = blocks(len(self._items), -(-len(self._items) // 8))
        low, high = self._rounded(np.array(self.limits, float))
        ceiling, wanted = self._ceiling(high), max(1, round(self.cells / self._stands_for))
        while True:
            counts, least, most, at_low = self._histogram(parts, low, ceiling)
            if counts.sum() < wanted:  # the estimate from a sample fell short
                ceiling = high
            elif at_low.sum() >= wanted:
                break
            else:
                found = counts.cumsum().searchsorted(wanted)
                wanted, low, ceiling = wanted - counts[:found].sum(), least[found], most[found]
        column = at_low.cumsum().searchsorted(wanted)
        values = self._user_vectors @ self._item_vectors[column]
        ties = np.flatnonzero(np.abs(values.clip(*self.limits) - low) <= 0.6 / self._per_point)
        last_user = ties[min(wanted - at_low[:column].sum(), len(ties)) - 1]
        self.threshold, self.tied = low, round(at_low.sum() * self._stands_for)
        self._last = self._items[column], self._users[last_user]

    def _ceiling(self, high: float) -> float:
        """A value that is very likely above the threshold, which lets the histogram pass over most cells."""
        rng = np.random.default_rng(0)
        drawn = [side[rng.integers(len(side), size=20_000)] for side in (self._user_vectors, self._item_vectors)]
        share = min(1, 1.5 * self.cells / self._stands_for / (len(self._users) * len(self._items)) + 0.002)
        return min(high, np.quantile((drawn[0] * drawn[1]).sum(axis=1).clip(*self.limits), share) + 1 / self._per_point)

    def _histogram(self, parts: list[slice], low: float, high: float) -> tuple[np.ndarray, ...]:
        """Each bin's count, least and greatest value, and for each item the number of its cells that equal `low`."""
        at_low = np.zeros(len(self._items), np.int64)

        def tally(part: slice) -> tuple[np.ndarray, ...]:
            bins = np.zeros(BINS, np.int64), np.full(BINS, np.inf), np.full(BINS, -np.inf)
            for items, users in product(blocks(part.stop - part.start, TILE), blocks(len(self._users), 4 * TILE)):
                block = self._item_vectors[part][items] @ self._user_vectors[users].T
                _tally(block, *self.limits, self._per_point, low, high, *bins, at_low[part][items])
            return bins

        counts, least, most = (np.array(each) for each in zip(*in_parallel(tally, parts, "Bump")))
        return counts.sum(axis=0), least.min(axis=0), most.max(axis=0), at_low


def _evenly(codes: np.ndarray, effects: np.ndarray, most: int) -> np.ndarray:
    """At most so many of the codes, evenly spread from the lowest effect to the highest."""
    if len(codes) <= most:
        return codes
    return np.sort(
        codes[np.argsort(effects[codes], kind="stable")[((np.arange(most) + 0.5) * len(codes) / most).astype(int)]]
    )


@compiled
def _tally(
    block: np.ndarray,
    floor: float,
    top: float,
    per_point: float,
    low: float,
    high: float,
    counts: np.ndarray,
    least: np.ndarray,
    most: np.ndarray,
    at_low: np.ndarray,
) -> None:
    bins_per_point, beyond = (
        (BINS - 1) / max(high - low, 1 / per_point),
        high + 1 / per_point if high < top - 1 / per_point else np.inf,
    )
    for item in range(len(block)):
        for prediction in block[item]:
            if prediction <= beyond:
                value = np.rint(min(max(prediction, floor), top) * per_point) / per_point
                if low <= value <= high:
                    at = int((value - low) * bins_per_point)
                    counts[at] += 1
                    least[at], most[at] = min(least[at], value), max(most[at], value)
                    at_low[item] += value == low
