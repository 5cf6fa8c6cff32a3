"""What every model shares."""

import copy
import os
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from helpers import checks
from helpers.checks import InputError
from helpers.data.growth import News, grow
from helpers.data.ratings import Ratings
from helpers.fast.threads import blocks
from helpers.models.archive import Reader
from helpers.models.arrivals import Arrivals
from helpers.models.estimator import Estimator
from helpers.models.fold_in import Prior, usual_prior
from helpers.models.nudge import nudge
from helpers.models.pairs import Pairs, ask, by_id
from helpers.models.parts import Parts
from helpers.models.refit import Given, is_built_in, refitted, remembering
from helpers.reading.load import as_ratings

Own = TypeVar("Own", bound="Model")  # Jupyter does not complete names after `Self`

LEARNT_AT_ONCE = 2**16  # new ratings; it bounds the memory that an update takes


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
    _given: Given | None = None  # to a subclass's own `fit`
    _arrivals = Arrivals()

    def fit(self: Own, train: Ratings | pd.DataFrame, y: Any = None) -> Own:
        """Learn from ratings or, as scikit-learn calls it, from a table of users and items and their ratings `y`."""
        train = self._begin(Given(train, y).ratings)
        self._fit(train)
        return self._finish(train)

    def predict(self, users: Any, items: Any = None, times: Any = None, clip: bool = True) -> np.ndarray:
        """The predicted rating for each user and item, or each row of a table. A single user or item serves for all."""
        predictions = self._predict(ask(self.train, users, items, times))
        return predictions.clip(*self.train.scale) if checks.flag("clip", clip) else predictions

    def update(self: Own, new_ratings: Ratings | pd.DataFrame) -> Own:
        """Take in new ratings, users and items without a refit. A new rating of a pair replaces the old one.

        Only what the new ratings touch is moved, so refit now and then. A subclass of your own is refitted, and so is
        a model that is given more ratings than it had. If anything fails, the model stays as it was.

        >>> model = h.Biases().fit(train).update(test)
        >>> len(model.train) == len(ratings)
        True
        """
        old = self._given.ratings if self._given else self.train
        if isinstance(new_ratings, Ratings | pd.DataFrame) and not len(new_ratings):
            return self
        new = by_id(old, as_ratings(new_ratings))
        if not is_built_in(self) or len(new) > len(old):
            model = refitted(self, grow(old, new)[0])
        else:
            model = copy.copy(self)
            model._noise = self._noise  # measured before the ratings change
            for rows in blocks(len(new), LEARNT_AT_ONCE):
                train, news = grow(model.train, new if len(new) <= LEARNT_AT_ONCE else new[rows])
                vars(model).update(model._parts().padded(train.grid), _train=train)
                model._learn(news)
                model._finish(train)
        self.__dict__ = vars(model)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file for `load_model`. It holds the training ratings, so only you can read it.

        >>> h.Biases().fit(train).save("shop.model")
        >>> h.load_model("shop.model").update(test).predict(1, "Toy Story").round(1)
        array([3.1])
        """
        from helpers.models.saving import save  # which needs this class

        save(self, path)

    def score(self, X: Any, y: Any = None) -> float:
        """R², by which scikit-learn's searches choose. For the RMSE, use `evaluate`."""
        test = Given(X, y).ratings
        times: dict[str, Any] = {"times": test.times} if type(self).predict is Model.predict else {}
        errors = self.predict(test["user"], test["item"], **times) - test.values
        return float(1 - np.mean(errors**2) / test.values.var())

    @property
    def train(self) -> Ratings:
        """The ratings that the model was fitted to."""
        if self._train is None:
            raise InputError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._train

    def _prior_for(self, items: np.ndarray) -> Prior:
        """What to expect of a new user who rated the items with these codes."""
        return usual_prior(self._parts(), self.train, self._noise)

    def __init_subclass__(cls) -> None:
        if cls.fit is not Model.fit:
            setattr(cls, "fit", remembering(cls.fit))  # noqa: B010  (an assignment would hide `fit` from editors)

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
        vars(self).pop("_noise", None)
        self.user_effects, self.item_effects = (np.zeros(size) for size in train.grid)
        self.user_factors, self.item_factors = (np.zeros((size, 0)) for size in train.grid)
        return train

    def _fit(self, train: Ratings) -> None:
        """Fill in the parts. Until `_finish` they are arrays by code."""

    def _expect_arrivals(self, parts: Parts, train: Ratings) -> None:
        """Take on these parts, with an unknown item taken for one that has just come out."""
        self._arrivals = Arrivals.measured(parts, train)
        vars(self).update(self._arrivals.added_to(parts, train)._asdict())

    def _finish(self, train: Ratings) -> Self:
        vars(self).update(Parts.of(self, train).by_id(train), _train=train)
        return self

    def _parts(self) -> Parts:
        return Parts.of(self, self.train)

    def _predict(self, pairs: Pairs) -> np.ndarray:
        return self._parts().predict(pairs) - self._arrivals.too_early(self.train, pairs)

    @cached_property
    def _noise(self) -> float:
        """The variance of a rating about its true expectation. Training error flatters a model, hence the floor."""
        rows = self.train.take(np.arange(0, len(self.train), 1 + len(self.train) // 10_000))
        errors = self._parts().predict(Pairs(rows.user_codes, rows.item_codes)).clip(*self.train.scale) - rows.values
        return float(max(np.square(errors).mean(), rows.values.var() / 2)) or 1e-12

    def _learn(self, news: News) -> None:
        """Move the parts, which are arrays by code. This is a shallow copy: rebind anything else, never write to it."""
        nudge(self._parts(), news, self._surprises(news), self._noise, [])

    def _surprises(self, news: News) -> np.ndarray:
        """What is new in each rating. The model has already learned from any rating that it replaces."""
        expected = self._predict(Pairs(news.users, news.items, news.times))
        return news.values - np.where(np.isnan(news.replaced), expected, news.replaced)

    def _state(self) -> dict[str, Any]:
        """What was learned, as arrays. Their names and meanings are the file format, so they must last."""
        return self._parts()._asdict() | {"noise": self._noise, "arrivals": np.array(self._arrivals, float)}

    def _restore(self, read: Reader) -> None:
        users, items = self.train.grid
        self.mean, self._noise = float(read("mean")), checks.number("noise", float(read("noise")), 1e-300)
        self.user_effects, self.item_effects = read("user_effects", users), read("item_effects", items)
        self.user_factors, self.item_factors = read("user_factors", users, None), read("item_factors", items, None)
        self._arrivals = Arrivals(*read("arrivals", 2).tolist()) if read.header["format"] > 1 else Arrivals()
