"""The one table that everything else works on."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from helpers.fast.compute import blocks, group_counts, group_order, in_parallel, pick

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_GENRES = 32  # free-form tags can run to thousands; only the commonest carry enough ratings to learn from


@dataclass(frozen=True, eq=False, repr=False)
class Ratings:
    """Who rated what, how and when, in the order of the source.

    A code is a position in `user_ids` or `items.index`, both sorted by id. Subsets keep their parent's ids, so codes
    agree between a training set and its test set.
    """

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

    def to_frame(self) -> pd.DataFrame:
        """Columns user, item, rating and, if there are times, timestamp in seconds since 1970."""
        columns = {"user": self.user_ids[self.user_codes], "item": self.item_ids[self.item_codes]}
        frame = pd.DataFrame({**columns, "rating": self.values})
        if self.times is not None:
            frame["timestamp"] = self.times.astype(np.int64) if (self.times % 1 == 0).all() else self.times
        return frame

    def take(self, rows: np.ndarray) -> "Ratings":
        """The rows at these positions, or where this mask is true."""
        fits = (
            len(rows) == len(self)
            if rows.dtype == bool
            else 0 <= rows.min(initial=0) <= rows.max(initial=0) < len(self)
        )
        if not fits:
            raise ValueError(f"These rows do not fit a table of {len(self):,} ratings.")
        names = ["values", "user_codes", "item_codes"] + ([] if self.times is None else ["times"])
        columns: list = in_parallel(lambda name: pick(getattr(self, name), rows), names)
        return replace(self, **dict(zip(names, columns)))

    def without_times(self) -> "Ratings":
        return self if self.times is None else replace(self, times=None)

    def compact(self) -> "Ratings":
        """The same ratings, with the ids that have none forgotten."""
        users, items = self.user_counts > 0, self.item_counts > 0
        return replace(
            self,
            user_codes=pick(np.cumsum(users, dtype=np.int32) - 1, self.user_codes),
            item_codes=pick(np.cumsum(items, dtype=np.int32) - 1, self.item_codes),
            user_ids=self.user_ids[users],
            items=self.items[items],
        )

    def matrix(self, values: np.ndarray | None = None) -> "csr_array":
        """A sparse user-by-item matrix holding `values`, one a row of this table; by default, ones."""
        from scipy.sparse import csr_array

        starts, order = self.by_user
        cells = np.ones(len(self), np.float32) if values is None else pick(values, order)
        return csr_array((cells, pick(self.item_codes, order), starts.astype(np.int32)), shape=self.shape)

    @property
    def item_ids(self) -> pd.Index:
        return self.items.index

    @property
    def shape(self) -> tuple[int, int]:
        """How many user and item codes there are, with or without ratings."""
        return len(self.user_ids), len(self.items)

    @property
    def n_users(self) -> int:
        return int(np.count_nonzero(self.user_counts))

    @property
    def n_items(self) -> int:
        return int(np.count_nonzero(self.item_counts))

    @cached_property
    def user_counts(self) -> np.ndarray:
        return group_counts(self.user_codes, self.shape[0])

    @cached_property
    def item_counts(self) -> np.ndarray:
        return group_counts(self.item_codes, self.shape[1])

    @cached_property
    def by_user(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each user's ratings start, and the rows in user order."""
        return group_order(self.user_codes, self.shape[0])

    @cached_property
    def mean(self) -> float:
        return float(self.values.mean())

    @cached_property
    def spread(self) -> float:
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
    def genres(self) -> pd.DataFrame:
        """Items by the commonest genres: true where the item has the genre."""
        tags = self.items["genres"].reset_index(drop=True).str.split("|").explode().dropna()
        names = tags.value_counts().sort_index().nlargest(MOST_GENRES).index.sort_values()
        columns = names.get_indexer(tags)
        flags = np.zeros((self.shape[1], len(names)), bool)
        flags[tags.index[columns >= 0], columns[columns >= 0]] = True
        return pd.DataFrame(flags, index=self.item_ids, columns=names.rename("genre"))

    @cached_property
    def fingerprint(self) -> str:
        """A SHA-256 of the ids, ratings and times, whatever file they came from."""
        digest = hashlib.sha256()
        for ids in (self.user_ids, self.item_ids):
            digest.update("\0".join(ids.astype(str).tolist()).encode())
        for column in (self.user_codes, self.item_codes, self.values, self.times):
            if column is not None:
                digest.update(column.data)
        return digest.hexdigest()


def as_seconds(dates: pd.DatetimeIndex) -> np.ndarray:
    """Dates with a time zone, as `Ratings` holds times."""
    return np.array((dates - pd.Timestamp(0, unit="s", tz="UTC")).total_seconds(), float)
