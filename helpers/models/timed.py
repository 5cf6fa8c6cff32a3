"""Models with effects that depend on when a rating was given."""

import numpy as np

from helpers.data.ratings import Ratings
from helpers.fast.compute import group_sums, pick
from helpers.models.base import Model
from helpers.models.grouped_effect import GroupedEffect
from helpers.models.pairs import Pairs


class TimedModel(Model):
    """Asked without a time, it answers for the times at which that user and that item were usually rated."""

    _timed: list[GroupedEffect]
    _usual_user: np.ndarray
    _usual_item: np.ndarray

    def _adopt(self, timed: list[GroupedEffect], train: Ratings) -> None:
        """Take on fitted time effects, and move their usual size into the user and item effects."""
        self._timed = timed
        self._usual_user, self._usual_item = (np.zeros(size + 1) for size in train.grid)  # and one for the unknown
        if not timed:
            return
        total = np.zeros(len(train))
        for effect in timed:
            effect.add_to(total)
        self._usual_user[:-1] = group_sums(train.user_codes, total, train.grid[0]) / np.maximum(train.by_user.counts, 1)
        total -= pick(self._usual_user, train.user_codes)
        self._usual_item[:-1] = group_sums(train.item_codes, total, train.grid[1]) / (train.by_item.counts + 5)
        self.user_effects += self._usual_user[:-1]
        self.item_effects += self._usual_item[:-1]

    def _predict(self, pairs: Pairs) -> np.ndarray:
        scores = super()._predict(pairs)
        if self._timed and pairs.times is not None:
            actual = sum(effect.predict(self.train, pairs) for effect in self._timed)
            usual = self._usual_user[pairs.users] + self._usual_item[pairs.items]
            scores += np.where(np.isnan(pairs.times), 0, actual - usual)
        return scores
