"""An effect for each item and each user."""

import numpy as np

from helpers import checks
from helpers.data.ratings import Ratings
from helpers.fast.compute import group_sums, vectorised
from helpers.models.base import Model

METHODS = ["in turn", "joint", "independent", "items only"]
MOST_ROUNDS = 200
SETTLED = 1e-6  # of the rating scale


class Biases(Model):
    """rating = mean + item effect + user effect, where an effect is sum(residuals) / (count + penalty)

    `user_penalty` defaults to `penalty`. The `method` says whose residuals the effects come from:
    "in turn" fits items, then users on what is left; "joint" repeats that until it settles, which solves the ridge
    regression for both; "independent" fits each as if the other were absent; "items only" has no user effects.
    `centre` replaces the training mean. After Koren (2008).
    """

    def __init__(
        self,
        penalty: float = 5,
        user_penalty: float | None = None,
        method: str = "in turn",
        centre: float | None = None,
    ) -> None:
        self.penalty = checks.number("penalty", penalty)
        self.user_penalty = self.penalty if user_penalty is None else checks.number("user_penalty", user_penalty)
        self.method = checks.one_of("method", method, METHODS)
        self.centre = None if centre is None else checks.number("centre", centre, -np.inf)

    def _fit(self, train: Ratings) -> None:
        self.mean = train.mean if self.centre is None else self.centre
        solver = EffectSolver(train, self.mean, self.method)
        user_effects, item_effects = solver.solve(np.array([self.penalty]), np.array([self.user_penalty]))
        self.user_effects, self.item_effects = user_effects.ravel(), item_effects.ravel()


class EffectSolver:
    """The effects for many penalties at once, a column each, in one pass over the ratings."""

    def __init__(self, train: Ratings, mean: float, method: str) -> None:
        self.train, self.method = train, checks.one_of("method", method, METHODS)
        n_users, n_items = train.shape
        self.user_sums = (group_sums(train.user_codes, train.values, n_users) - mean * train.user_counts)[:, None]
        self.item_sums = (group_sums(train.item_codes, train.values, n_items) - mean * train.item_counts)[:, None]

    def solve(self, item_penalties: np.ndarray, user_penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        train = self.train
        users, items = train.user_codes, train.item_codes
        # Whoever has no ratings has a sum of zero, so counting them as one avoids 0/0 and changes nothing.
        user_weights = np.maximum(train.user_counts, 1)[:, None] + user_penalties
        item_weights = np.maximum(train.item_counts, 1)[:, None] + item_penalties
        item_effects = self.item_sums / item_weights
        if self.method == "items only":
            return np.zeros_like(user_weights), item_effects
        if self.method == "independent":
            return self.user_sums / user_weights, item_effects

        def best_users(item_effects: np.ndarray) -> np.ndarray:
            return (self.user_sums - _sum_rows(users, items, item_effects, train.shape[0])) / user_weights

        user_effects = best_users(item_effects)
        for _ in range(MOST_ROUNDS if self.method == "joint" else 0):
            before = item_effects
            item_effects = (self.item_sums - _sum_rows(items, users, user_effects, train.shape[1])) / item_weights
            # A constant moved from users to items changes no prediction, so alternating finds the best one only
            # very slowly. It has a closed form.
            item_effects += self._best_shift(user_effects, item_effects, item_penalties, user_penalties)
            user_effects = best_users(item_effects)
            if np.abs(item_effects - before).max() <= SETTLED * np.ptp(train.scale):
                break
        return user_effects, item_effects

    def _best_shift(
        self, user_effects: np.ndarray, item_effects: np.ndarray, item_penalties: np.ndarray, user_penalties: np.ndarray
    ) -> np.ndarray:
        pull = user_penalties * user_effects.sum(axis=0) - item_penalties * item_effects.sum(axis=0)
        weight = user_penalties * self.train.n_users + item_penalties * self.train.n_items
        return np.outer(self.train.item_counts > 0, pull / np.maximum(weight, 1e-12))


@vectorised
def _sum_rows(groups: np.ndarray, rows: np.ndarray, table: np.ndarray, size: int) -> np.ndarray:
    """For each group, the sum of the rows of `table` that its ratings point to."""
    sums = np.zeros((size, table.shape[1]))
    for at in range(len(groups)):
        total, row = sums[groups[at]], table[rows[at]]
        for column in range(len(row)):
            total[column] += row[column]
    return sums
