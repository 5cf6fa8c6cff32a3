"""Matrix factorization that averages over its own uncertainty."""

import copy
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from helpers import checks
from helpers.data.growth import News
from helpers.data.ratings import Ratings
from helpers.fast.patterns import one_row
from helpers.fast.threads import progress, serial_blas
from helpers.models.archive import Reader
from helpers.models.arrivals import latest_arrivals
from helpers.models.bayesian.features import Features
from helpers.models.bayesian.posterior import Posterior
from helpers.models.bayesian.ranges import LEVELS, measure_reach, reach_at, widening
from helpers.models.bayesian.sampler import Sampler
from helpers.models.fold_in import Prior
from helpers.models.hedge import Hedge, hold
from helpers.models.newcomers import get_acquainted, hiding, regress, reliability, with_habits, with_newcomers
from helpers.models.nudge import spread, typical
from helpers.models.pairs import Pairs, ask, pairs_of, strangers
from helpers.models.parts import pad
from helpers.models.timed import TimedModel

FUTURE_REACH = 1.05  # tastes and users drift, which no ratings held out at random can show
SIDES = "user", "item"
MOST_HELD, HELD_DRAWS = 10_000, 0.4  # ratings, and the share of the averaged draws that are made without them
# From this many ratings up: rank, features, draws. A rank 2 below a multiple of 8 wastes no part of a tile.
DEFAULTS = [(3e6, (62, 256, 30)), (3e5, (30, 128, 100)), (5e4, (22, 128, 100)), (0, (22, 128, 70))]
THIN_RANK = 22  # for data with few ratings to each user and item


