"""Items that have just come out are often rated unlike the back catalogue, and the next unknown item will be one."""

from typing import NamedTuple

import numpy as np

from helpers.data.ratings import Ratings
from helpers.models.pairs import Pairs, strangers
from helpers.models.parts import Parts

NEWEST = 0.1  # of the ratings
SHARED_BY_USER, SHARED_BY_ITEM = 0.05, 0.15  # of the variance of an error; those who rate alike count for less
PENALTY = 100  # a shift is expected to be about a tenth of the ratings' standard deviation


def latest_arrivals(train: Ratings) -> tuple[Ratings, Pairs]:
    """The newest ratings of items that had none before; and those as questions, in which whoever was new is unknown."""
    times = np.full(1, np.nan) if train.times is None else train.times
    some = times[:: 1 + len(times) // 10_000]
    late = train.take(np.zeros(0, int) if np.isnan(some).all() else times >= np.nanquantile(some, 1 - NEWEST))
    old_user, old_item = (counts > recent for counts, recent in zip(train.counts, late.counts))
    late = late.take(~old_item[late.item_codes])
    users = np.where(old_user[late.user_codes], late.user_codes, -1)
    return late, Pairs(users, np.full_like(users, -1))


class Arrivals(NamedTuple):
    """After the moment `since`, an item with no ratings is predicted `shift` above one that a sample merely missed."""

    shift: float = 0
    since: float = 0

    @classmethod
    def measured(cls, parts: Parts, train: Ratings) -> "Arrivals":
        """Only users from before can tell a change in the items from a change in who rates them."""
        if train.times is None:
            return cls()
        late, pairs = latest_arrivals(train)
        errors, late = (late.values - parts.predict(pairs))[pairs.users >= 0], late.take(pairs.users >= 0)
        others = late.counts[0][late.user_codes] - 1, late.counts[1][late.item_codes] - 1
        weights = 1 / (1 + SHARED_BY_USER * others[0] + SHARED_BY_ITEM * others[1])
        shift = (weights * errors).sum() / (weights.sum() + PENALTY)
        return cls(float(shift), float(np.fmax.reduce(train.times))) if shift else cls()

    def added_to(self, parts: Parts, train: Ratings) -> Parts:
        """The same predictions for items with ratings, measured from the next to arrive."""
        effects = parts.item_effects - self.shift * (train.counts[1] > 0)
        return parts._replace(mean=parts.mean + self.shift, item_effects=effects)

    def too_early(self, train: Ratings, pairs: Pairs) -> np.ndarray | float:
        """What to take off again, where a question about an unknown item is dated within the training ratings."""
        if not self.shift or pairs.times is None:
            return 0.0
        return self.shift * ((pairs.times <= self.since) & strangers(train, pairs)[1])
