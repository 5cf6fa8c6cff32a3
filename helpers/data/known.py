"""The public data sets that the book recognises, whatever their files are called."""

import numpy as np

from helpers.data.ratings import Ratings

# Ratings, users and items; then `_checksum`.
_KNOWN = {
    (100_004, 671, 9_066): ("the MovieLens sample", 1_538_936_439_647_000),
    (100_000, 943, 1_682): ("MovieLens 100K", 66_853_881_193_000),
    (1_000_209, 6_040, 3_706): ("MovieLens 1M", 19_918_756_062_164_000),
    (10_000_054, 69_878, 10_677): ("MovieLens 10M", 5_205_864_537_459_035_000),
    (35_494, 1_508, 2_071): ("FilmTrust", 22_181_950_682_500),
}


def known_as(ratings: Ratings) -> str | None:
    """Which public data set this is, if any. The order of the rows and their times do not matter."""
    name, checksum = _KNOWN.get((len(ratings), ratings.n_users, ratings.n_items), (None, None))
    if not name or not ratings.user_ids.dtype.kind == ratings.item_ids.dtype.kind == "i":
        return None
    return name if _checksum(ratings) == checksum else None


def _checksum(ratings: Ratings) -> int:
    """A sum of products, so that it matters who rated what and how."""
    sides = (ratings.user_ids, ratings.user_codes), (ratings.item_ids, ratings.item_codes)
    users, items = ((ids.to_numpy(np.int64) + 1)[codes] for ids, codes in sides)
    return int((users * items) @ np.rint(1000 * ratings.values).astype(np.int64))
