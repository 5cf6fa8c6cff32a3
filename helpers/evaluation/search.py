"""Choosing the penalty of `Biases`. A whole grid costs about as much as one fit."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from helpers import checks
from helpers.checks import InputError
from helpers.data.ratings import Ratings
from helpers.evaluation import splits
from helpers.evaluation.splits import Split
from helpers.fast.jit import vectorised
from helpers.models.biases import Biases, EffectSolver
from helpers.models.pairs import pairs_of, strangers
from helpers.reading.load import as_ratings

LARGEST_PENALTY = 1000  # by here effects have all but vanished, so an edge is followed no further


class Curve(NamedTuple):
    """The RMSE at each penalty tried."""

    rmse: pd.Series

    @property
    def best(self) -> float:
        return float(self.rmse.index[np.argmin(self.rmse.to_numpy())])

    @property
    def lowest(self) -> float:
        return float(self.rmse.min())


class Tuner:
    """Unclipped errors of `Biases` on one or more splits, pooled.

    `known_only` leaves out rows with an unknown user or item, unless that would leave none.
    """

    def __init__(
        self, held_out: Iterable[Split], method: str = "in turn", known_only: bool = False, centre: float | None = None
    ) -> None:
        self._cases = []
        for train, test in held_out:
            if test.user_ids is not train.user_ids:
                raise InputError("A search needs training and test sets that were split from one table.")
            if known_only:
                known = ~np.logical_or(*strangers(train, pairs_of(train, test)))
                test = test.take(known) if known.any() and not known.all() else test
            mean = train.mean if centre is None else centre
            self._cases.append((EffectSolver(train, mean, method), test, mean))

    def rmse(self, item_penalties: np.ndarray, user_penalties: np.ndarray) -> np.ndarray:
        squares = sum(
            _squared_errors(
                test.user_codes, test.item_codes, test.values, mean, *solver.solve(item_penalties, user_penalties)
            )
            for solver, test, mean in self._cases
        )
        return np.sqrt(squares / sum(len(test) for _, test, _ in self._cases))

    def search(self, low: float = 1, high: float = 10, step: float = 1, hold: dict[str, float] | None = None) -> Curve:
        """Try a grid, and go on past its edge while the best value lies there. `hold` fixes "item" or "user"."""

        def tried(first: float, last: float) -> pd.Series:
            grid = np.unique(np.round(np.arange(first, last + step / 2, step), 10).clip(0)).astype(float)
            item, user = (
                np.full_like(grid, hold[side]) if hold and side in hold else grid for side in ("item", "user")
            )
            return pd.Series(self.rmse(item, user), pd.Index(grid, name="penalty"), name="rmse")

        curve = Curve(tried(low, high))
        for _ in range(8):
            first, last = curve.rmse.index[[0, -1]]
            if curve.best == first > 0:
                curve = Curve(pd.concat([tried(first - 10 * step, first - step), curve.rmse]))
            elif curve.best == last < LARGEST_PENALTY:
                curve = Curve(pd.concat([curve.rmse, tried(last + step, last + 10 * step)]))
                step *= 2 if step >= 1 and len(curve.rmse) > 25 else 1  # far out, the curve is flat
            else:
                break
        return curve

    def stepwise(self) -> list[Curve]:
        """Search to units, then to tenths around the best, then to hundredths."""
        curves = [self.search()]
        for step in (0.1, 0.01):
            curves.append(self.search(curves[-1].best - 10 * step, curves[-1].best + 10 * step, step))
        return curves


def search_penalty(
    train: Ratings | pd.DataFrame,
    folds: int | None = None,
    separate: bool = False,
    method: str = "in turn",
    seed: int = 1,
) -> Biases:
    """An unfitted `Biases` with the whole-number penalties that do best within `train`.

    They are judged on a random fifth of it, or by cross-validation over `folds`. With `separate`, items and users
    each get their own.

    >>> h.search_penalty(train).penalty
    4.0
    """
    train, separate = as_ratings(train), checks.flag("separate", separate)
    tuner = Tuner([splits.split(train, 0.2, seed)] if folds is None else splits.folds(train, folds, seed), method)
    item = user = tuner.search().best
    for _ in range(4 if separate else 0):
        before = item, user
        user = tuner.search(user - 3, user + 3, hold={"item": item}).best
        item = tuner.search(item - 3, item + 3, hold={"user": user}).best
        if (item, user) == before:
            break
    return Biases(item, user if separate else None, method)


@vectorised
def _squared_errors(
    users: np.ndarray,
    items: np.ndarray,
    values: np.ndarray,
    mean: float,
    user_effects: np.ndarray,
    item_effects: np.ndarray,
) -> np.ndarray:
    squares = np.zeros(user_effects.shape[1])
    for row in range(len(values)):
        user, item, residual = user_effects[users[row]], item_effects[items[row]], values[row] - mean
        for column in range(len(squares)):
            squares[column] += (residual - user[column] - item[column]) ** 2
    return squares
