"""What every model shares: a mean, an effect for each user and item, and perhaps factors."""

import inspect
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from helpers.checks import InputError
from helpers.data.ids import locate
from helpers.data.ratings import Ratings, as_seconds
from helpers.fast.compute import blocks, in_parallel, vectorised


class Pairs(NamedTuple):
    """Questions for a model, in the codes of its training set; -1 is an id that it has never met."""

    users: np.ndarray
    items: np.ndarray
    times: np.ndarray | None = None


class Prior(NamedTuple):
    """A new user's rating of an item is offset + effect + factors · item factors + noise.

    `mean` and `covariance` are of that user's (effect, factors).
    """

    offsets: np.ndarray
    item_factors: np.ndarray
    noise_variances: np.ndarray
    mean: np.ndarray
    covariance: np.ndarray


class DivergenceError(InputError):
    """Training ran away to infinity."""


class Model:
    """rating = mean + user effect + item effect + user factors · item factors

    A subclass fills these in, in `_fit`. Whatever it leaves alone is zero, which is also what an unknown user or item
    gets, so a prediction falls back on the part that is known.
    """

    mean: float
    user_effects: np.ndarray
    item_effects: np.ndarray
    user_factors: np.ndarray
    item_factors: np.ndarray
    _train: Ratings | None = None

    def fit(self, train: Ratings) -> Self:
        if not isinstance(train, Ratings):
            raise InputError(f"fit takes what helpers.load gives, not a {type(train).__name__}.")
        if not len(train):
            raise InputError("There are no ratings to fit.")
        self._train = None  # a fit that fails or is interrupted must not leave half a model
        n_users, n_items = train.shape
        self.mean = train.mean
        self.user_effects, self.item_effects = np.zeros(n_users), np.zeros(n_items)
        self.user_factors, self.item_factors = np.zeros((n_users, 0)), np.zeros((n_items, 0))
        self._fit(train)
        self._train = train
        return self

    def _fit(self, train: Ratings) -> None:
        raise NotImplementedError

    @property
    def train(self) -> Ratings:
        """The ratings that the model was fitted to."""
        if self._train is None:
            raise InputError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._train

    def predict(self, users: Any, items: Any, times: Any = None, clip: bool = True) -> np.ndarray:
        """The predicted rating for each user and item, by their own ids; a single user or item serves for all."""
        return self.score(self.ask(users, items, times), clip)

    def ask(self, users: Any, items: Any, times: Any = None) -> Pairs:
        """Ids and times as this model's codes and seconds."""
        columns = [locate(self.train.user_ids, users), locate(self.train.item_ids, items)]
        if times is not None:
            columns.append(_seconds(times))
        if len({len(column) for column in columns} - {1}) > 1:
            raise InputError(f"Users, items and times differ in length: {[len(column) for column in columns]}.")
        return Pairs(*map(np.array, np.broadcast_arrays(*columns)))

    def pairs_of(self, ratings: Ratings) -> Pairs:
        """The rows of any table of ratings, in this model's codes."""
        users, items = ratings.user_codes, ratings.item_codes
        if ratings.user_ids is not self.train.user_ids:
            users = locate(self.train.user_ids, ratings.user_ids)[users]
        if ratings.item_ids is not self.train.item_ids:
            items = locate(self.train.item_ids, ratings.item_ids)[items]
        return Pairs(users, items, ratings.times)

    def knows(self, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        """Whether each pair's user, and whether its item, has a training rating."""
        users, items = (np.append(counts > 0, False) for counts in (self.train.user_counts, self.train.item_counts))
        return users[pairs.users], items[pairs.items]

    def score(self, pairs: Pairs, clip: bool = True) -> np.ndarray:
        low, high = self.train.scale
        scores = self._raw_score(pairs)
        return np.clip(scores, low, high, out=scores) if clip else scores

    def _raw_score(self, pairs: Pairs) -> np.ndarray:
        return score_pairs(pairs, self.mean, self.user_effects, self.item_effects, self.user_factors, self.item_factors)

    def vectors(self, users: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A row for each of these user codes and for every item, whose products are the unclipped predictions."""
        known = (users >= 0)[:, None]
        own = [
            self.mean + self.user_effects[users, None] * known,
            np.ones_like(known),
            self.user_factors[users] * known,
        ]
        theirs = [np.ones((len(self.item_effects), 1)), self.item_effects[:, None], self.item_factors]
        return np.hstack(own, dtype=self.item_factors.dtype), np.hstack(theirs, dtype=self.item_factors.dtype)

    def priors_for(self, items: np.ndarray) -> list[Prior]:
        """What to expect of a new user who rated these items: that they are like the users who rated most."""
        train, rng = self.train, np.random.default_rng(0)
        rows = train.take(rng.integers(len(train), size=min(len(train), 100_000), dtype=np.int32))
        noise = np.square(self.score(Pairs(rows.user_codes, rows.item_codes)) - rows.values).mean()
        users = np.column_stack([self.user_effects[rows.user_codes], self.user_factors[rows.user_codes]])
        spread = np.atleast_2d(np.cov(users.T, ddof=0))
        spread[1:, 1:] *= 2  # fitted factors are shrunk, so they vary less than the truth does
        noises = np.full(train.shape[1], max(noise, rows.values.var() / 2, 1e-12))  # training error flatters a model
        return [Prior(self.mean + self.item_effects, self.item_factors, noises, users.mean(axis=0), spread)]

    def __repr__(self) -> str:
        names = inspect.signature(type(self)).parameters
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"


def score_pairs(pairs: Pairs, mean: float, *parts: np.ndarray) -> np.ndarray:
    """`parts` are the user and item effects, then the user and item factors."""
    scores = np.empty(len(pairs.users))
    in_parallel(
        lambda rows: _score(pairs.users[rows], pairs.items[rows], mean, *parts, scores[rows]),
        blocks(len(scores), 2**18),
    )
    return scores


def _seconds(times: Any) -> np.ndarray:
    index = pd.Index([times] if np.ndim(times) == 0 else times)
    if index.dtype.kind in "iuf":
        return np.array(index, float)
    return as_seconds(pd.to_datetime(index, format="ISO8601", utc=True))


@vectorised
def _score(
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
