"""A sum of grouped effects: who, what, which genre and when."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from helpers import checks
from helpers.checks import InputError
from helpers.compute import in_parallel, progress
from helpers.data.ratings import Ratings
from helpers.models.base import Pairs
from helpers.models.grouped_effect import GroupedEffect, genre_shares
from helpers.models.groupings import GROUPINGS
from helpers.models.timed import TimedModel

FIRST_PENALTY, LEAST_PENALTY, MOST_PENALTY = 10.0, 0.1, 1e6


class Effects(TimedModel):
    """rating = mean + one effect for each group that the rating belongs to

    `effects` are names from `GROUPINGS`; by default, all that the data allows. They are fitted jointly by
    backfitting, each as sum(residuals) / (count + its own penalty). The penalties are estimated from the training
    ratings along the way, as noise variance over effect variance (MacKay, 1992), so a useless effect shrinks away.
    """

    fitted: dict[str, GroupedEffect]
    penalties: dict[str, float]

    def __init__(self, effects: Sequence[str] | None = None, sweeps: int = 8) -> None:
        self.effects = None if effects is None else [checks.one_of("effect", name, GROUPINGS) for name in effects]
        self.sweeps = checks.whole("sweeps", sweeps, 1)

    def _fit(self, train: Ratings) -> None:
        for name in self.effects or []:
            if lacking := GROUPINGS[name].lacking(train):
                raise InputError(f"The {name} effect needs {' and '.join(lacking)}, and {train.name} has none.")
        names = [name for name in available_effects(train) if self.effects is None or name in self.effects]
        ones = np.ones(len(train))

        def prepare(name: str) -> tuple[GroupedEffect, np.ndarray]:
            effect = GroupedEffect(GROUPINGS[name], train)
            return effect, np.array([effect.totals(layer, ones, power=2) for layer in range(len(effect.layers))])

        prepared = dict(zip(names, in_parallel(prepare, names)))
        self.fitted = {name: effect for name, (effect, _) in prepared.items()}
        self.penalties = dict.fromkeys(names, FIRST_PENALTY)
        residuals = train.values - self.mean
        for _ in progress(range(self.sweeps), "Effects"):
            freedom = {name: self._refit(name, counts, residuals) for name, (_, counts) in prepared.items()}
            noise = np.square(residuals).sum() / max(len(train) - sum(freedom.values()), 1)
            for name, effect in self.fitted.items():
                spread = np.square(effect.values).sum() / max(freedom[name], 1e-12)
                self.penalties[name] = float(np.clip(noise / max(spread, 1e-300), LEAST_PENALTY, MOST_PENALTY))
        self._gather_timeless(train)
        self._adopt([effect for effect in self.fitted.values() if "times" in effect.grouping.needs], train)
        for effect in self.fitted.values():
            effect.layers = []

    def _refit(self, name: str, counts: np.ndarray, residuals: np.ndarray) -> float:
        """Solve for one effect given the others. Returns the degrees of freedom that it uses."""
        effect, weights = self.fitted[name], counts + self.penalties[name]
        for layer, values in enumerate(effect.values):
            effect.set(layer, (effect.totals(layer, residuals) + counts[layer] * values) / weights[layer], residuals)
        return float((counts / weights).sum())

    def _gather_timeless(self, train: Ratings) -> None:
        """Put what does not depend on time in the form that every model has, which lists are made from."""
        users, items = (np.arange(size) for size in train.shape)
        for name, effect in self.fitted.items():
            if name == "user":
                self.user_effects += effect.predict(train, Pairs(users, users * 0))
            elif name == "taste":
                self.user_factors = np.ascontiguousarray(effect.values[:, effect.keys.get_indexer(users)].T)
                self.item_factors = genre_shares(train).astype(float)
            elif "times" not in effect.grouping.needs:
                self.item_effects += effect.predict(train, Pairs(items * 0, items))

    def values_of(self, name: str) -> pd.DataFrame:
        """A fitted effect's values: a row for each group's key, and a column for each genre if it is split by them."""
        effect = self.fitted[checks.one_of("fitted effect", name, self.fitted)]
        columns = self.train.genres.columns if effect.grouping.by_genre else [name]
        return pd.DataFrame(effect.values[:, :-1].T, effect.keys, columns).sort_index()


def available_effects(ratings: Ratings) -> list[str]:
    return [name for name, grouping in GROUPINGS.items() if not grouping.lacking(ratings)]
