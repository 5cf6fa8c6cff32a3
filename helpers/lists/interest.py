"""Would this person choose it at all? That is a different question from whether they would like it."""

import numpy as np
from scipy.optimize import nnls
from scipy.sparse import csr_array

from helpers.data.ratings import Ratings
from helpers.fast.algebra import sparse_product
from helpers.fast.compute import pick
from helpers.fast.patterns import leading_patterns, weighted
from helpers.lists.history import History, history_of
from helpers.lists.likeness import Likeness
from helpers.lists.top_n import Products, Scorer, top_n
from helpers.models.pairs import Pairs
from helpers.models.parts import Parts

FEWEST_PATTERNS, MOST_PATTERNS = 128, 256  # more are better, and cost time for every user and item
MOST_ITEMS = 2**14  # that have patterns; the others are too rarely rated to show any
MOST_RATINGS = 2**24  # from which patterns and weights are found; beyond it, those of a sample of users
PENALTIES = [2, 8, 32, 128]  # the patterns whose squared singular values serve as ridge penalties
RARE, NEIGHBOURS = 100, 50  # an item with at most so many ratings speaks for so many similar ones
PANEL, HIDDEN, CANDIDATES = 4096, 0.1, 150  # users who test the clues, the share of their ratings, and items each
SURE = 1.5  # standard errors by which personal clues must beat popularity
FIRST_GUESS = np.array([0.3, 0, 0.2, 0.2, 0.2, 0.2, 0.1])


