"""Funk's factorization, in the batch form that the FilmTrust study runs."""

import numpy as np

from helpers import checks
from helpers.data.ratings import Ratings
from helpers.fast.compute import group_order, in_parallel, pick, progress, vectorised
from helpers.models.base import DivergenceError
from helpers.models.biases import Biases
from helpers.models.residual import ResidualModel

START = 0.1
LONGEST_STEP = 0.5  # of the way to a row's own optimum
SHARED_FROM = 2_000_000  # ratings; below this an epoch is too short to share between threads


class FunkSVD(ResidualModel):
    """rating = baseline + user factors · item factors, fitted to the observed ratings, one feature at a time

    Each epoch freezes the errors e, and every user then runs through their items with u += rate * (e v - penalty * u);
    items do likewise. Nothing is random. A row with so many ratings that this would overshoot takes a shorter step;
    `steps_shortened` counts those. After Funk (2006), with the settings of R's recommenderlab.
    """

    history: list[np.ndarray]  # for each feature, the training RMSE after each epoch
    steps_shortened: int

    def __init__(
        self,
        rank: int = 10,
        baseline: Biases | None = None,
        rate: float = 0.001,
        penalty: float = 0.015,
        min_epochs: int = 50,
        max_epochs: int = 200,
        min_improvement: float = 1e-6,
    ) -> None:
        super().__init__(rank, baseline)
        self.rate, self.penalty = checks.share("rate", rate), checks.number("penalty", penalty, 0, 1 / rate)
        self.max_epochs = checks.whole("max_epochs", max_epochs, 1)
        self.min_epochs = checks.whole("min_epochs", min_epochs)
        self.min_improvement = checks.number("min_improvement", min_improvement)

    def _factor(self, train: Ratings, residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        users, items = train.user_codes, train.item_codes
        sides = _Side(users, items, train.shape), _Side(items, users, train.shape[::-1])
        for side in sides:
            side.targets = pick(residuals, side.order) - self.rank * START**2
        factors = [np.full((size, self.rank), START) for size in train.shape]
        decay = (1 - self.rate * self.penalty) ** np.arange(max(train.user_counts.max(), train.item_counts.max()) + 1)
        self.history, self.steps_shortened = [], 0
        for feature in progress(range(self.rank), "Funk SVD"):
            for side in sides:
                side.targets += START**2
            columns = self._descend(train, sides, decay)
            for side, matrix, own, other in zip(sides, factors, columns, columns[::-1]):
                matrix[:, feature] = own
                side.targets -= np.repeat(own, np.diff(side.starts)) * pick(other, side.others)
        # The study leaves unrated rows at their starting value and never scores them. Zero makes them fall back.
        return factors[0] * (train.user_counts > 0)[:, None], factors[1] * (train.item_counts > 0)[:, None]

    def _descend(self, train: Ratings, sides: tuple["_Side", "_Side"], decay: np.ndarray) -> list[np.ndarray]:
        """One feature's user and item columns."""
        columns = [np.full(size, START) for size in train.shape]
        errors: list[float] = []

        def step(at: int) -> tuple[np.ndarray, float, int]:
            side = sides[at]
            return _epoch(side.starts, side.others, side.targets, columns[at], columns[1 - at], self.rate, decay)

        while True:
            steps = in_parallel(step, (0, 1)) if len(train) >= SHARED_FROM else [step(0), step(1)]
            errors.append(steps[0][1])  # of the columns before this step
            if not np.isfinite(errors[-1]):
                raise DivergenceError(f"FunkSVD diverged at rate={self.rate}. Lower the rate.")
            epochs = len(errors) - 1
            # The study measures progress over all the matrix's cells, rated or not.
            moved = np.ptp(np.sqrt(np.array(errors[-2:]) / np.prod(train.shape, dtype=float)))
            if epochs == self.max_epochs or (epochs >= max(self.min_epochs, 1) and moved <= self.min_improvement):
                self.history.append(np.sqrt(np.array(errors[1:]) / len(train)))
                return columns
            columns = [steps[0][0], steps[1][0]]
            self.steps_shortened += steps[0][2] + steps[1][2]


class _Side:
    """The ratings row by row (or column by column), each row in the order of the other side's ids."""

    targets: np.ndarray  # what is left for the feature being fitted

    def __init__(self, own: np.ndarray, other: np.ndarray, shape: tuple[int, int]) -> None:
        by_other = group_order(other, shape[1])[1]
        self.starts, within = group_order(pick(own, by_other), shape[0])
        self.order = pick(by_other, within)
        self.others = pick(other, self.order).view(np.uint32)  # unsigned indices need no check for wrapping around


@vectorised
def _epoch(
    starts: np.ndarray,
    others: np.ndarray,
    targets: np.ndarray,
    own: np.ndarray,
    other: np.ndarray,
    rate: float,
    decay: np.ndarray,
) -> tuple[np.ndarray, float, int]:
    """The new column, the squared error of the old, and the number of steps shortened.

    With a = 1 - rate * penalty, running through n ratings gives u = a^n u + rate * sum(a^(ratings left) e v).
    """
    updated = np.empty_like(own)
    squared_error, shortened = 0.0, 0
    for row in range(len(own)):
        pull, curvature, value = 0.0, 0.0, own[row]
        first, end = np.uint64(starts[row]), np.uint64(starts[row + 1])
        for at in range(first, end):
            partner = other[others[at]]
            error = targets[at] - value * partner
            pull += decay[end - at - np.uint64(1)] * error * partner
            curvature += partner * partner
            squared_error += error * error
        step = (decay[end - first] - 1) * value + rate * pull
        if rate * curvature > LONGEST_STEP:
            step *= LONGEST_STEP / (rate * curvature)
            shortened += 1
        updated[row] = value + step
    return updated, squared_error, shortened
