"""The one table that everything else works on."""

import hashlib
from dataclasses import dataclass, fields, replace
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from helpers import checks
from helpers.checks import InputError
from helpers.data.ids import ById
from helpers.data.layout import Layout
from helpers.data.titles import Catalogue
from helpers.fast.compute import pick
from helpers.fast.threads import blocks, in_parallel

MOST_GENRES = 32  # free-form tags can run to thousands; only the commonest carry enough ratings to learn from


@dataclass(frozen=True, eq=False, repr=False)
class Ratings:
    """Who rated what, how and when. It comes from `load`, and answers to a column or a mask as a DataFrame does.

    >>> ratings = h.load("sample")
    >>> ratings[ratings["rating"] == 5].item_counts.nlargest(1).index.map(ratings.titles)[0]
    'Shawshank Redemption, The'
    """

    # A code is a position in `user_ids` or `item_ids`. Subsets keep their parent's ids, so their codes agree.
    user_codes: np.ndarray
    item_codes: np.ndarray
    values: np.ndarray
    times: np.ndarray | None  # seconds since 1970, NaN where unknown
    user_ids: pd.Index
    items: pd.DataFrame  # title, year and genres, indexed by item id
    name: str = "ratings"
    repeats_left_out: int = 0
    blanks_left_out: int = 0
    outside_left_out: int = 0  # of the scale that the user gave
    how_read: tuple[str, ...] = ()  # a few plain lines from the reader

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"<{self.name}: {len(self):,} ratings by {self.n_users:,} users of {self.n_items:,} items>"

    def _repr_html_(self) -> str:
        return f"{self.head()._repr_html_()}<p>{escape(repr(self)[1:-1])}</p>"

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # and nothing that is cached

    def __iter__(self) -> Any:
        return iter(self.columns)

    def __getitem__(self, key: Any) -> Any:
        """A column, a list of columns, or the rows of a mask or a slice."""
        if isinstance(key, list) and key and isinstance(key[0], str):
            return pd.DataFrame({name: self[name] for name in key}, copy=False)
        if not isinstance(key, str):
            rows = key[0] if isinstance(key, tuple) and key[1:] == (...,) else key  # as scikit-learn asks
            return self.take(np.arange(len(self))[rows] if isinstance(rows, slice) else rows)
        if checks.one_of("column", key, self.columns) in ("user", "item"):
            ids, codes = (self.user_ids, self.user_codes) if key == "user" else (self.item_ids, self.item_codes)
            return pd.Series(ids.array.take(codes), name=key, copy=False)
        column: Any = self.values if key == "rating" else self.times
        return pd.Series(column, name=key, dtype=int if key == "timestamp" and (column % 1 == 0).all() else float)

    @property
    def columns(self) -> list[str]:
        """user, item, rating and, if there are times, timestamp in seconds since 1970."""
        return ["user", "item", "rating"] + ([] if self.times is None else ["timestamp"])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.columns)

    def to_frame(self) -> pd.DataFrame:
        """Every row, as a DataFrame."""
        return self[self.columns]

    def head(self, n: int = 5) -> pd.DataFrame:
        """The first rows, as a DataFrame."""
        return self[: checks.whole("n", n, -len(self))].to_frame()

    def groupby(self, by: Any, **options: Any) -> Any:
        """As `to_frame().groupby`."""
        return self.to_frame().groupby(by, **options)

    def take(self, rows: Any) -> "Ratings":
        """The rows at these positions, or where this mask is true."""
        rows = np.asarray(rows)
        in_range = rows.dtype.kind in "iu" and (not rows.size or 0 <= rows.min() <= rows.max() < len(self))
        if rows.ndim != 1 or not (len(rows) == len(self) if rows.dtype == bool else in_range):
            raise InputError(f"Choose rows by their positions, or by a mask with one entry for each of {len(self):,}.")
        names = ["values", "user_codes", "item_codes"] + ([] if self.times is None else ["times"])
        columns: list = in_parallel(lambda name: pick(getattr(self, name), rows), names)
        return replace(self, **dict(zip(names, columns)))

    def sample_users(self, share: float, seed: int = 1) -> "Ratings":
        """All the ratings of a random share of the users. A share of 1 or more is everyone."""
        if checks.number("share", share) >= 1:
            return self
        users, keep = np.flatnonzero(self.by_user.counts), np.zeros(self.grid[0], bool)
        keep[np.random.default_rng(seed).choice(users, max(1, round(share * len(users))), replace=False)] = True
        return self.take(pick(keep, self.user_codes)).compact()

    def busiest(self, users: int, items: int) -> "Ratings":
        """The most active users' ratings of the items that they rated most: a corner small enough for a matrix."""
        theirs = self[self["user"].isin(self.user_counts.nlargest(checks.whole("users", users, 1)).index)]
        return theirs[theirs["item"].isin(theirs.item_counts.nlargest(checks.whole("items", items, 1)).index)].compact()

    def without_times(self) -> "Ratings":
        return self if self.times is None else replace(self, times=None)

    def compact(self, keep_described: bool = False) -> "Ratings":
        """The same ratings, with the ids that have none forgotten; if asked, not items with a year or genres."""
        users, items = self.by_user.counts > 0, self.by_item.counts > 0
        if keep_described:
            items = items | self.items[["year", "genres"]].notna().any(axis=1).to_numpy()
        if users.all() and items.all():
            return self
        return replace(
            self,
            user_codes=pick(np.cumsum(users, dtype=np.int32) - 1, self.user_codes),
            item_codes=pick(np.cumsum(items, dtype=np.int32) - 1, self.item_codes),
            user_ids=self.user_ids[users],
            items=self.items[items],
        )

    @property
    def item_ids(self) -> pd.Index:
        return self.items.index

    @property
    def grid(self) -> tuple[int, int]:
        """How many user ids and item ids there are, with or without ratings."""
        return len(self.user_ids), len(self.items)

    @cached_property
    def by_user(self) -> Layout:
        return Layout(self.user_codes, self.item_codes, self.grid)

    @cached_property
    def by_item(self) -> Layout:
        return Layout(self.item_codes, self.user_codes, self.grid[::-1])

    @cached_property
    def counts(self) -> tuple[np.ndarray, np.ndarray]:
        """How many ratings each user code has, and each item code."""
        return self.by_user.counts, self.by_item.counts

    def item_by_item(self) -> np.ndarray:
        """The rows in the order of a matrix's cells, column by column."""
        return pick(self.by_user.order, Layout(self.by_user.partners(), self.user_codes, self.grid[::-1]).order)

    @property
    def user_counts(self) -> pd.Series:
        """How many ratings each user has, by id."""
        return ById(self.by_user.counts, self.user_ids, name="ratings")

    @property
    def item_counts(self) -> pd.Series:
        """How many ratings each item has, by id."""
        return ById(self.by_item.counts, self.item_ids, name="ratings")

    @property
    def n_users(self) -> int:
        return int(np.count_nonzero(self.by_user.counts))

    @property
    def n_items(self) -> int:
        return int(np.count_nonzero(self.by_item.counts))

    @cached_property
    def mean(self) -> float:
        return float(self.values.mean())

    @cached_property
    def sd(self) -> float:
        """The standard deviation of the ratings."""
        squares = sum(np.square(self.values[rows] - self.mean).sum() for rows in blocks(len(self), 2**16))
        return float(np.sqrt(squares / len(self))) if np.ptp(self.scale) else 0.0

    @cached_property
    def scale(self) -> tuple[float, float]:
        """The lowest and the highest rating."""
        return float(self.values.min()), float(self.values.max())

    @cached_property
    def titles(self) -> pd.Series:
        """Each item's title, or its id where it has none."""
        return self.items["title"].fillna(self.item_ids.to_series().astype(str))

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.titles, self.items["year"], self.by_item.counts)

    @cached_property
    def genres(self) -> pd.DataFrame:
        """Items by the commonest genres: true where the item has the genre."""
        places, mixes = self.items["genres"].factorize()
        tags = pd.Series(mixes).str.split("|").explode()
        counts = pd.Series(np.bincount(places + 1)[tags.index + 1]).groupby(tags.array).sum()
        names = counts.nlargest(MOST_GENRES).index.sort_values()
        columns = names.get_indexer(tags)
        flags = np.zeros((len(mixes) + 1, len(names)), bool)  # the last row serves items with none
        flags[tags.index[columns >= 0], columns[columns >= 0]] = True
        return pd.DataFrame(flags[places], index=self.item_ids, columns=names.rename("genre"))

    @cached_property
    def fingerprint(self) -> str:
        """A SHA-256 of the ids, ratings and times, whatever file they came from."""
        digest, rated = hashlib.sha256(), self.compact()
        for ids in (rated.user_ids, rated.item_ids):
            digest.update("\0".join(ids.astype(str).tolist()).encode())
        for column in (rated.user_codes, rated.item_codes, rated.values, rated.times):
            if column is not None:
                digest.update(column.data)
        return digest.hexdigest()


def as_seconds(dates: pd.DatetimeIndex) -> np.ndarray:
    """Dates with a time zone, as `Ratings` holds times."""
    return np.array((dates - pd.Timestamp(0, unit="s", tz="UTC")).total_seconds(), float)
