"""What to predict for a user or an item with no ratings, from the fitted effects and factors of those with some."""

import numpy as np
import pandas as pd

from helpers.data.ratings import Ratings
from helpers.fast.algebra import gram, product
from helpers.fast.threads import serial_blas
from helpers.models.pairs import Pairs, pairs_of
from helpers.models.parts import Parts, pad

KNOWN = -1, -2  # the users' factor, and the items', that is one for whoever has ratings
PLAIN_SHARE = 0.4
DETAILS_SHARE = 0.9  # what genres and years say of old items holds less for new ones
ENOUGH_ROWS, MOST_CODES = 150_000, 8_000
HALF_KNOWN = 5  # a row with this many ratings counts for half
RARITY = 20  # how far a side's share of lone ratings draws its newcomer toward the rarely rated


@serial_blas()
def with_newcomers(parts: Parts, train: Ratings) -> Parts:
    """The same predictions for those with ratings, measured from a newcomer, so that zero is right for an unknown id.

    An item with no ratings differs from it by its genres and its year.
    """
    sides = parts[1::2], parts[2::2]
    new = [_newcomer(*side, counts).astype(np.float32) for side, counts in zip(sides, train.counts)]
    factors = [side[1] - own[1:] for side, own in zip(sides, new)]
    effects = [
        side[0] - own[0] + np.einsum("ij,j", moved, other[1:])
        for side, own, moved, other in zip(sides, new, factors, new[::-1])
    ]
    for part, counts in zip(effects + factors, train.counts * 2):
        part[counts == 0] = 0
    unrated = train.counts[1] == 0
    if unrated.any() and (families := item_details(train)):
        rows, details = _some(train.counts[1]), np.hstack(families)
        # How often a new item will be rated is not known, so it is no feature. Those rated more weigh more.
        roots = np.sqrt(train.counts[1][rows])
        weights = roots * roots.sum() / np.square(roots).sum()
        slopes = regress(details[rows], np.column_stack([effects[1][rows], factors[1][rows]]), weights)[1]
        guesses = product(details[unrated] - weights @ details[rows] / weights.sum(), DETAILS_SHARE * slopes)
        effects[1][unrated], factors[1][unrated] = guesses[:, 0], guesses[:, 1:]
    return Parts(parts.mean + float(new[0][0] + new[1][0] + new[0][1:] @ new[1][1:]), *effects, *factors)


def with_habits(parts: Parts, train: Ratings, plain: Parts, trust: float) -> Parts:
    """A user's next unknown item is likely to be like those that they chose before, and an item's next user likewise.

    Each effect takes that in, and is drawn toward the `plain` one, which rests on fewer assumptions. Two more factors
    undo both where both sides are known.
    """
    some, share = pairs_of(train, train[:: min(1 + len(train) // ENOUGH_ROWS, 10)]), trust * PLAIN_SHARE
    whole, *hidden = (parts.predict(pairs) for pairs in hiding(some)[:3])
    habits = map(_shrunken_means, some[:2], (whole - hidden[1], whole - hidden[0]), train.grid)
    users, items = (
        (habit + share * (theirs - own - habit)) * (counts > 0)
        for habit, own, theirs, counts in zip(habits, parts[1:3], plain[1:3], train.counts)
    )
    shift, known = share * (plain.mean - parts.mean), [counts > 0 for counts in train.counts]
    return Parts(
        parts.mean + shift,
        parts.user_effects + users,
        parts.item_effects + items,
        np.hstack([parts.user_factors, np.column_stack([-users - shift * known[0], known[0]])], dtype=np.float32),
        np.hstack([parts.item_factors, np.column_stack([known[1], -items])], dtype=np.float32),
    )


def get_acquainted(parts: Parts, train: Ratings) -> None:
    """What `with_habits` says of a stranger fades, in place, as they gain ratings."""
    for factors, known, counts in zip(parts[3:], KNOWN, train.counts):
        factors[:, known] = np.maximum(factors[:, known], reliability(counts))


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


def _newcomer(effects: np.ndarray, factors: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The busy differ from the rest, and the next rating by a stranger most likely comes from one who will be busy.

    But where many have one rating, strangers are often just the rare ones whom the sample missed (Good, 1953).
    """
    rows, activity, rated = _some(counts), np.log1p(counts), counts[counts > 0]
    busy = 1 / (1 + RARITY * np.count_nonzero(rated == 1) / rated.sum())
    vectors = np.column_stack([effects[rows], factors[rows]])
    constant, slopes = regress(activity[rows, None], vectors, reliability(counts[rows]))
    return constant + slopes[0] * (
        busy * np.average(np.log1p(rated), weights=rated) + (1 - busy) * np.log1p(rated.min())
    )


def _some(counts: np.ndarray) -> np.ndarray:
    """Enough codes with ratings for a small regression."""
    rated = np.flatnonzero(counts)
    return rated[:: 1 + len(rated) // MOST_CODES]


def reliability(counts: np.ndarray) -> np.ndarray:
    return counts / (counts + HALF_KNOWN)


def regress(features: np.ndarray, vectors: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The constant and the slopes of a ridge regression for each column, with the penalty that its evidence favours."""
    both = np.hstack([features, vectors], dtype=np.float32)
    centres = weights.astype(np.float32) @ both / np.float32(weights.sum())
    both -= centres
    both *= np.sqrt(weights, dtype=np.float32)[:, None]
    width = features.shape[1]
    features, vectors = both[:, :width], both[:, width:]
    strengths, axes = np.linalg.eigh(gram(features))
    strengths = strengths.clip(0)
    along, penalties = axes.T @ gram(features, vectors), np.geomspace(0.1, 1e7, 17)[:, None]
    left = np.einsum("ij,ij->j", vectors, vectors) - 1 / (strengths + penalties) @ along**2
    misfit = len(weights) * np.log(left.clip(1e-300)) + np.log1p(strengths / penalties).sum(axis=1, keepdims=True)
    slopes = axes @ (along / (strengths[:, None] + penalties[misfit.argmin(axis=0), 0]))
    return centres[width:] - centres[:width] @ slopes, slopes


def item_details(ratings: Ratings) -> list[np.ndarray]:
    """A family of columns for genres, and one for the release year as a broken line, where the data has them.

    They are measured from the mean of the rated items, which is also what an item without them gets.
    """
    rated, years = ratings.counts[1] > 0, ratings.items["year"].to_numpy(float, na_value=np.nan)
    families = [ratings.genres.to_numpy(np.float32)]
    if np.isfinite(years[rated]).any():
        knots = np.unique(np.nanquantile(years[rated], np.linspace(0, 1, 10)))
        places, distinct = pd.factorize(years)
        peaks = np.column_stack([np.interp(distinct, knots, peak) for peak in np.eye(len(knots))])
        families.append(pad(peaks.astype(np.float32), len(peaks) + 1)[places])
    given = [family.any(axis=1) for family in families]
    return [
        (family - family[rated & has].mean(axis=0)) * has[:, None]
        for family, has in zip(families, given)
        if (rated & has).any()
    ]
