"""Which items are liked by the same people. Only pairs that share an admirer are ever worked out."""

import numpy as np
from scipy.sparse import csr_array, vstack

from helpers.data.ratings import Ratings
from helpers.fast.compute import group_order
from helpers.fast.jit import compiled
from helpers.fast.threads import blocks, in_parallel
from helpers.lists.history import is_liked
from helpers.lists.top_n import Lists, keep_best, put_in_order

SHRINKAGE = 10  # added to each item's variance, so that two people's coincidence is not a perfect match
KEPT_COUNTS = 2**24  # re-ranking asks about the best-liked items again and again, and they are the slowest to count


class Likeness:
    """The correlation between liking one item and liking another, shrunk, and zero where it would be negative.

    Of N users, let a and b like each item and c like both. It is (c - ab/N) / sqrt((a - a²/N + 10)(b - b²/N + 10)).
    """

    def __init__(self, train: Ratings) -> None:
        likes = train.by_user.matrix(is_liked(train.values, train))
        likes.eliminate_zeros()
        fans = likes.tocsc()
        counts = np.diff(fans.indptr)
        shares = counts / train.n_users
        self._sides = fans.indptr, fans.indices.view(np.uint32), likes.indptr, likes.indices.view(np.uint32)
        self._margins = shares * np.sqrt(train.n_users), (counts * (1 - shares) + SHRINKAGE) ** -0.5
        kept = min(len(counts), KEPT_COUNTS // len(counts))
        self._kept = np.argsort(np.argsort(-counts)), np.zeros(kept, bool), np.zeros((kept, len(counts)), np.int32)

    def nearest(self, items: np.ndarray, n: int, offered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each item, the n others on offer that are most like it, and how like. A short row is padded with -1."""
        found, values = Lists.empty(len(items), n, 0.0)
        in_parallel(
            lambda rows: _nearest(items[rows], offered, self._sides, self._margins, found[rows], values[rows]),
            _shares(len(items)),
            "Similar items",
        )
        return found, values

    def neighbours(self, items: np.ndarray, n: int) -> csr_array:
        """A square matrix in which each of these items has its n greatest similarities."""
        size, parts = len(self._margins[0]), []
        for rows in blocks(size, 2**17):
            asked = items[(rows.start <= items) & (items < rows.stop)].astype(np.int32)
            found, values = self.nearest(asked, n, np.ones(size, bool))
            cells = np.nonzero(found >= 0)
            places = asked[cells[0]] - rows.start, found[cells]
            parts.append(csr_array((values[cells], places), (rows.stop - rows.start, size), np.float32))
        return vstack(parts, "csr")

    def between(self, items: np.ndarray, others: np.ndarray) -> np.ndarray:
        """How like each of `items` is to every item in its row of `others`. Padding is like nothing."""
        order, values = group_order(items + 1, len(self._margins[0]) + 1)[1], np.zeros(others.shape)
        in_parallel(
            lambda rows: _between(order[rows], items, others, self._sides, self._margins, self._kept, values),
            _shares(len(items)),
        )
        return values


def _shares(total: int) -> list[slice]:
    """Few enough blocks that each can afford a counter for every item."""
    return blocks(total, max(64, total // 32))


@compiled
def _count(item: int, sides: tuple, both: np.ndarray, met: np.ndarray) -> int:
    """Count in `both` this item's admirers who like each item. The items counted go to `met`; returns how many."""
    fan_starts, fans, like_starts, likes = sides
    size = np.uint64(0)
    for fan in fans[fan_starts[item] : fan_starts[item + 1]]:
        for other in likes[like_starts[fan] : like_starts[fan + 1]]:
            met[size] = other
            size += np.uint64(both[other] == 0)
            both[other] += 1
    return int(np.int64(size))


@compiled
def _correlation(item: int, other: int, both: np.ndarray, margins: tuple) -> float:
    centres, scales = margins
    return max(0.0, both[other] - centres[item] * centres[other]) * (scales[item] * scales[other])


@compiled
def _nearest(
    items: np.ndarray, offered: np.ndarray, sides: tuple, margins: tuple, found: np.ndarray, values: np.ndarray
) -> None:
    both, met = np.zeros(len(offered), np.int32), np.empty(len(offered) + 1, np.int32)
    for row, item in enumerate(items):
        for other in met[: _count(item, sides, both, met)]:
            value, both[other] = _correlation(item, other, both, margins), 0
            if value >= values[row, 0] and other != item and offered[other]:
                keep_best(found[row], values[row], other, value)
    put_in_order(found, values)


@compiled
def _between(
    rows: np.ndarray,
    items: np.ndarray,
    others: np.ndarray,
    sides: tuple,
    margins: tuple,
    kept: tuple,
    values: np.ndarray,
) -> None:
    both, met = np.zeros(len(margins[0]), np.int32), np.empty(len(margins[0]) + 1, np.int32)
    (slots, ready, counted), item, size, counts = kept, -1, 0, both
    for row in rows:
        if items[row] != item:
            both[met[:size]], item = 0, items[row]
            is_kept = slots[item] < len(ready)
            if is_kept and ready[slots[item]]:
                size, counts = 0, counted[slots[item]]
            else:
                size, counts = _count(item, sides, both, met), both
                if is_kept:
                    counted[slots[item]], ready[slots[item]] = both, True
        for place, other in enumerate(others[row]):
            if min(item, other) >= 0:
                values[row, place] = _correlation(item, other, counts, margins)
