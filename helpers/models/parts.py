"""mean + user effect + item effect + user factors · item factors, as arrays by code."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from helpers import checks
from helpers.checks import InputError
from helpers.data.ids import ById, locate
from helpers.data.ratings import Ratings
from helpers.fast.jit import vectorised
from helpers.fast.threads import blocks, in_parallel
from helpers.models.pairs import Pairs


class Parts(NamedTuple):
    mean: float
    user_effects: np.ndarray
    item_effects: np.ndarray
    user_factors: np.ndarray
    item_factors: np.ndarray

    @classmethod
    def of(cls, model: Any, train: Ratings) -> "Parts":
        """A model's attributes of these names, which anyone may have set, checked before compiled code reads them."""
        arrays = (_by_code(name, getattr(model, name), ids) for name, ids in _sides(train))
        parts = cls(checks.number("mean", model.mean, -np.inf), *arrays)
        if parts.user_factors.shape[1] != parts.item_factors.shape[1]:
            raise InputError("user_factors and item_factors must have the same number of columns.")
        return parts

    def by_id(self, train: Ratings) -> dict[str, Any]:
        return {
            name: ById(part, ids, name="effect", copy=False) if part.ndim == 1 else pd.DataFrame(part, ids, copy=False)
            for (name, ids), part in zip(_sides(train), self[1:])
        }

    def padded(self, grid: tuple[int, int]) -> dict[str, np.ndarray]:
        """Copies of the arrays, by name, with zeros for the codes that a larger grid adds."""
        return {name: pad(part, size) for name, part, size in zip(self._fields[1:], self[1:], grid * 2)}

    def predict(self, pairs: Pairs) -> np.ndarray:
        scores = np.empty(len(pairs.users))
        in_parallel(
            lambda rows: _sum(pairs.users[rows], pairs.items[rows], *self, scores[rows]), blocks(len(scores), 2**18)
        )
        return scores

    def vectors(self, users: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A row for each of these user codes and for every item, whose products are the predictions."""
        known, kind = (users >= 0)[:, None], self.item_factors.dtype
        own = [
            self.mean + self.user_effects[users, None] * known,
            np.ones_like(known),
            self.user_factors[users] * known,
        ]
        theirs = [np.ones((len(self.item_effects), 1)), self.item_effects[:, None], self.item_factors]
        return np.hstack(own, dtype=kind), np.hstack(theirs, dtype=kind)


def pad(rows: np.ndarray, size: int) -> np.ndarray:
    return np.concatenate([rows, np.zeros((size - len(rows), *rows.shape[1:]), rows.dtype)])


def _sides(train: Ratings) -> Any:
    return zip(Parts._fields[1:], (train.user_ids, train.item_ids) * 2)


def _by_code(name: str, part: Any, ids: pd.Index) -> np.ndarray:
    """Pandas objects go by their index, where an absent id has zero. An array needs a row for every id."""
    values = np.asarray(part)
    if values.dtype.kind not in "biuf" and values.size:
        raise InputError(f"{name} must hold numbers, not {part!r:.60}.")
    values = np.ascontiguousarray(values, np.float32 if values.dtype == np.float32 else float)
    if isinstance(part, pd.Series | pd.DataFrame) and not part.index.equals(ids):
        codes, given, values = locate(ids, part.index), values, np.zeros((len(ids), *values.shape[1:]))
        if (codes < 0).any():
            raise InputError(
                f"{name} must be indexed by id, and no training id is {part.index[codes < 0].tolist()[0]!r}."
            )
        if not part.index.is_unique:
            raise InputError(f"{name} has the id {part.index[part.index.duplicated()].tolist()[0]!r} twice.")
        values[codes] = given
    if values.ndim != (1 if name.endswith("effects") else 2) or len(values) != len(ids):
        raise InputError(
            f"{name} has the shape {values.shape}, for {len(ids):,} ids. Give it as pandas, indexed by id."
        )
    return values


@vectorised
def _sum(
    users: np.ndarray,
    items: np.ndarray,
    mean: float,
    user_effects: np.ndarray,
    item_effects: np.ndarray,
    user_factors: np.ndarray,
    item_factors: np.ndarray,
    scores: np.ndarray,
) -> None:
    for row in range(len(users)):
        user, item, score = users[row], items[row], mean
        if item >= 0:
            score += item_effects[item]
        if user >= 0:
            score += user_effects[user]
            if item >= 0:
                for factor in range(user_factors.shape[1]):
                    score += user_factors[user, factor] * item_factors[item, factor]
        scores[row] = score
