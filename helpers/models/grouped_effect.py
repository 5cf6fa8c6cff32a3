"""The one mechanism behind every effect: groups of ratings that share a shrunken mean residual."""

import copy
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from helpers import checks
from helpers.data.ratings import Ratings
from helpers.fast.compute import pick
from helpers.fast.jit import compiled
from helpers.models.archive import Reader
from helpers.models.groupings import Grouping
from helpers.models.nudge import Term
from helpers.models.pairs import Pairs


class Layer(NamedTuple):
    """Rows that are each in one group. An effect split by genre has a layer for each genre; any other has one."""

    groups: np.ndarray
    rows: np.ndarray | None = None  # None: every row
    shares: np.ndarray | None = None  # how much of the effect each row takes; None: all of it


class GroupedEffect:
    """A value for each layer and group. The last group is for rows that belong to none, and stays zero."""

    _keys: list[pd.Index]  # of the fitted groups and then, apart so that those are not hashed again, of any added since
    doubt: np.ndarray  # once fitted, the variance of each value; the last is that of a group not yet seen

    def __init__(self, grouping: Grouping, train: Ratings) -> None:
        self.grouping, self.genres = grouping, train.genres.columns if grouping.by_genre else None
        groups, keys = pd.factorize(grouping.key(train, Pairs(train.user_codes, train.item_codes, train.times)))
        self._keys = [pd.Index(keys)]
        self.layers = self._layers(train, groups, train.item_codes)  # of the training rows; dropped after fitting
        self.values = np.zeros((len(self.layers), len(keys) + 1))

    @property
    def keys(self) -> pd.Index:
        return self._keys[0].append(self._keys[1]) if self._keys[1:] else self._keys[0]

    def groups_of(self, train: Ratings, pairs: Pairs) -> np.ndarray:
        keys = self.grouping.key(train, pairs)
        first, *later = (each.get_indexer(keys) for each in self._keys)
        return np.where(later[0] < 0, first, len(self._keys[0]) + later[0]) if later else first

    def predict(self, train: Ratings, pairs: Pairs) -> np.ndarray:
        scores = np.zeros(len(pairs.users))
        self.add_to(scores, self._layers(train, self.groups_of(train, pairs), pairs.items))
        return scores

    def add_to(self, scores: np.ndarray, layers: list[Layer] | None = None) -> None:
        """Add the effect to the scores of the rows that `layers` describe; by default, the training rows."""
        for layer, values in zip(layers or self.layers, self.values):
            _subtract(*layer, -values, scores)

    def totals(self, layer: int, values: np.ndarray, power: int = 1) -> np.ndarray:
        """For each group, the sum of its training rows' `values`, each times its share to this power."""
        totals = _totals(*self.layers[layer], values, power, self.values.shape[1])
        totals[-1] = 0
        return totals

    def refit(self, layer: int, pull: np.ndarray, weight: np.ndarray, penalty: float) -> np.ndarray:
        """A layer's best values given all else, from its groups' totals of the residuals and of the rows' weights."""
        return (pull + weight * self.values[layer]) / (weight + penalty)

    def set(self, layer: int, values: np.ndarray, residuals: np.ndarray) -> None:
        """Give a layer new values, and keep the training residuals in step."""
        values[-1] = 0
        _subtract(*self.layers[layer], values - self.values[layer], residuals)
        self.values[layer] = values

    def grown(self, train: Ratings, pairs: Pairs) -> tuple[Self, Term]:
        """A copy with a group for each of these pairs, and its part in their predictions."""
        effect, keys = copy.copy(self), self.grouping.key(train, pairs)
        groups = self.groups_of(train, pairs)
        places, fresh = pd.factorize(keys[groups < 0])
        groups[groups < 0] = np.where(places < 0, -1, self.values.shape[1] - 1 + places)
        effect._keys = [self._keys[0], pd.Index(np.concatenate([*self._keys[1:], fresh]))]
        effect.values, effect.doubt = (
            np.concatenate([each, each[..., -1:].repeat(len(fresh), -1)], -1) for each in (self.values, self.doubt)
        )
        shares = genre_shares(train, self.genres)[pairs.items] if self.grouping.by_genre else 1
        return effect, Term(groups, shares * np.sqrt(np.atleast_2d(effect.doubt)[:, groups].T) * (groups >= 0)[:, None])

    def move(self, term: Term, groups: np.ndarray, unknowns: np.ndarray, noise: float) -> None:
        """Take the step that `explain` found for the term from `grown`."""
        doubt, evidence = np.atleast_2d(self.doubt), np.zeros_like(unknowns)
        np.add.at(evidence, groups.searchsorted(term.codes), term.loads**2 / noise)
        self.values[:, groups] += np.sqrt(doubt[:, groups]) * unknowns.T
        doubt[:, groups] /= 1 + evidence.T

    def state(self, name: str) -> dict[str, Any]:
        own = {"by": self.grouping.by, "period": float(self.grouping.period), "keys": self.keys.to_numpy(float)}
        own |= {"genres": np.array([] if self.genres is None else self.genres, str), "values": self.values}
        return {f"{name}/{key}": array for key, array in (own | {"doubt": np.atleast_2d(self.doubt)}).items()}

    @classmethod
    def restored(cls, read: Reader, name: str) -> Self:
        effect, genres = object.__new__(cls), pd.Index(read(f"{name}/genres", None, kind="U"), "str", name="genre")
        by = checks.one_of("grouping", str(read(f"{name}/by", kind="U")), ["", "user", "item", "year", "age"])
        effect.grouping = Grouping(by, float(read(f"{name}/period")), bool(len(genres)))
        effect.genres, effect._keys = genres if len(genres) else None, [pd.Index(read(f"{name}/keys", None))]
        shape, effect.layers = (len(genres) or 1, len(effect.keys) + 1), []
        effect.values, effect.doubt = read(f"{name}/values", *shape), read(f"{name}/doubt", *shape)
        effect.doubt = effect.doubt if len(genres) else effect.doubt[0]
        if not effect.keys.is_unique or effect.doubt.min() < 0:
            raise ValueError(f"{name} has a group twice, or a negative variance")
        return effect

    def _layers(self, train: Ratings, groups: np.ndarray, items: np.ndarray) -> list[Layer]:
        groups = groups.astype(np.int32)
        groups[groups < 0] = sum(map(len, self._keys))
        if not self.grouping.by_genre:
            return [Layer(groups.view(np.uint32))]
        shares = np.pad(genre_shares(train, self.genres), ((0, 1), (0, 0)))  # the extra row serves unknown items
        items = items.astype(np.int32, copy=False)
        return [_genre_layer(groups, items, genre.copy()) for genre in shares.T]


def genre_shares(ratings: Ratings, genres: pd.Index | None) -> np.ndarray:
    """Items by genres: 1 / sqrt(the item's number of genres), so that many genres add no more variance than one."""
    flags = ratings.genres.reindex(columns=genres, fill_value=False).to_numpy()
    return np.ascontiguousarray(flags / np.sqrt(np.maximum(flags.sum(axis=1, keepdims=True), 1)), np.float32)


def _genre_layer(groups: np.ndarray, items: np.ndarray, shares: np.ndarray) -> Layer:
    rows = np.flatnonzero(pick(shares > 0, items)).astype(np.int32)
    return Layer(pick(groups, rows).view(np.uint32), rows.view(np.uint32), pick(shares, pick(items, rows)))


@compiled
def _totals(
    groups: np.ndarray, rows: np.ndarray | None, shares: np.ndarray | None, values: np.ndarray, power: int, size: int
) -> np.ndarray:
    totals = np.zeros(size)
    group, running = groups[0] if len(groups) else np.uint32(0), 0.0
    for at in range(len(groups)):
        if groups[at] != group:  # groups often come in runs, which a register sums faster than memory does
            totals[group] += running
            group, running = groups[at], 0.0
        value = values[at] if rows is None else values[rows[at]]
        running += value if shares is None else value * (shares[at] if power == 1 else shares[at] ** power)
    totals[group] += running
    return totals


@compiled
def _subtract(
    groups: np.ndarray, rows: np.ndarray | None, shares: np.ndarray | None, values: np.ndarray, residuals: np.ndarray
) -> None:
    for at in range(len(groups)):
        change = values[groups[at]] if shares is None else values[groups[at]] * shares[at]
        residuals[at if rows is None else rows[at]] -= change
