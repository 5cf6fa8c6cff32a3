"""Models that factor what a baseline leaves over."""

import copy

import numpy as np

from helpers import checks
from helpers.data.ratings import Ratings
from helpers.models.base import Model
from helpers.models.biases import Biases


class ResidualModel(Model):
    def __init__(self, rank: int, baseline: Biases | None) -> None:
        self.rank = checks.whole("rank", rank, 1)
        self.baseline = baseline or Biases()

    def _fit(self, train: Ratings) -> None:
        baseline = copy.copy(self.baseline).fit(train)
        self.mean, self.user_effects, self.item_effects = baseline.mean, baseline.user_effects, baseline.item_effects
        residuals = train.values - baseline.score(baseline.pairs_of(train), clip=False)
        self.user_factors, self.item_factors = map(np.ascontiguousarray, self._factor(train, residuals))

    def _factor(self, train: Ratings, residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError
