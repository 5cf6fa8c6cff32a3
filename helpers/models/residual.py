"""Models that factor what a baseline leaves over."""

import copy
from dataclasses import dataclass

import numpy as np

from helpers import checks
from helpers.checks import InputError
from helpers.data.ratings import Ratings
from helpers.models.base import Model
from helpers.models.biases import Biases
from helpers.models.pairs import pairs_of


@dataclass(eq=False, repr=False)
class ResidualModel(Model):
    rank: int = 10
    baseline: Biases | None = None  # by default, Biases()

    def _check(self) -> None:
        checks.whole("rank", self.rank, 1)
        if not isinstance(self.baseline, Biases | None):
            raise InputError(f"baseline must be a Biases, not {self.baseline!r:.60}.")

    def _fit(self, train: Ratings) -> None:
        baseline = copy.copy(self.baseline or Biases()).fit(train)._parts()
        self.mean, self.user_effects, self.item_effects = baseline[:3]
        residuals = train.values - baseline.predict(pairs_of(train, train))
        self.user_factors, self.item_factors = self._factor(train, residuals)

    def _factor(self, train: Ratings, residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError
