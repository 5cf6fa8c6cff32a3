"""What to predict for a user or an item with no ratings, from the fitted effects and factors of those with some."""

import numpy as np

from helpers.data.ratings import Ratings
from helpers.fast.algebra import gram, product
from helpers.fast.threads import serial_blas
from helpers.models.pairs import Pairs, pairs_of
from helpers.models.parts import Parts

KNOWN = -1, -2
MOST_ROWS = 2_000_000
HALF_KNOWN = 5  # a row with this many ratings counts for half
RARITY = 20  # how far a side's share of lone ratings draws its newcomer toward the rarely rated


@serial_blas()
def with_newcomers(parts: Parts, train: Ratings, trust: float) -> Parts:
    """The same predictions for those with ratings, measured from a newcomer, so that zero is right for an unknown id.

    With no `trust`, the newcomer stays at zero.
    An item with no ratings differs from the newcomer by what its genres and its year are worth.
    """
    users, items = (np.column_stack(side) for side in (parts[1::2], parts[2::2]))
    new_user, new_item = (trust * _newcomer(*side) for side in zip((users, items), train.counts))
    for vectors, new, counts in zip((users, items), (new_user, new_item), train.counts):
        vectors -= new
        vectors[counts == 0] = 0
    rated = train.counts[1] > 0
    if not rated.all() and (families := item_details(train)):
        details, counts = np.hstack(families), train.counts[1][rated]
        slopes = regress(np.column_stack([_activity(counts), details[rated]]), items[rated], counts)[1]
        items[~rated] = product(details[~rated], slopes[1:])
    return Parts(
        float(parts.mean + new_user[0] + new_item[0] + new_user[1:] @ new_item[1:]),
        users[:, 0] + users[:, 1:] @ new_item[1:],
        items[:, 0] + items[:, 1:] @ new_user[1:],
        users[:, 1:].astype(np.float32),
        items[:, 1:].astype(np.float32),
    )


def with_habits(parts: Parts, train: Ratings) -> Parts:
    """A user's next unknown item is likely to be like those that they chose before, and an item's next user likewise.

    Each effect takes that in, and two more factors take it out again where both sides are known. `KNOWN` names the
    factor on each side that is one for whoever has ratings.
    """
    some = pairs_of(train, train[:: 1 + len(train) // MOST_ROWS])
    whole, *hidden = (parts.predict(pairs) for pairs in hiding(some)[:3])
    users, items = map(_shrunken_means, some[:2], (whole - hidden[1], whole - hidden[0]), train.grid)
    return Parts(
        parts.mean,
        parts.user_effects + users,
        parts.item_effects + items,
        np.hstack([parts.user_factors, np.column_stack([-users, train.counts[0] > 0])], dtype=np.float32),
        np.hstack([parts.item_factors, np.column_stack([train.counts[1] > 0, -items])], dtype=np.float32),
    )


def hiding(pairs: Pairs) -> list[Pairs]:
    """The pairs as they are, with the user unknown, with the item unknown, and with both."""
    unknown = np.full_like(pairs.users, -1)
    return [Pairs(users, items, pairs.times) for items in (pairs.items, unknown) for users in (pairs.users, unknown)]


def _shrunken_means(groups: np.ndarray, values: np.ndarray, size: int) -> np.ndarray:
    """The penalty is the variance within groups over that between them, doubled as the values are themselves fitted."""
    counts, sums, squares = (np.bincount(groups, weights, size) for weights in (None, values, values**2))
    between = ((sums**2 - squares) / counts.clip(1)).sum() / max(len(groups) - np.count_nonzero(counts), 1)
    if between <= 0:
        return np.zeros(size)
    return sums / (counts.clip(1) + 2 * max(squares.sum() / len(groups) / between - 1, 0))


def _newcomer(vectors: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The busy differ from the rest, and the next rating by a stranger most likely comes from one who will be busy.

    But where many have one rating, strangers are often just the rare ones whom the sample missed (Good, 1953).
    """
    vectors, counts = vectors[counts > 0], counts[counts > 0]
    activity = _activity(counts)
    busy = 1 / (1 + RARITY * np.count_nonzero(counts == 1) / counts.sum())
    constant, slopes = regress(activity[:, None], vectors, counts)
    return constant + slopes[0] * (busy * np.average(activity, weights=counts) + (1 - busy) * activity.min())


def _activity(counts: np.ndarray) -> np.ndarray:
    return np.log1p(counts)


def regress(features: np.ndarray, vectors: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The constant and the slopes of a ridge regression for each column, with the penalty that its evidence favours."""
    weights = counts / (counts + HALF_KNOWN)
    centres = [weights @ each / weights.sum() for each in (features, vectors)]
    features, vectors = (
        (each - centre) * np.sqrt(weights)[:, None] for each, centre in zip((features, vectors), centres)
    )
    strengths, axes = np.linalg.eigh(gram(features))
    along, penalties = axes.T @ gram(features, vectors), np.geomspace(0.1, 1e7, 17)[:, None]
    left = np.einsum("ij,ij->j", vectors, vectors) - 1 / (strengths + penalties) @ along**2
    misfit = len(counts) * np.log(left.clip(1e-300)) + np.log1p(strengths / penalties).sum(axis=1, keepdims=True)
    slopes = axes @ (along / (strengths[:, None] + penalties[misfit.argmin(axis=0), 0]))
    return centres[1] - centres[0] @ slopes, slopes


def item_details(ratings: Ratings) -> list[np.ndarray]:
    """A family of columns for genres, and one for the release year as a broken line, where the data has them.

    They are measured from the mean of the rated items, which is also what an item without them gets.
    """
    rated, years = ratings.counts[1] > 0, ratings.items["year"].to_numpy(float, na_value=np.nan)
    families = [ratings.genres.to_numpy(np.float32)]
    if np.isfinite(years[rated]).any():
        knots = np.unique(np.nanquantile(years[rated], np.linspace(0, 1, 10)))
        peaks = [np.where(np.isnan(years), 0, np.interp(years, knots, peak)) for peak in np.eye(len(knots))]
        families.append(np.column_stack(peaks))
    given = [family.any(axis=1) for family in families]
    return [
        (family - family[rated & has].mean(axis=0)) * has[:, None]
        for family, has in zip(families, given)
        if (rated & has).any()
    ]