class Interest:
    """A weighted sum of clues: popularity, neighbours, and patterns at each penalty.

    Popularity is the odds that a user rated the item. Neighbours are its similarities to the rare items that the
    person liked. Patterns are a ridge regression of the who-rated-what matrix X = U S Vᵀ on itself, which gives
    someone who rated the items x the interests x V diag(s² / (s² + penalty)) Vᵀ.
    """

    def __init__(self, train: Ratings, weights: np.ndarray = FIRST_GUESS) -> None:
        """Clues that have no weight are not worked out."""
        counts, self.weights = train.by_item.counts, weights
        self._order = np.argsort(-counts, kind="stable").astype(np.int32)
        self._popularity = (counts / (train.n_users - counts + 1)).astype(np.float32)
        self._common = min(MOST_ITEMS, train.n_items)
        self._slots = np.argsort(self._order).clip(max=self._common).astype(np.int32)  # in the basis, which ends in 0
        # Patterns are found with the bestsellers scaled down, and then scaled back, so that they tell items apart.
        damping = np.append((1 + counts[self._order[: self._common]] / 200) ** -0.25, 1).astype(np.float32)[:, None]
        users = np.arange(0, train.grid[0] if weights[2:-1].any() else 0, 1 + len(train) // MOST_RATINGS)
        squares, basis = _patterns(self._slotted(history_of(train, users).seen), np.append(damping[:-1], 0))
        self._clues_from, self._basis = basis * damping, basis / damping
        self._filters = np.array([squares / (squares + squares[: at + 1].min(initial=1e300)) for at in PENALTIES])
        rare = np.flatnonzero((counts > 0) & (counts <= RARE) & (weights[-1] > 0))
        self._neighbours = Likeness(train).neighbours(rare, NEIGHBOURS)

    def scorer(self, history: History, offered: np.ndarray) -> Scorer:
        """Each person's interests are divided by the weight that popularity has for them, which keeps their order."""
        scales = (1 / (self.weights[0] + self.weights[1] * np.diff(history.seen.indptr))).astype(np.float32)
        basis = self._basis if self.weights[2:-1].any() else self._basis[:, :0].copy()
        tastes = sparse_product(self._slotted(history.seen), self._clues_from[:, : basis.shape[1]])
        tastes *= self._filter()[: basis.shape[1]]
        tastes *= scales[:, None]

        def favourites(rows: slice) -> csr_array:
            near = history.liked[rows] @ self._neighbours
            near = near - near * history.seen[rows]
            who, items = near.tocoo().coords
            near.data = near.data * self.weights[-1] * scales[rows][who] + self._popularity[items]
            near.data += _dots(tastes[rows], basis, who, self._slots[items])
            return near

        scorer = Products(self._order[offered[self._order]], self._popularity, basis, self._slots).scorer(tastes)
        return scorer._replace(favourites=favourites if self.weights[-1] else None)

    def clues(self, history: History, who: np.ndarray, items: np.ndarray) -> np.ndarray:
        """A column for each clue, and a row for each pair of person and item."""
        tastes = sparse_product(self._slotted(history.seen), self._clues_from)
        asked = csr_array((np.ones(len(who), bool), (who, items)), history.seen.shape)
        near = (history.liked @ self._neighbours * asked)[who, items]
        patterns = [
            _dots(tastes * each.astype(np.float32), self._basis, who, self._slots[items]) for each in self._filters
        ]
        popularity = self._popularity[items]
        return np.column_stack([popularity, popularity * np.diff(history.seen.indptr)[who], *patterns, near])

    def owed_to(self, listed: np.ndarray, liked: np.ndarray) -> np.ndarray:
        """For each pair, how much the liked item adds to the interest in the listed one."""
        patterns = _dots(self._basis * self._filter(), self._clues_from, self._slots[listed], self._slots[liked])
        return patterns + self.weights[-1] * self._neighbours[liked, listed] if len(listed) else patterns

    def _filter(self) -> np.ndarray:
        return (self.weights[2:-1] @ self._filters).astype(np.float32)

    def _slotted(self, rated: csr_array) -> csr_array:
        return csr_array(
            (rated.data, pick(self._slots, rated.indices), rated.indptr), (rated.shape[0], self._common + 1)
        )


def _dots(people: np.ndarray, items: np.ndarray, who: np.ndarray, which: np.ndarray) -> np.ndarray:
    return Parts(0.0, np.zeros(len(people)), np.zeros(len(items)), people, items).predict(
        Pairs(who.astype(np.int32), which)
    )


def _patterns(rated: csr_array, damping: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """s² and V. Rows too are scaled down, by the fourth root of their counts, or heavy users would set them alone."""
    rated = rated[np.diff(rated.indptr) > 1]
    if not (rated.indices < rated.shape[1] - 1).any():
        return np.zeros(0), np.zeros((rated.shape[1], 0), np.float32)
    count = int(np.clip(1e10 / np.prod(rated.shape, dtype=float), FEWEST_PATTERNS, MOST_PATTERNS))
    count, passes = min(count, max(64, min(rated.shape) // 2)), 4 if rated.nnz < 500_000 else 3
    rated = weighted(rated, np.diff(rated.indptr) ** -0.25, damping)
    if rated.shape[0] > rated.shape[1]:
        values, basis = leading_patterns(rated, count, passes)
        return values**2, basis
    values, users = leading_patterns(turned := csr_array(rated.T), count, passes)  # the shorter side is quicker
    return values**2, sparse_product(turned, users / values.astype(np.float32))


def tuned_interest(whole: Ratings) -> Interest:
    """Some ratings are hidden, and the weights are those of non-negative least squares at finding them again."""
    train = whole.sample_users(MOST_RATINGS / len(whole))
    rng, counts = np.random.default_rng(0), train.by_user.counts
    panel = np.sort(rng.permutation(np.flatnonzero(counts > 1))[:PANEL])
    rows, starts = train.by_user.rows_of(panel)
    whose = np.repeat(np.arange(len(panel)), counts[panel])
    hidden, is_kept = np.arange(len(rows)) - starts[whose] < HIDDEN * counts[panel][whose], np.ones(len(train), bool)
    rows = rows[np.argsort(whose + rng.random(len(rows)))][hidden]
    is_kept[rows] = False
    kept, weights = train.without_times().take(is_kept), np.zeros(len(FIRST_GUESS))
    interest, history = Interest(kept), history_of(kept, panel)
    lists = top_n(interest.scorer(history, train.by_item.counts > 0), history.seen, CANDIDATES).items
    who, items = np.nonzero(lists >= 0)[0], lists[lists >= 0]
    if len(who):
        found = np.isin(who * train.grid[1] + items, whose[hidden] * train.grid[1] + train.item_codes[rows])
        say = (kept.by_user.counts[panel][who] + 5) ** -0.5  # so that heavy users do not set the weights alone
        weights = _weigh(interest.clues(history, who, items) * say[:, None], found * say, who)
    interest.weights = np.append(max(weights[0], 0.001), weights[1:])  # a stranger has only popularity to go by
    is_missed = train is not whole or len(rows) > len(train) / 50
    return Interest(whole, interest.weights) if is_missed else interest


def _weigh(clues: np.ndarray, found: np.ndarray, who: np.ndarray) -> np.ndarray:
    """Patterns, and then neighbours, are let in only if they do better by more than chance."""
    best, *richer = (np.pad(nnls(clues[:, :end], found)[0], (0, len(FIRST_GUESS) - end)) for end in (2, 6, 7))
    for weights in richer:
        gains = np.bincount(who, (clues @ best - found) ** 2 - (clues @ weights - found) ** 2)
        best = weights if gains.mean() > SURE * gains.std() / np.sqrt(len(gains)) else best
    return best
