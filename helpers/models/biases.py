"""An effect for each item and each user."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from helpers import checks
from helpers.data.growth import News
from helpers.data.ratings import Ratings
from helpers.fast.compute import group_sums
from helpers.fast.jit import vectorised
from helpers.fast.threads import serial_blas
from helpers.models.base import Model

METHODS = ["in turn", "joint", "independent", "items only"]


@dataclass(eq=False, repr=False)
class Biases(Model):
    """rating = mean + item effect + user effect, where an effect is sum(residuals) / (count + penalty)

    `user_penalty` defaults to `penalty`. The `method` says whose residuals the effects come from:
    "in turn" fits items, then users on what is left; "joint" solves the ridge regression for both; "independent" fits
    each as if the other were absent; "items only" has no user effects. `centre` replaces the training mean.
    After Koren (2008).

    >>> best = h.Biases(penalty=20).fit(train).item_effects.nlargest(1)
    >>> train.titles[best.index].item()
    'Shawshank Redemption, The'
    """

    penalty: float = 5
    user_penalty: float | None = None
    method: str = "in turn"
    centre: float | None = None

    def _check(self) -> None:
        checks.number("penalty", self.penalty)
        checks.optional(checks.number, "user_penalty", self.user_penalty)
        checks.one_of("method", self.method, METHODS)
        checks.optional(checks.number, "centre", self.centre, -np.inf)

    def _fit(self, train: Ratings) -> None:
        self.mean = train.mean if self.centre is None else float(self.centre)
        user_penalty, item_penalty = self._penalties()[:, None]
        effects = EffectSolver(train, self.mean, self.method).solve(item_penalty, user_penalty)
        self.user_effects, self.item_effects = map(np.ravel, effects)

    def _penalties(self) -> np.ndarray:
        return np.array([self.penalty if self.user_penalty is None else self.user_penalty, self.penalty], float)

    def _learn(self, news: News) -> None:
        """Each effect stays sum(residuals) / (count + penalty), with its old ratings' residuals as they were."""
        sides, effects = (news.users, news.items), (self.user_effects, self.item_effects)
        weights = [counts[codes] + each for counts, codes, each in zip(self.train.counts, sides, self._penalties())]
        groups, is_new = [pd.factorize(codes)[0] for codes in sides], np.isnan(news.replaced)
        before, moved = [each[codes] * is_new for each, codes in zip(effects, sides)], np.zeros((2, len(is_new)))
        targets = news.values - np.where(is_new, self.mean, news.replaced)
        for side in {"joint": [1, 0] * 10, "items only": [1]}.get(self.method, [1, 0]):
            others = self.method == "joint" or (self.method, side) == ("in turn", 0)
            residuals = targets - before[side] - others * (before[1 - side] + moved[1 - side])
            moved[side] = np.bincount(groups[side], residuals)[groups[side]] / weights[side]
        for each, codes, steps in zip(effects, sides, moved):
            each[codes] += steps


class EffectSolver:
    """The effects for many penalties at once, a column each, in one pass over the ratings."""

    def __init__(self, train: Ratings, mean: float, method: str) -> None:
        self.sides, self.method = (train.by_user, train.by_item), checks.one_of("method", method, METHODS)
        self.user_sums, self.item_sums = (
            (group_sums(side.codes, train.values, side.grid[0]) - mean * side.counts)[:, None] for side in self.sides
        )

    def solve(self, item_penalties: np.ndarray, user_penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # Whoever has no ratings has a sum of zero, so counting them as one avoids 0/0 and changes nothing.
        user_weights = np.maximum(self.sides[0].counts, 1)[:, None] + user_penalties
        item_weights = np.maximum(self.sides[1].counts, 1)[:, None] + item_penalties
        item_effects = (
            self._joint(user_weights, item_weights) if self.method == "joint" else self.item_sums / item_weights
        )
        if self.method == "items only":
            return np.zeros_like(user_weights), item_effects
        explained = 0 if self.method == "independent" else self._totals(0, item_effects)
        return (self.user_sums - explained) / user_weights, item_effects

    def _totals(self, side: int, effects: np.ndarray) -> np.ndarray:
        """For each user (side 0) or item, the sum of its partners' effects."""
        return _sum_rows(self.sides[side].codes, self.sides[side].other_codes, effects, self.sides[side].grid[0])

    def _joint(self, user_weights: np.ndarray, item_weights: np.ndarray) -> np.ndarray:
        """The item effects, by conjugate gradients on the normal equations with the users eliminated."""
        from scipy.sparse.linalg import LinearOperator, cg

        def operator(apply: Any) -> LinearOperator:
            return LinearOperator((item_weights.size,) * 2, lambda x: apply(x.reshape(item_weights.shape)), dtype=float)

        rated, counts = (self.sides[1].counts > 0)[:, None], self.sides[0].counts[:, None]
        equations = operator(
            lambda items: item_weights * items - self._totals(1, self._totals(0, items) / user_weights)
        )
        # A constant moved from users to items changes no prediction, so it needs a step of its own to be found soon.
        stiffness = (item_weights * rated).sum(axis=0) - (counts**2 / user_weights).sum(axis=0)
        give = np.where(stiffness > 1e-3, 1 / np.maximum(stiffness, 1e-3), 0)
        step = operator(lambda left: left / item_weights + rated * give * left.sum(axis=0))
        wanted = self.item_sums - self._totals(1, self.user_sums / user_weights)
        floor = 1e-10 * (np.abs(self.item_sums).sum() + np.abs(self.user_sums).sum())  # of rounding error
        with serial_blas():
            return cg(equations, wanted.ravel(), rtol=1e-7, atol=floor, maxiter=300, M=step)[0].reshape(wanted.shape)


@vectorised
def _sum_rows(groups: np.ndarray, rows: np.ndarray, table: np.ndarray, size: int) -> np.ndarray:
    """For each group, the sum of the rows of `table` that its ratings point to."""
    sums = np.zeros((size, table.shape[1]))
    for at in range(len(groups)):
        total, row = sums[groups[at]], table[rows[at]]
        for column in range(len(row)):
            total[column] += row[column]
    return sums
