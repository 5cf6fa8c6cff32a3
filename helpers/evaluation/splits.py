"""Ways to hold ratings out."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from helpers import checks
from helpers.checks import InputError
from helpers.data.r_random import RRandom
from helpers.data.ratings import Ratings
from helpers.models.pairs import seconds
from helpers.reading.load import as_ratings


class Split(NamedTuple):
    train: Ratings
    test: Ratings


def hold_out(ratings: Ratings, is_test: np.ndarray) -> Split:
    if is_test.all() or not is_test.any():
        raise InputError(
            f"{ratings.name}: {len(ratings):,} ratings are too few to split this way, as one side would be empty. "
            "Add ratings, or move the share held out toward a half."
        )
    return Split(ratings.take(~is_test), ratings.take(is_test))


def split(ratings: Ratings | pd.DataFrame, test_share: float = 0.2, seed: int = 1) -> Split:
    """A random split. The test rows are R's `set.seed(seed); sample(n, round(test_share * n))`.

    >>> train, test = h.split(ratings, test_share=0.1)
    >>> len(test)
    10000
    """
    ratings = as_ratings(ratings)
    is_test = np.zeros(len(ratings), bool)
    is_test[RRandom(seed).sample(len(ratings), round(checks.share("test_share", test_share) * len(ratings)))] = True
    return hold_out(ratings, is_test)


def split_by_time(ratings: Ratings | pd.DataFrame, test_share: float = 0.2, at: Any = None) -> Split:
    """A split at one moment: the test set is the newest share, or everything from the date `at`. Undated ratings train.

    >>> past, future = h.split_by_time(ratings, at="2015-01-01")
    >>> bool(past["timestamp"].max() < future["timestamp"].min())
    True
    """
    ratings = as_ratings(ratings)
    if ratings.times is None:
        raise InputError(f"{ratings.name} has no times to split by. Use a random split.")
    if at is None:
        moment = np.nanquantile(ratings.times, 1 - checks.share("test_share", test_share))
        later = ratings.times > moment
        return hold_out(ratings, later if later.any() else ratings.times == moment)
    if np.ndim(at):
        raise InputError(f"at must be one date, not {at!r:.60}.")
    moment, first, last = seconds(at)[0], np.nanmin(ratings.times), np.nanmax(ratings.times)
    if not first < moment <= last:
        dates = " to ".join(pd.to_datetime([first, last], unit="s").strftime("%Y-%m-%d"))
        raise InputError(f"at={at!r} leaves one side empty, as the ratings run from {dates}. Give a date in between.")
    return hold_out(ratings, ratings.times >= moment)


def folds(ratings: Ratings | pd.DataFrame, k: int = 5, seed: int = 1) -> Iterator[Split]:
    """k random splits, in which every rating is a test row exactly once.

    >>> sum(len(test) for train, test in h.folds(ratings, k=3)) == len(ratings)
    True
    """
    table = as_ratings(ratings)
    labels = (np.arange(len(table)) % checks.whole("k", k, 2, len(table))).astype(np.int32)
    np.random.default_rng(checks.whole("seed", seed)).shuffle(labels)
    return (hold_out(table, labels == fold) for fold in range(k))
