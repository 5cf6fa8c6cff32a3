"""Ways to hold ratings out."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from helpers import checks
from helpers.checks import InputError
from helpers.data.r_random import RRandom
from helpers.data.ratings import Ratings
from helpers.fast.compute import pick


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


def split(ratings: Ratings, test_share: float = 0.2, seed: int = 1) -> Split:
    """A random split. The test rows are R's `set.seed(seed); sample(n, round(test_share * n))`."""
    size = round(checks.share("test_share", test_share) * len(ratings))
    is_test = np.zeros(len(ratings), bool)
    is_test[RRandom(seed).sample(len(ratings), size)] = True
    return hold_out(ratings, is_test)


def split_by_time(ratings: Ratings, test_share: float = 0.2) -> Split:
    """A split at one moment: the newest ratings are the test set. Undated ratings train."""
    if ratings.times is None:
        raise InputError(f"{ratings.name} has no times to split by. Use a random split.")
    moment = np.nanquantile(ratings.times, 1 - checks.share("test_share", test_share))
    later = ratings.times > moment
    return hold_out(ratings, later if later.any() else ratings.times == moment)


def folds(ratings: Ratings, k: int = 5, seed: int = 1) -> Iterator[Split]:
    """k random splits, in which every rating is a test row exactly once."""
    labels = (np.arange(len(ratings)) % checks.whole("k", k, 2, len(ratings))).astype(np.int32)
    np.random.default_rng(seed).shuffle(labels)
    return (hold_out(ratings, labels == fold) for fold in range(k))


def sample_users(ratings: Ratings, share: float, seed: int = 1) -> Ratings:
    """All the ratings of a random share of the users."""
    if share >= 1:
        return ratings
    users = np.flatnonzero(ratings.user_counts)
    keep = np.zeros(ratings.shape[0], bool)
    keep[np.random.default_rng(seed).choice(users, max(1, round(share * len(users))), replace=False)] = True
    return ratings.take(pick(keep, ratings.user_codes)).compact()
