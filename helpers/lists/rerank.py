"""Trading a little relevance for variety. Each re-ranker picks n from a shortlist; strength 0 picks the first n."""

import numpy as np
from scipy.sparse import csr_array

from helpers import checks
from helpers.checks import InputError
from helpers.data.ratings import Ratings
from helpers.fast.algebra import sparse_product
from helpers.fast.compute import blocks, compiled, in_parallel, vectorised
from helpers.lists.interest import interest_in
from helpers.lists.top_n import Lists

RERANKERS = ["mmr", "long tail", "genres"]
SHORTLIST = 15  # times the length of the list
USERS_PER_OFFER = 2000  # a neglected item goes to one more user for every this many


def rerank(train: Ratings, seen: csr_array, shortlists: Lists, n: int, method: str, strength: float) -> Lists:
    checks.one_of("re-ranker", method, RERANKERS)
    strength, n = checks.number("strength", strength, 0, 1), min(n, shortlists.items.shape[1])
    items, relevance, people = shortlists.items, _relevance(shortlists), blocks(len(shortlists.items), 256)
    places = np.tile(np.arange(n), (len(relevance), 1))
    if method == "long tail":
        _long_tail(items, relevance, strength, places)
    elif method == "mmr":
        directions = interest_in(train).directions
        in_parallel(lambda rows: _mmr(items[rows], relevance[rows], directions, strength, places[rows]), people)
    else:
        mixes, wanted = genre_mixes(train, seen)
        in_parallel(
            lambda rows: _calibrate(items[rows], relevance[rows], mixes, wanted[rows], strength, places[rows]), people
        )
    return Lists(*(np.take_along_axis(part, places, axis=1) for part in shortlists))


def genre_mixes(train: Ratings, seen: csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each item's genres as shares that sum to 1, and the mean of those over what each person has rated."""
    if not train.genres.shape[1]:
        raise InputError(f"Genre calibration needs genres, and {train.name} has none. Pass them with items=.")
    flags = train.genres.to_numpy()
    mixes = np.ascontiguousarray(flags / np.maximum(flags.sum(axis=1, keepdims=True), 1), np.float32)
    totals = sparse_product(seen, mixes)
    return mixes, totals / np.maximum(totals.sum(axis=1, keepdims=True), 1e-9)


def _relevance(shortlists: Lists) -> np.ndarray:
    """Scores stretched to run from 1 down to 0 within each shortlist; padding is -inf."""
    real = shortlists.items >= 0
    scores = np.where(real, shortlists.scores, 0)
    lowest = np.take_along_axis(scores, real.sum(axis=1, keepdims=True) - 1, axis=1)
    return np.where(real, (scores - lowest) / np.maximum(scores[:, :1] - lowest, 1e-300), -np.inf)


def _long_tail(items: np.ndarray, relevance: np.ndarray, strength: float, places: np.ndarray) -> None:
    """Offer each item that is on nobody's list to the few people for whom it comes closest.

    It takes a place in the lower half of a list, if it has more than (1 - strength) of that place's relevance.
    """
    n = places.shape[1]
    offers_left = np.full(items.max(initial=0) + 2, 1 + len(items) // USERS_PER_OFFER)
    offers_left[items[:, :n]] = offers_left[-1] = 0
    people, ranks = np.nonzero(offers_left[items] > 0)
    closeness = relevance[people, ranks] / np.maximum(relevance[people, n - 1], 1e-12)
    order = np.argsort(-closeness, kind="stable")
    _make_offers(people[order], ranks[order], items, relevance, offers_left, strength, places)
    places.sort(axis=1)


@compiled
def _make_offers(
    people: np.ndarray,
    ranks: np.ndarray,
    items: np.ndarray,
    relevance: np.ndarray,
    offers_left: np.ndarray,
    strength: float,
    places: np.ndarray,
) -> None:
    n, taken = places.shape[1], np.zeros(len(places), np.int64)
    for offer in range(len(people)):
        person, rank = people[offer], ranks[offer]
        place = n - 1 - taken[person]
        if (
            offers_left[items[person, rank]]
            and place >= n // 2
            and relevance[person, rank] > (1 - strength) * relevance[person, place]
        ):
            places[person, place] = rank
            offers_left[items[person, rank]] -= 1
            taken[person] += 1


@vectorised
def _mmr(items: np.ndarray, relevance: np.ndarray, directions: np.ndarray, strength: float, places: np.ndarray) -> None:
    """Maximal marginal relevance (Carbonell and Goldstein, 1998): relevance less the likeness to the nearest pick."""
    for person in range(len(items)):
        worth, nearest = relevance[person].copy(), np.zeros(items.shape[1])
        for place in range(places.shape[1]):
            best = places[person, place] = _best(worth, nearest, strength)
            for rank in range(items.shape[1]):
                likeness = np.float32(0)
                for column in range(directions.shape[1]):
                    likeness += directions[items[person, rank], column] * directions[items[person, best], column]
                nearest[rank] = max(nearest[rank], likeness)


@vectorised
def _calibrate(
    items: np.ndarray, relevance: np.ndarray, mixes: np.ndarray, wanted: np.ndarray, strength: float, places: np.ndarray
) -> None:
    """Calibration (Steck, 2018): relevance less the gap between the list's genre mix and the person's own."""
    for person in range(len(items)):
        worth, gaps = relevance[person].copy(), np.zeros(items.shape[1])
        missing = np.zeros(mixes.shape[1], np.float32)
        for place in range(places.shape[1]):
            for genre in range(len(missing)):
                missing[genre] += wanted[person, genre]
            for rank in range(items.shape[1]):
                gap = np.float32(0)
                for genre in range(len(missing)):
                    gap += abs(missing[genre] - mixes[items[person, rank], genre])
                gaps[rank] = gap / 2
            best = places[person, place] = _best(worth, gaps, strength)
            for genre in range(len(missing)):
                missing[genre] -= mixes[items[person, best], genre]


@compiled
def _best(worth: np.ndarray, cost: np.ndarray, strength: float) -> int:
    """The first best candidate, which is then struck off. When none is left, -1: the padding at the shortlist's end."""
    best, highest = -1, -np.inf
    for rank in range(len(worth)):
        value = (1 - strength) * worth[rank] - strength * cost[rank]
        if worth[rank] > -np.inf and value > highest:
            best, highest = rank, value
    worth[best] = -np.inf
    return best
