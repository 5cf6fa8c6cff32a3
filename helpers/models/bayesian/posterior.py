"""Running sums over the draws of `BayesianMF`."""

import copy

import numpy as np

from helpers.data.ratings import Ratings
from helpers.models.bayesian.running_product import RunningProduct
from helpers.models.bayesian.sampler import Sampler
from helpers.models.grouped_effect import GroupedEffect
from helpers.models.parts import Parts


class Posterior:
    """Sums conditional means rather than the draws themselves, which leaves less Monte Carlo noise to average away.

    Lists hold the users' figure and then the items', or one figure for each time effect. What it gives back is in the
    unit and the codes of the training ratings.
    """

    def __init__(self, sampler: Sampler, train: Ratings, rank: int) -> None:
        self._sampler, self._train, self._count, self._noise = sampler, train, 0, 0.0
        self._product = RunningProduct((sampler.users.layout.counts, sampler.items.layout.counts), rank)
        self._sums = [np.zeros((len(side.vectors), 3)) for side in (sampler.users, sampler.items)]
        self._time_sums = [np.zeros((2, effect.values.shape[1])) for effect in sampler.time_effects]

    def add(self) -> None:
        users, items = self._sampler.users, self._sampler.items
        self._count += 1
        self._noise += 1 / self._sampler.noise_precision
        self._product.add(users.means[:, 1:], items.means[:, 1:])
        for sums, side, other in zip(self._sums, (users, items), (items, users)):
            sums += np.column_stack([side.means[:, 0], side.own_precisions, side.doubt(other)])
        for sums, effect in zip(self._time_sums, self._sampler.time_effects):
            sums[0] += effect.means
            sums[1] += effect.variances

    def parts(self) -> Parts:
        sd = self._sampler.sd
        effects, factors = [sd * sums[:, 0] / self._count for sums in self._sums], self._product.mean()
        return Parts(self._train.mean, *self._by_code(effects), *self._by_code([factors[0] * sd, factors[1]]))

    def time_effects(self, share: float) -> list[GroupedEffect]:
        effects, sd = [copy.copy(effect) for effect in self._sampler.time_effects], self._sampler.sd
        for effect, (means, variances) in zip(effects, self._time_sums):
            effect.values, effect.doubt = (
                share * sd * means[None] / self._count,
                share * sd**2 * variances / self._count,
            )
        return list(effects)

    def noise(self) -> tuple[float, list[np.ndarray]]:
        """The variance of the noise in a typical rating, and each user's and item's multiple of it."""
        multiples = self._by_code([self._count / sums[:, 1] for sums in self._sums])
        usual = [np.average(each, weights=counts) for each, counts in zip(multiples, self._train.counts)]
        noise = self._sampler.sd**2 * self._noise / self._count * usual[0] * usual[1]
        return float(noise), [each / mean for each, mean in zip(multiples, usual)]

    def doubts(self) -> list[np.ndarray]:
        """The variance that not knowing each user, and each item, exactly adds to a prediction."""
        return self._by_code([self._sampler.sd**2 * sums[:, 2] / self._count for sums in self._sums])

    def _by_code(self, sides: list[np.ndarray]) -> list[np.ndarray]:
        """With zeros for whoever has no ratings."""
        wide = [np.zeros((size, *rows.shape[1:]), rows.dtype) for rows, size in zip(sides, self._train.grid)]
        for each, rows, counts in zip(wide, sides, self._train.counts):
            each[counts > 0] = rows
        return wide
