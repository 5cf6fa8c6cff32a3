"""Models with effects that depend on when a rating was given."""

from typing import Any

import numpy as np

from helpers.data.growth import News
from helpers.data.ratings import Ratings
from helpers.fast.compute import group_sums, pick
from helpers.models.archive import Reader
from helpers.models.base import Model
from helpers.models.grouped_effect import GroupedEffect
from helpers.models.nudge import nudge
from helpers.models.pairs import Pairs
from helpers.models.parts import pad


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
            usual = self._usual_user[pairs.users] + self._usual_item[pairs.items]
            scores += np.where(np.isnan(pairs.times), 0, self._time_total(pairs) - usual)
        return scores

    def _learn(self, news: News) -> None:
        usual = zip((self._usual_user, self._usual_item), self.train.grid)
        self._usual_user, self._usual_item = (pad(each, size + 1) for each, size in usual)
        pairs, surprises = Pairs(news.users, news.items, news.times), self._surprises(news)
        before = self._time_total(pairs)
        self._explain(news, pairs, surprises)
        # A rating with no time was predicted with its user's usual effect, so it says nothing new about that.
        dated = news.times is not None and ~np.isnan(news.times)
        shifts = self._time_total(pairs) - np.where(np.isnan(news.replaced), self._usual_user[news.users], before)
        shifts = group_sums(news.users, shifts * dated, self.train.grid[0]) / np.maximum(self.train.counts[0], 1)
        self._usual_user[:-1] += shifts
        self.user_effects += shifts

    def _explain(self, news: News, pairs: Pairs, surprises: np.ndarray) -> None:
        """Share the surprises among the parts and the time effects."""
        grown = [effect.grown(self.train, pairs) for effect in self._timed]
        found = nudge(self._parts(), news, surprises, self._noise, [term for _, term in grown])
        for (effect, term), moves in zip(grown, found):
            effect.move(term, *moves, self._noise)
        self._timed = [effect for effect, _ in grown]

    def _time_total(self, pairs: Pairs) -> np.ndarray:
        return sum((effect.predict(self.train, pairs) for effect in self._timed), np.zeros(len(pairs.users)))

    def _groups(self) -> list[GroupedEffect]:
        """Every grouped effect, whether or not it is timed."""
        return self._timed

    def _state(self) -> dict[str, Any]:
        state = {
            "usual_user": self._usual_user[:-1],
            "usual_item": self._usual_item[:-1],
            "groups": len(self._groups()),
        }
        for at, effect in enumerate(self._groups()):
            state |= effect.state(f"group_{at}")
        return super()._state() | state

    def _restore(self, read: Reader) -> None:
        super()._restore(read)
        sides = zip(("usual_user", "usual_item"), self.train.grid)
        self._usual_user, self._usual_item = (pad(read(name, size), size + 1) for name, size in sides)
        self._timed = [GroupedEffect.restored(read, f"group_{at}") for at in range(int(read("groups", kind="i")))]