@dataclass(eq=False, repr=False)
class BayesianMF(TimedModel):
    """rating ~ Normal(mean + user effect + item effect + user factors · item factors + time effects, noise)

    Blocked Gibbs sampling (Salakhutdinov and Mnih, 2008). The prior mean of each user and item is a regression on
    `features` patterns of who rated what and, with `details`, on genres and years (Simm et al., 2017). `times` adds
    grouped effects from years down to minutes, and `own_noise` gives each user and item a noise level. All penalties
    are sampled too, so nothing needs tuning; `rank`, `features` and `draws` only trade time for accuracy, and by
    default follow the size of the data.

    Predictions are the mean over draws, held as factors of at most max(64, 2 * rank + 2) columns, so memory does not
    grow with `draws`. The early draws leave out a few ratings. Those set the width of the intervals and `trust`, the
    model's share of each prediction; the rest comes from shrunken effects.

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
    trust: float = field(init=False)
    _reach: np.ndarray = field(init=False)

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
        with serial_blas():
            list(self._sample(train, pauses=()))

    def stages(self, train: Ratings, pauses: Collection[int]) -> Iterator[int]:
        """Fit, pausing after each of these numbers of draws. At a pause the model predicts from the draws so far."""
        train = self._begin(train)
        stretches = self._sample(train, pauses)
        while draws := serial_blas()(next)(stretches, 0):  # the caller has BLAS back during a pause
            self._finish(train)
            yield draws

    def _sample(self, train: Ratings, pauses: Collection[int]) -> Iterator[int]:
        (rank, features, draws), rng = self.settings(train), np.random.default_rng(self.seed)
        burn_in = min(max(8, draws // 10), draws * 2 // 3)
        last_held = burn_in + 1 + int(HELD_DRAWS * (draws - burn_in - 1))
        held = hold(train, MOST_HELD, rng)
        unseen = train.take(held)
        pairs = pairs_of(train, unseen)
        sampler = Sampler(train, rank, features, self.details, self.times, self.own_noise, rng)
        sampler.hold_out(held)
        posterior = Posterior(sampler, train, max(62, 2 * rank))
        for done in progress(range(1, draws + 1), "BayesianMF"):
            sampler.step()
            if done <= burn_in:
                continue
            posterior.add()
            if done == last_held or (done < last_held and done in pauses):
                timed = sum(effect.predict(train, pairs) for effect in posterior.time_effects(1))
                hedge = Hedge(train, held, posterior.parts().predict(pairs) + timed, odds=3)
                self._summarise(posterior, hedge, train)
                self._calibrate(train, pairs, unseen.values)
            if done == last_held:
                sampler.hold_out(np.zeros_like(held))
                hedge.learn_held(train)
            if done in pauses or done == draws:
                self._summarise(posterior, hedge, train)
                yield done
        for effect in self._timed:
            effect.layers = []

    def _summarise(self, posterior: Posterior, hedge: Hedge, train: Ratings) -> None:
        trust, (noise, unsteadiness) = hedge.trust, posterior.noise()
        parts = with_habits(with_newcomers(hedge.mix(posterior.parts()), train), train, hedge.quick, trust)
        self.trust, self._noise = trust, trust * noise + (1 - trust) * hedge.plain_error
        # Some is always kept: intervals that were all alike could only hold a whole step of the scale more or less.
        self._unsteadiness = [
            _or_else(1 + (0.3 + 0.7 * trust) * (each - 1), counts, 1)
            for each, counts in zip(unsteadiness, train.counts)
        ]
        # To the usual doubt, a newcomer adds all that sets the others apart.
        some, self._doubt = pairs_of(train, train[:: 1 + len(train) // MOST_HELD]), []
        for doubt, counts, hidden in zip(posterior.doubts(), train.counts, hiding(some)[1:]):
            apart = np.square(parts.predict(some) - parts.predict(hidden)).mean()
            self._doubt.append(_or_else(trust * doubt, counts, trust * np.average(doubt, weights=counts) + apart))
        self._expect_arrivals(parts, train)
        vars(self).pop("_newcomers", None)
        self._adopt(posterior.time_effects(hedge.trust), train)

    def _calibrate(self, train: Ratings, pairs: Pairs, actual: np.ndarray) -> None:
        """Measure how far held-out ratings miss: as they are, and as if the user, the item or both were new.

        Items that have just come out can divide people more than the others do, so those are measured too.
        """
        fitted = copy.copy(self)._finish(train)
        self._reach = fitted._reach = np.array(
            [measure_reach(fitted._misses(hidden, actual)) for hidden in hiding(pairs)]
        )
        late, asked = latest_arrivals(train)
        self._arrival_widening = widening(fitted._misses(asked, late.values) / fitted._reaches(asked, 0.9), 0.9)

    def _reaches(self, pairs: Pairs, level: float) -> np.ndarray:
        new_user, new_item = strangers(self.train, pairs)
        return np.array([reach_at(level, each) for each in self._reach])[new_user + 2 * new_item]

    def interval(
        self, users: Any, items: Any = None, times: Any = None, level: float = 0.9
    ) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper ends between which each rating should fall with this probability."""
        pairs, scale = ask(self.train, users, items, times), self.train.scale
        reach = self._reaches(pairs, level)
        if pairs.times is not None and self.train.times is not None:
            wider = np.maximum(FUTURE_REACH, self._arrival_widening * strangers(self.train, pairs)[1])
            reach *= np.where(pairs.times > np.fmax.reduce(self.train.times), wider, 1)
        centres, reach = self._predict(pairs).clip(*scale), reach * np.sqrt(self._variance(pairs))
        return (centres - reach).clip(*scale), (centres + reach).clip(*scale)

    def _variance(self, pairs: Pairs) -> np.ndarray:
        """Of a rating about its prediction: noise, plus doubt about the user, the item and the moment."""
        users, items = pairs.users, pairs.items
        variance = self._noise * self._unsteadiness[0][users] * self._unsteadiness[1][items]
        variance += self._doubt[0][users] + self._doubt[1][items]
        return variance + sum(effect.doubt[effect.groups_of(self.train, pairs)] for effect in self._timed)

    def _misses(self, pairs: Pairs, actual: np.ndarray) -> np.ndarray:
        """In standard deviations."""
        return (actual - self._predict(pairs).clip(*self.train.scale)) / np.sqrt(self._variance(pairs))

    def _learn(self, news: News) -> None:
        vars(self).pop("_newcomers", None)
        self._doubt, self._unsteadiness = (
            [np.pad(each, (0, size + 1 - len(each)), "edge") for each, size in zip(sides, self.train.grid)]
            for sides in (self._doubt, self._unsteadiness)
        )
        get_acquainted(self._parts(), self.train)
        super()._learn(news)
        for doubt, before, after in zip(self._doubt, news.before.counts, self.train.counts):
            doubt[:-1] *= np.sqrt((pad(before, len(after)) + 1) / (after + 1))

    def _state(self) -> dict[str, Any]:
        state = {"trust": self.trust, "reach": self._reach, "arrival_widening": self._arrival_widening}
        for side, doubt, unsteadiness in zip(SIDES, self._doubt, self._unsteadiness):
            state |= {f"{side}_doubt": doubt, f"{side}_unsteadiness": unsteadiness}
        return super()._state() | state

    def _restore(self, read: Reader) -> None:
        super()._restore(read)
        self.trust, self._reach = float(read("trust")), read("reach", 4, len(LEVELS))
        self._arrival_widening = float(read("arrival_widening")) if read.header["format"] > 1 else 1.0
        self._doubt, self._unsteadiness = (
            [read(f"{side}_{name}", size + 1) for side, size in zip(SIDES, self.train.grid)]
            for name in ("doubt", "unsteadiness")
        )

    @cached_property
    def _newcomers(self) -> tuple[Features, np.ndarray, np.ndarray, np.ndarray]:
        """A regression of the users' (effect, factors) on what they chose to rate, and the covariance left over."""
        counts, parts = self.train.counts[0], self._parts()
        vectors, counts = np.column_stack(parts[1::2])[counts > 0], counts[counts > 0]
        with serial_blas():
            features = Features(self.train.by_user.matrix()[self.train.counts[0] > 0], self.settings(self.train)[1])
            constant, slopes = regress(features.rows, vectors, reliability(counts))
            left = vectors - constant - features.rows @ slopes
            covariance = spread(typical(left[:, 0], left[:, 1:], counts))
        # Fitted effects are shrunk too; and the weakest factors are shrunk most, so each gets a share of the whole.
        variances = np.einsum("ii->i", covariance)[1:]
        variances += 2 * variances.mean()
        covariance[0, 0] *= 1.5
        return features, constant, slopes, covariance

    def _prior_for(self, items: np.ndarray) -> Prior:
        """Its mean reflects which items the new user chose to rate."""
        (features, constant, slopes, covariance), parts = self._newcomers, self._parts()
        mean = constant + features.of(one_row(items, self.train.grid[1]))[0] @ slopes
        moment = sum(effect.doubt[-1] for effect in self._timed) / 2
        noises = self._noise * self._unsteadiness[1][:-1] + self._doubt[1][:-1] + moment
        return Prior(parts.mean + parts.item_effects, parts.item_factors, noises, mean, covariance)


def _or_else(values: np.ndarray, counts: np.ndarray, new: float) -> np.ndarray:
    """`new` for whoever has no ratings, and once more at the end for an unknown id."""
    return np.append(np.where(counts > 0, values, new), new)


def central_interval(
    centres: np.ndarray, variances: np.ndarray, level: float, scale: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray]:
    reach = reach_at(level) * np.sqrt(variances)
    return (centres - reach).clip(*scale), (centres + reach).clip(*scale)
