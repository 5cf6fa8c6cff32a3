"""Matrix factorization that averages over its own uncertainty."""

import copy
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from helpers import checks
from helpers.data.ratings import Ratings
from helpers.fast.compute import progress, serial_blas
from helpers.fast.patterns import one_row
from helpers.models.bayesian.posterior import Posterior
from helpers.models.bayesian.sampler import Sampler
from helpers.models.fold_in import Prior
from helpers.models.pairs import Pairs, ask
from helpers.models.timed import TimedModel

KEPT_DRAWS = 16  # of the item side, for new users
# From this many ratings up: rank, features, draws. A rank 2 below a multiple of 8 wastes no part of a tile.
DEFAULTS = [(3e6, (62, 256, 50)), (3e5, (30, 128, 100)), (5e4, (22, 128, 100)), (0, (22, 128, 70))]
THIN_RANK = 22  # for data with few ratings to each user and item


@dataclass(eq=False, repr=False)
class BayesianMF(TimedModel):
    """rating ~ Normal(mean + user effect + item effect + user factors · item factors + time effects, noise)

    Blocked Gibbs sampling (Salakhutdinov and Mnih, 2008). The prior mean of each user and item is a regression on
    `features` patterns of who rated what and, with `details`, on genres and years (Simm et al., 2017). `times` adds
    grouped effects from years down to minutes, and `own_noise` gives each user and item a noise level. All penalties
    are sampled too, so nothing needs tuning; `rank`, `features` and `draws` only trade time for accuracy, and by
    default follow the size of the data.

    Predictions are the mean over draws, held as factors of at most max(64, 2 * rank + 2) columns. Beyond those, only
    `KEPT_DRAWS` copies of the item side are stored, so memory does not grow with `draws`.

    >>> low, high = h.BayesianMF(rank=6, draws=20).fit(train).interval(1, "Toy Story", level=0.9)
    >>> bool(low < 3 < high)
    True
    """

    rank: int | None = None
    features: int | None = None
    draws: int | None = None
    details: bool = True
    times: bool = True
    own_noise: bool = True
    seed: int = 1

    def _check(self) -> None:
        for name, least in {"rank": 1, "features": 0, "draws": 1}.items():
            checks.optional(checks.whole, name, getattr(self, name), least)
        for name in ("details", "times", "own_noise"):
            checks.flag(name, getattr(self, name))
        checks.whole("seed", self.seed)

    def settings(self, train: Ratings) -> tuple[int, int, int]:
        """The rank, features and draws that a fit to these ratings uses."""
        density = len(train) / (train.n_users + train.n_items)
        rank, features, draws = next(settings for least, settings in DEFAULTS if len(train) >= least)
        rank = rank if density >= 30 else THIN_RANK
        return self.rank or rank, features if self.features is None else self.features, self.draws or draws

    def _fit(self, train: Ratings) -> None:
        for _ in self._sample(train, pauses=()):
            pass

    def stages(self, train: Ratings, pauses: Collection[int]) -> Iterator[int]:
        """Fit, pausing after each of these numbers of draws. At a pause the model predicts from the draws so far."""
        train = self._begin(train)
        for draws in self._sample(train, pauses):
            self._finish(train)
            yield draws

    def _sample(self, train: Ratings, pauses: Collection[int]) -> Iterator[int]:
        rank, features, draws = self.settings(train)
        self._sd = train.sd or 1e-12
        burn_in = min(max(8, draws // 10), draws - 1)
        kept = set(np.linspace(draws - 1, burn_in, KEPT_DRAWS).round())
        with serial_blas():
            sampler = Sampler(train, self._sd, rank, features, self.details, self.times, self.own_noise, self.seed)
            totals = Posterior(sampler, max(64, 2 * rank + 2))
            self._describe = sampler.users.describe
            self._kept: list[Prior] = []
            for draw in progress(range(draws), "BayesianMF"):
                sampler.step()
                if draw >= burn_in:
                    totals.add(sampler)
                if draw in kept:
                    self._keep(sampler, train)
                if draw >= burn_in and (draw + 1 in pauses or draw + 1 == draws):
                    self._summarise(sampler, totals, train)
                    yield draw + 1
        for effect in self._timed:
            effect.layers = []

    def _summarise(self, sampler: Sampler, totals: Posterior, train: Ratings) -> None:
        sd, count = self._sd, totals.count
        users, items = (factors * np.float32(sd**0.5) for factors in totals.product.mean())
        user_effects, item_effects = (sd * total / count for total in totals.effects)
        # Measure everything from the newcomers in the last rows, so that zero is the right value for an unknown id.
        new_user, new_item = users[-1], items[-1]
        self.user_factors, self.item_factors = users[:-1] - new_user, items[:-1] - new_item
        self.mean = float(train.mean + user_effects[-1] + item_effects[-1] + new_user @ new_item)
        self.user_effects = user_effects[:-1] - user_effects[-1] + self.user_factors @ new_item
        self.item_effects = item_effects[:-1] - item_effects[-1] + self.item_factors @ new_user
        self._noise = sd**2 * totals.noise / count
        self._unsteadiness = [count / total for total in totals.steadiness]
        self._doubt = [sd**2 * total / count for total in totals.doubt]
        self._time_doubt = [sd**2 * total / count for total in totals.time_variances]
        timed = [copy.copy(effect) for effect in sampler.time_effects]
        for effect, total in zip(timed, totals.time_means):
            effect.values = sd * total[None, :] / count
        self._adopt(list(timed), train)

    def interval(
        self, users: Any, items: Any = None, times: Any = None, level: float = 0.9
    ) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper ends between which each rating should fall with this probability."""
        pairs = ask(self.train, users, items, times)
        return central_interval(self._predict(pairs), self._variance(pairs), level, self.train.scale)

    def _variance(self, pairs: Pairs) -> np.ndarray:
        """Of a rating about its prediction: noise, plus doubt about the user, the item and the moment."""
        users, items = pairs.users, pairs.items
        variance = self._noise * self._unsteadiness[0][users] * self._unsteadiness[1][items]
        variance += self._doubt[0][users] + self._doubt[1][items]
        for effect, doubt in zip(self._timed, self._time_doubt):
            variance += doubt[effect.groups_of(self.train, pairs)]
        return variance

    def _keep(self, sampler: Sampler, train: Ratings) -> None:
        users, items, sd = sampler.users, sampler.items, self._sd
        noises = sd**2 / (sampler.noise_precision * items.own_precisions[:-1])
        covariance = sd**2 * np.linalg.inv(users.precision)
        offsets = train.mean + sd * items.means[:-1, 0]
        self._kept.append(Prior(offsets, items.means[:-1, 1:].copy(), noises, sd * users.weights, covariance))

    def priors_for(self, items: np.ndarray) -> list[Prior]:
        """One for each kept draw, with a mean that reflects which items the new user chose to rate."""
        features = self._describe.of(one_row(items, self.train.grid[1]))[0]
        usual, moment = self._usual_item[:-1], sum(doubt[-1] for doubt in self._time_doubt) / 2
        return [
            Prior(
                kept.offsets + usual,
                kept.item_factors,
                kept.noise_variances + moment,
                features @ kept.mean,
                kept.covariance,
            )
            for kept in self._kept
        ]


def central_interval(
    centres: np.ndarray, variances: np.ndarray, level: float, scale: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray]:
    reach = NormalDist().inv_cdf(0.5 + checks.share("level", level) / 2) * np.sqrt(variances)
    return (centres - reach).clip(*scale), (centres + reach).clip(*scale)
