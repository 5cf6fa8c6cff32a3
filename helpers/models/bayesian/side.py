"""The users, or the items, of `BayesianMF`, with the prior that they share."""

import numpy as np
from scipy.linalg import solve_triangular

from helpers.data.layout import Layout
from helpers.fast.algebra import balanced_blocks, gram, product
from helpers.fast.compute import pick
from helpers.fast.threads import in_parallel
from helpers.models.base import DivergenceError
from helpers.models.bayesian.features import Features
from helpers.models.bayesian.gibbs import as_partners, draw_rows


class Side:
    """vector ~ Normal(features · weights, precision⁻¹), where a vector is (effect, factors)"""

    targets: np.ndarray  # what the vectors are to explain, in this side's order

    def __init__(
        self, layout: Layout, size: int, n_features: int, details: list[np.ndarray], rng: np.random.Generator
    ) -> None:
        self.layout, rows = layout, layout.grid[0]
        features = Features(layout.matrix(), n_features)
        self._features, self._families = np.hstack([features.rows, *details], dtype=np.float32), features.families
        for family in details:
            self._families = np.append(self._families, [self._families[-1] + 1] * family.shape[1])
        self._feature_gram = gram(self._features)
        self._penalties = np.full(len(self._families), 10.0)

        self.weights, self.precision = np.zeros((len(self._families), size)), 10 * np.eye(size)
        self.vectors = 0.1 * rng.standard_normal((rows, size), np.float32)
        self.means = self.vectors.copy()
        self.own_precisions, self.squared_errors = np.ones(rows, np.float32), np.zeros(rows)
        self._blocks = balanced_blocks(layout.starts)
        self._streams = rng.spawn(len(self._blocks))

    def hold_out(self, held: np.ndarray) -> None:
        """From now on, learn from all the ratings but those of this mask."""
        layout = self.layout
        self._partners = layout.partners().view(np.uint32)
        self._partners[pick(held, layout.order)] = layout.grid[1]
        self.counts = layout.counts - np.bincount(layout.codes[held], minlength=layout.grid[0])

    def draw_prior(self, rng: np.random.Generator) -> None:
        """The Normal-Wishart step, and then a penalty for each family of features."""
        size = self.vectors.shape[1]
        root = np.linalg.cholesky(
            self._feature_gram * (1 + 1e-5 * np.eye(len(self._families))) + np.diag(self._penalties)
        )
        explained = _solve(root, gram(self._features, self.vectors))
        scatter = np.linalg.cholesky(gram(self.vectors) - explained.T @ explained + np.eye(size))
        # Bartlett's decomposition gives a square root of the Wishart draw.
        freedom = len(self.vectors) + size
        bartlett = np.tril(rng.standard_normal((size, size)), -1) + np.diag(
            np.sqrt(rng.chisquare(freedom - np.arange(size)))
        )
        precision_root = _solve(scatter, bartlett, transposed=True)
        self.precision = precision_root @ precision_root.T
        noise = (scatter @ _solve(bartlett, rng.standard_normal(explained.shape).T, transposed=True)).T
        self.weights = _solve(root, explained + noise, transposed=True)
        squares = np.bincount(self._families, np.square(self.weights @ precision_root).sum(axis=1))
        self._penalties = rng.gamma(1 + size * np.bincount(self._families) / 2, 1 / (1 + squares / 2))[self._families]

    def draw_vectors(self, other: "Side", noise_precision: float, swing: float) -> None:
        precision, pull = self.precision.astype(np.float32), (self.weights @ self.precision).astype(np.float32)
        precisions = self.own_precisions * np.float32(noise_precision)
        partners = as_partners(other.vectors, other.own_precisions)

        def draw(block: int) -> None:
            rows = self._blocks[block]
            noise = self._streams[block].standard_normal(self.vectors[rows].shape, np.float32)
            ratings = self.layout.starts[rows.start : rows.stop + 1], self._partners, self.targets
            prior = precisions[rows], precision, self._features[rows] @ pull
            results = self.vectors[rows], self.means[rows], self.squared_errors[rows]
            draw_rows(*ratings, partners, *prior, noise, swing, *results)

        in_parallel(draw, range(len(self._blocks)))
        if not np.isfinite(self.squared_errors).all():
            raise DivergenceError(
                "BayesianMF diverged: the ratings are fitted too exactly for its arithmetic. Lower the rank."
            )

    def draw_own_precisions(self, shape: float, noise_precision: float, rng: np.random.Generator) -> None:
        """How steady each row's ratings are, under a Gamma prior with mean 1."""
        rates = shape + noise_precision * self.squared_errors / 2
        self.own_precisions = rng.gamma(shape + self.counts / 2, 1 / rates).astype(np.float32)

    def doubt(self, other: "Side") -> np.ndarray:
        """How far each row's draw moves its predictions from their mean, squared, for a typical partner."""
        partners = other.vectors.copy()
        partners[:, 0] = 1
        moments = gram(partners, partners * (other.counts / other.counts.sum()).astype(np.float32)[:, None])
        steps = self.vectors - self.means
        return np.einsum("ij,ij->i", product(steps, moments), steps)


def _solve(lower: np.ndarray, right: np.ndarray, transposed: bool = False) -> np.ndarray:
    return solve_triangular(lower, right, lower=True, trans=int(transposed), check_finite=False)
