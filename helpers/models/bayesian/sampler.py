"""The Gibbs sampler of `BayesianMF`. Ratings are standardised here."""

import numpy as np

from helpers.data.ratings import Ratings
from helpers.fast.compute import pick
from helpers.fast.threads import in_parallel
from helpers.models.bayesian.side import Side
from helpers.models.fold_in import USER_NOISE_SHAPE
from helpers.models.grouped_effect import GroupedEffect
from helpers.models.groupings import FINER_GROUPINGS, GROUPINGS
from helpers.models.newcomers import item_details
from helpers.models.pairs import Pairs
from helpers.models.parts import Parts

SWING, SETTLING = 0.65, 3  # how far draws overshoot their means, and after how many steps
ITEM_NOISE_SHAPE = 10.0  # items differ in steadiness less than users do
MOST_NOISE_PRECISION = 1e3  # ratings with no noise at all would break single precision
MOST_GROUPS = 0.97  # for each rating; an effect whose groups hold one rating each cannot be told from noise
TIME_GROUPINGS = [grouping for grouping in (GROUPINGS | FINER_GROUPINGS).values() if grouping.timed]


class TimeEffect(GroupedEffect):
    """A grouped effect that is drawn rather than solved for."""

    penalty = 100.0
    means: np.ndarray
    variances: np.ndarray

    def draw(self, residuals: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> None:
        evidence = self.totals(0, weights)
        self.variances = 1 / (evidence + self.penalty)
        self.means = self.refit(0, self.totals(0, residuals * weights), evidence, self.penalty)
        self.set(0, self.means + np.sqrt(self.variances) * rng.standard_normal(len(evidence)), residuals)
        self.penalty = rng.gamma(1 + len(self.keys) / 2, 1 / (0.001 + np.square(self.values).sum() / 2))


class Sampler:
    """Its sides have a row for each user and item with a rating, and for no others."""

    def __init__(
        self,
        train: Ratings,
        rank: int,
        features: int,
        details: bool,
        times: bool,
        own_noise: bool,
        rng: np.random.Generator,
    ) -> None:
        self._rng, self._own_noise, self._steps, rated = rng, own_noise, 0, train.compact()
        self.sd = train.sd or 1e-12
        self._pairs, self._values = Pairs(rated.user_codes, rated.item_codes), (train.values - train.mean) / self.sd
        self.users = Side(rated.by_user, rank + 1, features, [], rng)
        self.items = Side(rated.by_item, rank + 1, features, item_details(rated) if details else [], rng)
        groupings = [grouping for grouping in TIME_GROUPINGS if times and not grouping.lacking(train)]
        effects = in_parallel(lambda grouping: TimeEffect(grouping, train), groupings)
        self.time_effects = [effect for effect in effects if len(effect.keys) < MOST_GROUPS * len(train)]
        self.noise_precision, self._prior_rng = 1.5, rng.spawn(1)[0]
        self._time_total = np.zeros(len(train) if self.time_effects else 1)
        self._aim()

    def hold_out(self, held: np.ndarray) -> None:
        """From now on, learn from all the ratings but those of this mask."""
        self._held = np.flatnonzero(held)
        in_parallel(lambda side: side.hold_out(held), (self.users, self.items))

    def step(self) -> None:
        """Draw everything once, each part given all the others."""
        rng, users, items = self._rng, self.users, self.items
        for side, other, shape in ((items, users, ITEM_NOISE_SHAPE), (users, items, USER_NOISE_SHAPE)):
            side.draw_vectors(other, self.noise_precision, SWING if self._steps >= SETTLING else 0)
            if self._own_noise:
                side.draw_own_precisions(shape, self.noise_precision, rng)
        squares = (users.own_precisions * users.squared_errors).sum()
        self.noise_precision = min(rng.gamma(1 + users.counts.sum() / 2, 1 / (1 + squares / 2)), MOST_NOISE_PRECISION)
        self._steps += 1
        in_parallel(lambda draw: draw(), [self._draw_priors] + [self._draw_time_effects] * bool(self.time_effects))

    def _draw_priors(self) -> None:
        if self._steps >= 2:  # the random start says nothing about the prior
            self.items.draw_prior(self._prior_rng)
            self.users.draw_prior(self._prior_rng)

    def _draw_time_effects(self) -> None:
        sides = self.users, self.items
        effects, factors = (
            [side.vectors[:, 0].astype(float) for side in sides],
            [side.vectors[:, 1:].copy() for side in sides],
        )
        unexplained = self._values - Parts(0.0, *effects, *factors).predict(self._pairs)
        weights = pick(self.users.own_precisions * np.float64(self.noise_precision), self._pairs.users)
        weights *= pick(self.items.own_precisions, self._pairs.items)
        weights[self._held] = 0
        residuals = unexplained - self._time_total
        for effect in self.time_effects:
            effect.draw(residuals, weights, self._rng)
        self._time_total = unexplained - residuals
        self._aim()

    def _aim(self) -> None:
        targets = (self._values - self._time_total).astype(np.float32)
        for side in self.users, self.items:
            side.targets = pick(targets, side.layout.order)
