"""Falling back on shrunken effects, as far as held-out training ratings say that a richer model is no better."""

from typing import Any

import numpy as np

from helpers.data.ratings import Ratings
from helpers.models.biases import Biases
from helpers.models.effects import Effects
from helpers.models.pairs import Pairs
from helpers.models.parts import Parts

HELD_SHARE = 0.05
FEW_HELD = 40  # so few ratings can favour a poor model by luck, so they earn it half the trust
FEW_RATINGS = 2000
CLEAR_LEAD = 0.97  # of the squared error of effects that have seen the held ratings
SHARES, NEARLY_ALL = np.linspace(0, 1, 21), 0.95


def hold(train: Ratings, most: int, rng: np.random.Generator) -> np.ndarray:
    """A mask of the ratings to hold out."""
    held = np.zeros(len(train), bool)
    held[rng.choice(len(train), min(int(HELD_SHARE * len(train)), most), replace=False)] = True
    return held


class Hedge:
    """prediction = trust * the model's + (1 - trust) * that of joint shrunken effects + shift

    `trust` and `shift` come from the model's predictions of the held ratings, which it must not have learned.
    Beforehand, it is most likely to be right or else of no use, at these `odds`.
    """

    def __init__(self, train: Ratings, held: np.ndarray, predicted: np.ndarray, odds: float) -> None:
        self.trust, self._shift, self._plain, self.plain_error = 1.0, 0.0, None, 0.0
        self.quick = Biases().fit(train)._parts()
        rows = np.flatnonzero(held)
        pairs, actual = Pairs(train.user_codes[rows], train.item_codes[rows]), train.values[rows]
        if len(actual) < 2 or not train.sd:
            return
        quick = self.quick.predict(pairs)
        if np.square(predicted - actual).sum() < CLEAR_LEAD * np.square(quick - actual).sum():
            return
        effects = _effects(train.take(~held))
        plain = effects.predict(pairs)
        extra = predicted - plain
        squares = np.square((actual - plain) - SHARES[:, None] * (extra - extra.mean())).sum(axis=1)
        belief = np.array([20, *np.ones(len(SHARES) - 2), 20 * odds])
        belief *= (squares.min() / squares) ** (len(actual) / 2) if squares.min() else 1
        if (trust := float(belief @ SHARES / belief.sum()) / (1 + (FEW_HELD / len(actual)) ** 2)) < NEARLY_ALL:
            self.trust, self._shift, self._plain = trust, -trust * extra.mean(), effects
            self.plain_error = squares[0] / len(actual)

    def learn_held(self, train: Ratings) -> None:
        self._plain = self._plain and _effects(train)

    def mix(self, parts: Parts) -> Parts:
        if self._plain is None:
            return parts
        both: Any = zip(parts[:3], self._plain)
        mean, users, items = (plain + self.trust * (own - plain) for own, plain in both)
        return Parts(mean + self._shift, users, items, parts.user_factors * self.trust, parts.item_factors)


def _effects(train: Ratings) -> Parts:
    """A few ratings say little about the penalties, so there the usual ones have their say too."""
    tuned = Effects(["item", "user"]).fit(train)._parts()
    if (share := 1 / (1 + (len(train) / FEW_RATINGS) ** 2)) < 0.01:
        return tuned
    usual = Biases(method="joint").fit(train)._parts()
    return Parts(*(own + share * (theirs - own) for own, theirs in zip(tuned, usual)))  # type: ignore[operator,arg-type]
