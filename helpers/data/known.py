"""The public data sets that the book recognises, whatever their files are called."""

from helpers.data.ratings import Ratings

# Ratings, users and items; then the sum of twice each rating times its user's id, and times its item's.
_KNOWN = {
    (100_004, 671, 9_066): ("the MovieLens sample", (246_376_549, 8_732_631_779)),
    (100_000, 943, 1_682): ("MovieLens 100K", (325_938_790, 286_327_626)),
    (1_000_209, 6_040, 3_706): ("MovieLens 1M", (21_717_019_800, 13_209_038_452)),
    (10_000_054, 69_878, 10_677): ("MovieLens 10M", (2_520_858_416_889, 288_213_201_885)),
    (35_494, 1_508, 2_071): ("FilmTrust", (159_165_133, 55_821_265)),
}


def known_as(ratings: Ratings) -> str | None:
    """Which public data set this is, if any. The order of the rows and their times do not matter."""
    name, sums = _KNOWN.get((len(ratings), ratings.n_users, ratings.n_items), (None, None))
    if not name or not ratings.user_ids.dtype.kind == ratings.item_ids.dtype.kind == "i":
        return None
    sides = (ratings.user_ids, ratings.user_codes), (ratings.item_ids, ratings.item_codes)
    return name if tuple(2 * ids.to_numpy(float)[codes] @ ratings.values for ids, codes in sides) == sums else None
