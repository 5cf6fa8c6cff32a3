"""A new user, without refitting: a small Bayesian regression of their ratings on the items' factors."""

from typing import NamedTuple

import numpy as np

from helpers.data.ratings import Ratings
from helpers.models.pairs import Pairs
from helpers.models.parts import Parts

USER_NOISE_SHAPE = 4.0  # of the Gamma prior on how steady a user is


class Prior(NamedTuple):
    """A new user's rating of an item is offset + effect + factors · item factors + noise.

    `mean` and `covariance` are of that user's (effect, factors).
    """

    offsets: np.ndarray
    item_factors: np.ndarray
    noise_variances: np.ndarray
    mean: np.ndarray
    covariance: np.ndarray


def usual_prior(parts: Parts, train: Ratings) -> Prior:
    """That a new user is like the users who rated most."""
    rows = train.take(np.random.default_rng(0).integers(len(train), size=min(len(train), 100_000), dtype=np.int32))
    noise = np.square(parts.predict(Pairs(rows.user_codes, rows.item_codes)).clip(*train.scale) - rows.values).mean()
    users = np.column_stack([parts.user_effects[rows.user_codes], parts.user_factors[rows.user_codes]])
    covariance = np.atleast_2d(np.cov(users.T, ddof=0))
    covariance[1:, 1:] *= 2  # fitted factors are shrunk, so they vary less than the truth does
    noises = np.full(train.grid[1], max(noise, rows.values.var() / 2) or 1e-12)  # training error flatters a model
    return Prior(parts.mean + parts.item_effects, parts.item_factors, noises, users.mean(axis=0), covariance)


class NewUser:
    """`predictions` holds an unclipped rating for every item code."""

    def __init__(self, priors: list[Prior], items: np.ndarray, values: np.ndarray) -> None:
        self._views = [(prior, *_posterior(prior, items, values)) for prior in priors]
        self._each = np.array(
            [
                prior.offsets + mean[0] + prior.item_factors @ mean[1:].astype(prior.item_factors.dtype)
                for prior, mean, _, _ in self._views
            ]
        )
        self.predictions = self._each.mean(axis=0)

    def variances(self, items: np.ndarray) -> np.ndarray:
        """Of their ratings about the predictions: noise, plus doubt about them and about the items."""
        within = []
        for prior, _, covariance, unsteadiness in self._views:
            design = _design(prior, items)
            within.append(unsteadiness * prior.noise_variances[items] + (design @ covariance * design).sum(axis=1))
        return np.mean(within, axis=0) + self._each[:, items].var(axis=0)


def _design(prior: Prior, items: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(items)), prior.item_factors[items]])


def _posterior(prior: Prior, items: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The mean and covariance of the user's (effect, factors), and their noise as a multiple of the usual."""
    weights = prior.noise_variances[items] ** -0.5
    design = _design(prior, items) * weights[:, None]
    surprises = (values - prior.offsets[items]) * weights - design @ prior.mean
    gram, unsteadiness = design.T @ design, 1.0
    for _ in range(3):
        # This form never inverts the prior covariance, which is singular for a model with no user effects.
        covariance = np.linalg.solve(np.eye(len(gram)) + prior.covariance @ gram / unsteadiness, prior.covariance)
        shift = covariance @ (design.T @ surprises) / unsteadiness
        squares = np.square(surprises - design @ shift).sum() + (covariance * gram).sum()
        unsteadiness = (2 * USER_NOISE_SHAPE + squares) / (2 * USER_NOISE_SHAPE + len(items))
    return prior.mean + shift, covariance, unsteadiness
