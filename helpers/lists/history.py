"""What people have rated, and which of it they liked."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from helpers.data.ratings import Ratings
from helpers.fast.compute import pick
from helpers.lists.memory import once


class History(NamedTuple):
    """Matrices of people by items."""

    seen: csr_array
    liked: csr_array  # the same cells, with zeros for the rest


def history_of(train: Ratings, users: np.ndarray) -> History:
    """The code -1 is someone who has rated nothing."""
    rows, starts = train.by_user.rows_of(users)
    return history(train, pick(train.item_codes, rows), pick(train.values, rows), starts)


def history(train: Ratings, items: np.ndarray, values: np.ndarray, starts: np.ndarray) -> History:
    cells, shape = (np.ones(len(items), np.float32), is_liked(values, train)), (len(starts) - 1, train.grid[1])
    return History(*(csr_array((each, items, starts), shape) for each in cells))


def is_liked(values: np.ndarray, train: Ratings) -> np.ndarray:
    """At or above the median training rating; but where most ratings are the lowest there is, above that."""
    median = once(_median, train)
    return values > median if train.scale[0] == median < train.scale[1] else values >= median


def _median(train: Ratings) -> float:
    return float(np.median(train.values))
