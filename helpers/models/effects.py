"""A sum of grouped effects: who, what, which genre and when."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from helpers import checks
from helpers.checks import InputError
from helpers.data.growth import News
from helpers.data.ratings import Ratings
from helpers.fast.threads import in_parallel, progress
from helpers.models.archive import Reader
from helpers.models.grouped_effect import GroupedEffect, genre_shares
from helpers.models.groupings import GROUPINGS
from helpers.models.nudge import explain
from helpers.models.pairs import Pairs
from helpers.models.parts import pad
from helpers.models.timed import TimedModel

FIRST_PENALTY, LEAST_PENALTY, MOST_PENALTY = 10.0, 0.1, 1e6
TUNING_ROWS, TUNING_SWEEPS = 1_000_000, 10  # larger data has its penalties estimated on a sample of its users
LARGE_SWEEPS = 3  # with many ratings to each group, more change the RMSE by less than 0.0002


@dataclass(eq=False, repr=False)
class Effects(TimedModel):
    """rating = mean + one effect for each group that the rating belongs to

    `effects` are names from `GROUPINGS`; by default, all that the data allows. They are fitted jointly by
    backfitting, each as sum(residuals) / (count + its own penalty). The penalties are estimated from the training
    ratings, as noise variance over effect variance (MacKay, 1992), so a useless effect shrinks away.

    >>> h.Effects(["item", "user", "genre"]).fit(train).values_of("genre").iloc[0].idxmax()
    'Documentary'
    """

    effects: Sequence[str] | None = None
    sweeps: int | None = None
    fitted: dict[str, GroupedEffect] = field(init=False)
    penalties: dict[str, float] = field(init=False)

    def _check(self) -> None:
        if not isinstance(self.effects, list | tuple | set | None):
            raise InputError(f"effects must be a list of names, such as ['item', 'user'], not {self.effects!r:.60}.")
        for name in self.effects or []:
            checks.one_of("effect", name, GROUPINGS)
        checks.optional(checks.whole, "sweeps", self.sweeps, 1)

    def _fit(self, train: Ratings) -> None:
        for name in self.effects or []:
            if lacking := GROUPINGS[name].lacking(train):
                raise InputError(f"The {name} effect needs {' and '.join(lacking)}, and {train.name} has none.")
        wanted = GROUPINGS if self.effects is None else self.effects
        names = [name for name, grouping in GROUPINGS.items() if name in wanted and not grouping.lacking(train)]
        effects = _prepare(names, train)
        few = train.sample_users(TUNING_ROWS / len(train))
        penalties = _estimate_penalties(effects if few is train else _prepare(names, few), few)
        fit = _Backfit(effects, train.values - self.mean)
        for _ in progress(range(self.sweeps or (TUNING_SWEEPS if few is train else LARGE_SWEEPS)), "Effects"):
            fit.sweep(penalties)
        self.fitted, self.penalties = dict(zip(names, fit.effects)), dict(zip(names, penalties.tolist()))
        self._noise = float(np.square(fit.residuals).mean()) or 1e-12
        self._gather_timeless(train)
        self._adopt([effect for effect in self.fitted.values() if effect.grouping.timed], train)
        for effect, (_, counts), penalty in zip(fit.effects, effects, penalties):
            effect.layers, effect.doubt = [], (self._noise / (counts + penalty)).astype(np.float32)

    def _gather_timeless(self, train: Ratings) -> None:
        """Put what does not depend on time in the form that every model has, which lists are made from."""
        users, items = (np.arange(size) for size in train.grid)
        self.user_effects, self.item_effects = np.zeros(len(users)), np.zeros(len(items))
        for name, effect in self.fitted.items():
            if name == "user":
                self.user_effects += effect.predict(train, Pairs(users, users * 0))
            elif name == "taste":
                self.user_factors = np.ascontiguousarray(effect.values[:, effect.keys.get_indexer(users)].T)
                self.item_factors = genre_shares(train, effect.genres).astype(float)
            elif not effect.grouping.timed:
                self.item_effects += effect.predict(train, Pairs(items * 0, items))

    def _learn(self, news: News) -> None:
        self._gather_timeless(self.train)  # a new item has its genres and its year before it has a rating
        self.user_effects += pad(self._usual_user[:-1], self.train.grid[0])
        self.item_effects += pad(self._usual_item[:-1], self.train.grid[1])
        super()._learn(news)

    def _explain(self, news: News, pairs: Pairs, surprises: np.ndarray) -> None:
        grown = [effect.grown(self.train, pairs) for effect in self.fitted.values()]
        for (effect, term), moves in zip(grown, explain([term for _, term in grown], surprises, self._noise)):
            effect.move(term, *moves, self._noise)
        self.fitted = {name: effect for name, (effect, _) in zip(self.fitted, grown)}
        self._timed = [effect for effect in self.fitted.values() if effect.grouping.timed]
        self._gather_timeless(self.train)
        self.user_effects += self._usual_user[:-1]
        self.item_effects += self._usual_item[:-1]

    def _groups(self) -> list[GroupedEffect]:
        return list(self.fitted.values())

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"names": np.array([*self.fitted], str), "penalties": [*self.penalties.values()]}

    def _restore(self, read: Reader) -> None:
        super()._restore(read)
        names = read("names", len(self._timed), kind="U").tolist()
        self.penalties = dict(zip(names, read("penalties", len(names)).tolist()))
        self.fitted = dict(zip(names, self._timed))
        self._timed = [effect for effect in self._timed if effect.grouping.timed]

    def values_of(self, name: str) -> pd.DataFrame:
        """A fitted effect's values: a row for each group, and a column for each genre if it is split by them."""
        train, effect = self.train, self.fitted[checks.one_of("fitted effect", name, self.fitted)]
        columns = effect.genres if effect.grouping.by_genre else [name]
        return pd.DataFrame(
            effect.values[:, :-1].T, effect.grouping.labels(train, effect.keys.to_numpy()), columns
        ).sort_index()


