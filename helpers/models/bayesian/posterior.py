"""Running sums over the draws of `BayesianMF`."""

import numpy as np

from helpers.models.bayesian.running_product import RunningProduct
from helpers.models.bayesian.sampler import Sampler


class Posterior:
    """Sums conditional means rather than the draws themselves, which leaves less Monte Carlo noise to average away.

    Lists hold the users' figure and then the items', or one figure for each time effect.
    """

    def __init__(self, sampler: Sampler, rank: int) -> None:
        sides = sampler.users, sampler.items
        self.count, self.noise = 0, 0.0
        self.product = RunningProduct((sampler.users.counts, sampler.items.counts), rank)
        self.effects, self.steadiness, self.doubt = ([np.zeros(len(side.counts)) for side in sides] for _ in range(3))
        self.time_means, self.time_variances = (
            [np.zeros(effect.values.shape[1]) for effect in sampler.time_effects] for _ in range(2)
        )

    def add(self, sampler: Sampler) -> None:
        users, items = sampler.users, sampler.items
        self.count += 1
        self.noise += 1 / sampler.noise_precision
        self.product.add(users.means[:, 1:], items.means[:, 1:])
        for at, (side, other) in enumerate([(users, items), (items, users)]):
            self.effects[at] += side.means[:, 0]
            self.steadiness[at] += side.own_precisions
            self.doubt[at] += side.doubt(other)
        for at, effect in enumerate(sampler.time_effects):
            self.time_means[at] += effect.means
            self.time_variances[at] += effect.variances
