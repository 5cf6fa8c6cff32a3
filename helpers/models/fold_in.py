"""A new user, without refitting: a small Bayesian regression of their ratings on the items' factors."""

from typing import NamedTuple

import numpy as np

from helpers.data.ratings import Ratings
from helpers.models.nudge import spread, typical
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


def usual_prior(parts: Parts, train: Ratings, noise: float) -> Prior:
    """That a new user is like the users who rated most."""
    users, noises = typical(parts.user_effects, parts.user_factors, train.counts[0]), np.full(train.grid[1], noise)
    return Prior(parts.mean + parts.item_effects, parts.item_factors, noises, users.mean(axis=0), spread(users))


class NewUser:
    """`predictions` holds an unclipped rating for every item code."""

    def __init__(self, prior: Prior, items: np.ndarray, values: np.ndarray) -> None:
        mean, self._covariance, self._unsteadiness = _posterior(prior, items, values)
        self._prior = prior
        self.predictions = prior.offsets + mean[0] + prior.item_factors @ mean[1:].astype(prior.item_factors.dtype)

    def variances(self, items: np.ndarray) -> np.ndarray:
        """Of their ratings about the predictions: noise, plus doubt about them."""
        design = _design(self._prior, items)
        return self._unsteadiness * self._prior.noise_variances[items] + (design @ self._covariance * design).sum(
            axis=1
        )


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
