"""Ways to sort ratings into groups that may each have an effect."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from helpers.data.ratings import Ratings
from helpers.models.pairs import Pairs

MINUTE, HOUR, DAY = 60, 3600, 86_400
YEAR = 365.2425 * DAY
MONTH = YEAR / 12
PERIODS = 2**28  # more than any clock counts, so that one number holds both who and when


class Grouping(NamedTuple):
    """A group for each "user", "item", release "year" or "age", or one for all; split by period or by genre."""

    by: str = ""
    period: float = 0  # seconds
    by_genre: bool = False

    @property
    def timed(self) -> bool:
        return bool(self.period) or self.by == "age"

    def lacking(self, ratings: Ratings) -> list[str]:
        """What the grouping needs and the data does not have."""
        lacks = {
            "years": self.by in ("year", "age") and ratings.items["year"].isna().all(),
            "times": self.timed and ratings.times is None,
            "genres": self.by_genre and not ratings.genres.shape[1],
        }
        return [need for need, lacked in lacks.items() if lacked]

    def key(self, train: Ratings, pairs: Pairs) -> np.ndarray:
        """A number for each pair that names its group, or NaN for none."""
        times = np.nan if pairs.times is None else pairs.times
        if self.by in ("year", "age"):
            years = np.append(train.items["year"].to_numpy(float, na_value=np.nan), np.nan)[pairs.items]
            return years if self.by == "year" else np.maximum(1970 + np.floor(times / YEAR) - years, 0)
        codes = pairs.users if self.by == "user" else pairs.items
        who = np.where(codes < 0, np.nan, codes) if self.by else np.zeros(len(codes))
        return who * PERIODS + np.floor(times / self.period) if self.period else who

    def labels(self, train: Ratings, keys: np.ndarray) -> pd.Index:
        """The groups as ids, years and the dates on which periods start."""
        who = np.rint(keys / PERIODS if self.period else keys).astype(int)
        ids = {"user": train.user_ids, "item": train.item_ids}.get(self.by)
        names = pd.Index(who, name=self.by or None) if ids is None else ids[who]
        if not self.period:
            return names
        dates = pd.to_datetime((keys - who * PERIODS) * self.period, unit="s").rename("from")
        return pd.MultiIndex.from_arrays([names, dates]) if self.by else dates


# Coarse before fine, so that a genre takes its share before its items do.
GROUPINGS = {
    "genre": Grouping(by_genre=True),
    "year": Grouping("year"),
    "age": Grouping("age"),
    "drift": Grouping(period=MONTH),
    "item": Grouping("item"),
    "user": Grouping("user"),
    "taste": Grouping("user", by_genre=True),
    "mood": Grouping("user", DAY),
    "sitting": Grouping("user", 10 * MINUTE),
}
# The same idea on other clocks.
FINER_GROUPINGS = {
    "item by year": Grouping("item", YEAR),
    "user by month": Grouping("user", MONTH),
    "user by hour": Grouping("user", HOUR),
    "user by minute": Grouping("user", MINUTE),
}
