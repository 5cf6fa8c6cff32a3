"""What every model shares."""

from typing import Any, Self

import numpy as np
import pandas as pd

from helpers import checks
from helpers.checks import InputError
from helpers.data.ratings import Ratings
from helpers.models.estimator import Estimator
from helpers.models.fold_in import Prior, usual_prior
from helpers.models.pairs import Pairs, ask, read_pairs
from helpers.models.parts import Parts
from helpers.reading.load import as_ratings


class DivergenceError(InputError):
    """Training ran away to infinity."""


class Model(Estimator):
    """rating = mean + user effect + item effect + user factors · item factors

    A base to build on. `fit` sets the mean, and zero for the rest; set any of them by id, or override `predict`.
    Zero is also what an unknown user or item gets, so a prediction falls back on the part that is known.

    >>> class ItemMedian(h.Model):
    ...     def fit(self, train):
    ...         super().fit(train)
    ...         self.item_effects = train.groupby("item")["rating"].median() - self.mean
    ...         return self
    >>> ItemMedian().fit(train).predict(1, "Toy Story")
    array([4.])
    """

    mean: float
    user_effects: pd.Series
    item_effects: pd.Series
    user_factors: pd.DataFrame
    item_factors: pd.DataFrame
    _train: Ratings | None = None

    def fit(self, train: Ratings | pd.DataFrame, y: Any = None) -> Self:
        """Learn from ratings or, as scikit-learn calls it, from a table of users and items and their ratings `y`."""
        train = self._begin(train if y is None else _with_ratings(train, y))
        self._fit(train)
        return self._finish(train)

    def predict(self, users: Any, items: Any = None, times: Any = None, clip: bool = True) -> np.ndarray:
        """The predicted rating for each user and item, or each row of a table. A single user or item serves for all."""
        predictions = self._predict(ask(self.train, users, items, times))
        return predictions.clip(*self.train.scale) if checks.flag("clip", clip) else predictions

    def score(self, X: Any, y: Any = None) -> float:
        """R², by which scikit-learn's searches choose. For the RMSE, use `evaluate`."""
        asked = read_pairs(X)
        actual = np.asarray(X["rating"] if y is None else y, float)
        times = {"times": asked["timestamp"]} if "timestamp" in asked and type(self).predict is Model.predict else {}
        return float(1 - np.mean((self.predict(asked["user"], asked["item"], **times) - actual) ** 2) / actual.var())

    @property
    def train(self) -> Ratings:
        """The ratings that the model was fitted to."""
        if self._train is None:
            raise InputError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._train

    def priors_for(self, items: np.ndarray) -> list[Prior]:
        """What to expect of a new user who rated the items with these codes."""
        return [usual_prior(self._parts(), self.train)]

    def __post_init__(self) -> None:
        self._check()

    def __sklearn_is_fitted__(self) -> bool:
        return self._train is not None

    def _check(self) -> None:
        """Refuse bad arguments. They can change after construction, so every fit asks again."""

    def _begin(self, data: Any) -> Ratings:
        self._check()
        train = as_ratings(data)
        if not len(train):
            raise InputError("There are no ratings to fit.")
        self._train, self.mean = None, train.mean  # a fit that fails or is interrupted must not leave half a model
        self.user_effects, self.item_effects = (np.zeros(size) for size in train.grid)
        self.user_factors, self.item_factors = (np.zeros((size, 0)) for size in train.grid)
        return train

    def _fit(self, train: Ratings) -> None:
        """Fill in the parts. Until `_finish` they are arrays by code."""

    def _finish(self, train: Ratings) -> Self:
        vars(self).update(Parts.of(self, train).by_id(train), _train=train)
        return self

    def _parts(self) -> Parts:
        return Parts.of(self, self.train)

    def _predict(self, pairs: Pairs) -> np.ndarray:
        return self._parts().predict(pairs)


def _with_ratings(table: Any, ratings: Any) -> pd.DataFrame:
    pairs = read_pairs(table)
    if np.size(ratings) != len(pairs):
        raise InputError(f"There are {len(pairs):,} pairs of user and item, and {np.size(ratings):,} ratings.")
    return pairs.assign(rating=np.ravel(ratings))
