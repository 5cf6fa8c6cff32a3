"""Funk's factorization, in the batch form that the FilmTrust study runs."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from helpers import checks
from helpers.data.ratings import Ratings
from helpers.fast.compute import pick
from helpers.fast.jit import vectorised
from helpers.fast.threads import in_parallel, progress
from helpers.models.archive import Reader
from helpers.models.base import DivergenceError
from helpers.models.residual import ResidualModel

START = 0.1
POINTS = 3.5  # from the lowest rating to the highest on FilmTrust, the scale that the settings suit
LONGEST_STEP = 0.5  # of the way to a row's own optimum
SHARED_FROM = 2_000_000  # ratings; below this an epoch is too short to share between threads


@dataclass(eq=False, repr=False)
class FunkSVD(ResidualModel):
    """rating = baseline + user factors · item factors, fitted to the observed ratings, one feature at a time

    Each epoch freezes the errors e, and every user then runs through their items with u += rate * (e v - penalty * u);
    items do likewise. Nothing is random. Errors are measured in `unit`s, by default such that the scale spans 3.5.
    A row with so many ratings that it would overshoot takes a shorter step; `steps_shortened` counts those.
    After Funk (2006), with the settings of R's recommenderlab.

    >>> len(h.FunkSVD(rank=2).fit(train).history)  # for each feature, the training RMSE after each epoch
    2
    """

    rate: float = 0.001
    penalty: float = 0.015
    min_epochs: int = 50
    max_epochs: int = 200
    min_improvement: float = 1e-6
    unit: float | None = None
    history: list[np.ndarray] = field(init=False)
    steps_shortened: int = field(init=False)

    def _check(self) -> None:
        super()._check()
        checks.number("penalty", self.penalty, 0, 1 / checks.share("rate", self.rate))
        checks.whole("max_epochs", self.max_epochs, 1)
        checks.whole("min_epochs", self.min_epochs)
        checks.number("min_improvement", self.min_improvement)
        checks.optional(checks.number, "unit", self.unit, 1e-300)

    def _factor(self, train: Ratings, residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        unit = self.unit or np.ptp(train.scale) / POINTS or 1.0
        cells = replace(train, values=residuals / unit - self.rank * START**2, times=None).take(train.item_by_item())
        sides = cells.by_user, cells.by_item
        # For each side: where its rows start, their partners, and what is left for the feature being fitted.
        rows = [(side.starts, side.partners().view(np.uint32), pick(cells.values, side.order)) for side in sides]
        factors = [np.empty((size, self.rank)) for size in train.grid]
        self.history, self.steps_shortened = [], 0
        for feature in progress(range(self.rank), "Funk SVD"):
            for _, _, targets in rows:
                targets += START**2
            columns, errors = self._descend(train, rows)
            self.history.append(unit * np.sqrt(errors / len(train)))
            for side, (_, partners, targets), matrix, own, other in zip(sides, rows, factors, columns, columns[::-1]):
                # The study leaves unrated rows as they started and never scores them. Zero makes them fall back.
                matrix[:, feature] = own * (side.counts > 0)
                targets -= np.repeat(own, side.counts) * pick(other, partners)
        return unit * factors[0], factors[1]

    def _descend(self, train: Ratings, rows: list[tuple]) -> tuple[list[np.ndarray], np.ndarray]:
        """One feature's user and item columns, and the squared error after each epoch."""
        columns, errors = [np.full(size, START) for size in train.grid], []
        decay = (1 - self.rate * self.penalty) ** np.arange(max(np.diff(side[0]).max() for side in rows) + 1)

        def step(at: int) -> tuple[np.ndarray, float, int]:
            return _epoch(*rows[at], columns[at], columns[1 - at], self.rate, decay)

        while True:
            steps = in_parallel(step, (0, 1)) if len(train) >= SHARED_FROM else [step(0), step(1)]
            errors.append(steps[0][1])  # of the columns before this step
            if not np.isfinite(errors[-1]):
                raise DivergenceError(f"FunkSVD diverged at rate={self.rate}. Lower the rate.")
            epochs = len(errors) - 1
            # The study measures progress over all the matrix's cells, rated or not.
            moved = np.ptp(np.sqrt(np.array(errors[-2:]) / np.prod(train.grid, dtype=float)))
            if epochs == self.max_epochs or (epochs >= max(self.min_epochs, 1) and moved <= self.min_improvement):
                return columns, np.array(errors[1:])
            columns = [steps[0][0], steps[1][0]]
            self.steps_shortened += steps[0][2] + steps[1][2]

    def _state(self) -> dict[str, Any]:
        histories = {f"history_{feature}": each for feature, each in enumerate(self.history)}
        return super()._state() | histories | {"steps_shortened": self.steps_shortened}

    def _restore(self, read: Reader) -> None:
        super()._restore(read)
        self.history = [read(f"history_{feature}", None) for feature in range(self.item_factors.shape[1])]
        self.steps_shortened = int(read("steps_shortened", kind="i"))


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
