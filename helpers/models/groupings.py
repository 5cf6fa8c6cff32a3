"""Ways to sort ratings into groups that may each have an effect."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from helpers.data.ratings import Ratings
from helpers.models.base import Pairs

MINUTE, HOUR, DAY = 60, 3600, 86_400
YEAR = 365.2425 * DAY
MONTH = YEAR / 12


class Grouping(NamedTuple):
    """`key` gives each pair a number that names its group, or NaN for none. `by_genre` splits each group by genre."""

    key: Callable[[Ratings, Pairs], np.ndarray]
    needs: tuple[str, ...] = ()
    by_genre: bool = False

    def lacking(self, ratings: Ratings) -> list[str]:
        """What the grouping needs and the data does not have."""
        present = {
            "times": ratings.times is not None,
            "years": ratings.items["year"].notna().any(),
            "genres": ratings.genres.shape[1] > 0,
        }
        return [need for need in self.needs if not present[need]]


def _user(train: Ratings, pairs: Pairs) -> np.ndarray:
    return np.where(pairs.users < 0, np.nan, pairs.users)


def _item(train: Ratings, pairs: Pairs) -> np.ndarray:
    return np.where(pairs.items < 0, np.nan, pairs.items)


def _everyone(train: Ratings, pairs: Pairs) -> np.ndarray:
    return np.zeros(len(pairs.users))


def _release_year(train: Ratings, pairs: Pairs) -> np.ndarray:
    return np.append(train.items["year"].to_numpy(float, na_value=np.nan), np.nan)[pairs.items]


def _period(pairs: Pairs, length: float) -> np.ndarray:
    return np.full(len(pairs.users), np.nan) if pairs.times is None else np.floor(pairs.times / length)


def _age(train: Ratings, pairs: Pairs) -> np.ndarray:
    return np.maximum(1970 + _period(pairs, YEAR) - _release_year(train, pairs), 0)


def over_time(who: Callable[[Ratings, Pairs], np.ndarray], length: float) -> Grouping:
    """A group for each of `who` in each period of this many seconds."""
    return Grouping(lambda train, pairs: who(train, pairs) * 2**28 + _period(pairs, length), ("times",))


# Coarse before fine, so that a genre takes its share before its items do.
GROUPINGS = {
    "genre": Grouping(_everyone, ("genres",), by_genre=True),
    "year": Grouping(_release_year, ("years",)),
    "age": Grouping(_age, ("years", "times")),
    "drift": over_time(_everyone, MONTH),
    "item": Grouping(_item),
    "user": Grouping(_user),
    "taste": Grouping(_user, ("genres",), by_genre=True),
    "mood": over_time(_user, DAY),
    "sitting": over_time(_user, 10 * MINUTE),
}
# The same idea on other clocks.
FINER_GROUPINGS = {
    "item by year": over_time(_item, YEAR),
    "user by month": over_time(_user, MONTH),
    "user by hour": over_time(_user, HOUR),
    "user by minute": over_time(_user, MINUTE),
}
