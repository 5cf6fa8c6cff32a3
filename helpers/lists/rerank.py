"""Trading a little relevance for variety. Each re-ranker picks n from a shortlist; strength 0 picks the first n."""

from collections.abc import Generator

import numpy as np
from scipy.sparse import csr_array

from helpers import checks
from helpers.checks import InputError
from helpers.data.ratings import Ratings
from helpers.fast.algebra import sparse_product
from helpers.fast.jit import compiled
from helpers.fast.threads import blocks, in_parallel
from helpers.lists.likeness import Likeness
from helpers.lists.memory import once
from helpers.lists.top_n import Lists

RERANKERS = ["mmr", "long tail", "genres"]
SHORTLIST, TAIL_SHORTLIST = 15, 45  # times the length of the list; neglected items lie far down
USERS_PER_OFFER = 2000  # a neglected item goes to one more user for every this many

Costs = Generator[np.ndarray, tuple, None]  # of every candidate for the next place; it is sent those chosen


def rerank(train: Ratings, seen: csr_array, shortlists: Lists, n: int, method: str, strength: float) -> Lists:
    checks.one_of("re-ranker", method, RERANKERS)
    strength, n = checks.number("strength", strength, 0, 1), min(n, shortlists.items.shape[1])
    items, relevance, people = shortlists.items, _relevance(shortlists), blocks(len(shortlists.items), 256)
    places = np.tile(np.arange(n), (len(relevance), 1))
    if method == "long tail":
        _long_tail(items, relevance, strength, places)
    elif method == "mmr":
        _fill(places, relevance, _likeness(once(Likeness, train), items), strength)
    else:
        mixes, wanted = genre_mixes(train, seen)
        in_parallel(
            lambda rows: _fill(places[rows], relevance[rows], _gaps(mixes[items[rows]], wanted[rows]), strength), people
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


def _fill(places: np.ndarray, relevance: np.ndarray, costs: Costs, strength: float) -> None:
    """Place by place, the first candidate with the most relevance for its cost. When none is left, the padding."""
    worth, cost = np.where(relevance > -np.inf, (1 - strength) * relevance.clip(0), -np.inf), next(costs)
    for place in places.T:
        place[:] = np.where(worth.max(axis=1) > -np.inf, (worth - strength * cost).argmax(axis=1), -1)
        chosen = np.arange(len(place)), place
        worth[chosen], cost = -np.inf, costs.send(chosen)


def _likeness(likeness: Likeness, items: np.ndarray) -> Costs:
    """Maximal marginal relevance (Carbonell and Goldstein, 1998): the cost is the likeness to the nearest pick."""
    nearest = np.zeros(items.shape)
    while True:
        nearest = np.maximum(nearest, likeness.between(items[(yield nearest)], items))


def _gaps(mixes: np.ndarray, wanted: np.ndarray) -> Costs:
    """Calibration (Steck, 2018): the cost is the gap between the list's genre mix and the person's own."""
    missing = wanted
    while True:
        missing = missing + wanted - mixes[(yield np.einsum("ijk->ij", np.abs(missing[:, None] - mixes)) / 2)]