def _prepare(names: list[str], train: Ratings) -> list[tuple[GroupedEffect, np.ndarray]]:
    """Each effect, with the number of ratings in each of its groups."""
    ones = np.ones(len(train))

    def prepare(name: str) -> tuple[GroupedEffect, np.ndarray]:
        effect = GroupedEffect(GROUPINGS[name], train)
        return effect, np.array([effect.totals(layer, ones, power=2) for layer in range(len(effect.layers))])

    return in_parallel(prepare, names)


class _Backfit:
    """A ridge regression of `targets` on the effects, solved for one effect at a time."""

    def __init__(self, prepared: list[tuple[GroupedEffect, np.ndarray]], targets: np.ndarray) -> None:
        self.effects, self._counts = [copy.copy(effect) for effect, _ in prepared], [counts for _, counts in prepared]
        for effect in self.effects:
            effect.values = np.zeros_like(effect.values)
        self.residuals = targets

    def sweep(self, penalties: np.ndarray) -> None:
        for effect, counts, penalty in zip(self.effects, self._counts, penalties):
            for layer, count in enumerate(counts):
                effect.set(
                    layer, effect.refit(layer, effect.totals(layer, self.residuals), count, penalty), self.residuals
                )


def _estimate_penalties(prepared: list[tuple[GroupedEffect, np.ndarray]], train: Ratings) -> np.ndarray:
    """An effect's variance is its sum of squares over its degrees of freedom.

    Effects overlap (a day lies within a user), so counting groups would overstate those. They are measured instead,
    as how much pure noise each effect picks up in a second fit (Hutchinson, 1989).
    """
    noise = np.random.default_rng(0).choice([-1.0, 1.0], len(train))
    noise_totals = [np.array([effect.totals(at, noise) for at in range(len(effect.layers))]) for effect, _ in prepared]
    real, probe = _Backfit(prepared, train.values - train.mean), _Backfit(prepared, noise)
    penalties = np.full(len(prepared), FIRST_PENALTY)
    for sweep in range(TUNING_SWEEPS):
        in_parallel(lambda fit: fit.sweep(penalties), (real, probe))
        if sweep >= 2:
            picked_up = [(effect.values * totals).sum() for effect, totals in zip(probe.effects, noise_totals)]
            freedom = np.maximum(picked_up, 1)
            variances = np.array([np.square(effect.values).sum() for effect in real.effects]) / freedom
            noise_variance = np.square(real.residuals).sum() / max(len(train) - freedom.sum(), 1)
            penalties[:] = np.clip(noise_variance / np.maximum(variances, 1e-200), LEAST_PENALTY, MOST_PENALTY)
    return np.where([_is_evident(effect, real.residuals) for effect in real.effects], penalties, MOST_PENALTY)


def _is_evident(effect: GroupedEffect, residuals: np.ndarray) -> bool:
    """Whether ratings that share a group agree more than chance allows, by two standard errors.

    Without this, an effect whose groups hold one rating each could not be told from noise, and would keep some of it.
    """
    unexplained = residuals.copy()
    effect.add_to(unexplained)
    squares, agreement, variance = unexplained**2, 0.0, 0.0
    for layer in range(len(effect.layers)):
        own = effect.totals(layer, squares, power=2)
        agreement += (effect.totals(layer, unexplained) ** 2 - own).sum()
        variance += 2 * (own**2 - effect.totals(layer, squares**2, power=4)).sum()
    return agreement > 2 * max(variance, 0) ** 0.5 + 1e-9 * squares.sum()
