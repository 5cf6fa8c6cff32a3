"""Matrix factorization by stochastic gradient descent, one rating at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from helpers import checks
from helpers.data.growth import News
from helpers.data.ratings import Ratings
from helpers.fast.algebra import aligned_zeros
from helpers.fast.jit import compiled, vectorised
from helpers.fast.threads import blocks, in_parallel, progress
from helpers.models.archive import Reader
from helpers.models.base import DivergenceError, Model
from helpers.models.hedge import Hedge, hold
from helpers.models.newcomers import get_acquainted, with_habits, with_newcomers
from helpers.models.pairs import Pairs
from helpers.models.parts import Parts

GRID = 8  # user blocks, and item blocks; the cells on one diagonal share no row, so they can run at once
TILE = 512  # users visited together, so that their rows stay in the cache
SHARED_FROM = 500_000  # ratings; below this a diagonal is too short to share between threads
BATCH = 8  # ratings whose errors are found together, so that the waits for their rows overlap
MOST_WATCHED = 50_000
EFFECT_RATE, EFFECT_PENALTY = np.float32(0.3), np.float32(3)
LARGEST_ERROR = np.float32(5)  # standard deviations; one wild rating must not throw a row
PATIENCE = 3
# For this many ratings: rate, penalty, thin penalty, starting size, epochs. They were chosen on splits within training
# data, and are interpolated in between. From a tiny start the strongest patterns grow first, which needs less penalty.
DEFAULTS = {1e5: (0.05, 0.05, 3, 0.03, 20), 1e6: (0.075, 0.021, 3.2, 0.002, 12), 8e6: (0.06, 0.0104, 4.5, 0.004, 6)}
ROW = np.dtype([("user", np.uint32), ("item", np.uint32), ("value", np.float32)])


@dataclass(eq=False, repr=False)
class SgdMF(Model):
    """rating = mean + user effect + item effect + user factors · item factors

    For each rating in turn, with error e: p += rate * (e q - shrink * p), and q likewise. A row with n ratings has
    shrink = penalty + a constant / n, so thin rows are held back more. The rate falls in a straight line over
    `epochs`. A slice of the training ratings is held aside; if it stops improving, training cools down and ends early.
    The slice also sets `trust`, the model's share of each prediction, the rest coming from shrunken effects, and is
    then learned too. `rate`, `penalty` and `epochs` follow the size of the data unless given. Ratings are standardised,
    so any scale will do. Two last factors, beyond `rank`, serve unknown users and items.
    After Koren, Bell and Volinsky (2009); in parallel after Gemulla et al. (2011).

    >>> h.evaluate(h.SgdMF().fit(train), test).rmse < 0.88
    True
    """

    rank: int = 63
    rate: float | None = None
    penalty: float | None = None
    epochs: int | None = None
    seed: int = 1
    history: list[float] = field(init=False)  # the RMSE on the slice after each epoch
    trust: float = field(init=False)

    def _check(self) -> None:
        checks.whole("rank", self.rank, 1)
        rate = checks.optional(checks.number, "rate", self.rate, 1e-9) or max(each[0] for each in DEFAULTS.values())
        checks.optional(checks.number, "penalty", self.penalty, 0, 1 / rate)
        checks.optional(checks.whole, "epochs", self.epochs, 1)
        checks.whole("seed", self.seed)

    def _fit(self, train: Ratings) -> None:
        logs = (np.interp(np.log(len(train)), np.log([*DEFAULTS]), np.log(each)) for each in zip(*DEFAULTS.values()))
        usual_rate, penalty, thin_penalty, start_sd, usual_epochs = map(float, np.exp([*logs]))
        first_rate, epochs = self.rate or usual_rate, self.epochs or round(usual_epochs)
        penalty = penalty if self.penalty is None else self.penalty
        rng, sd = np.random.default_rng(self.seed), train.sd or 1e-12
        held = hold(train, MOST_WATCHED, rng)
        starts, rows = _arrange(train, held, sd, rng)
        tasks = GRID if len(train) >= SHARED_FROM else 1  # to a diagonal
        *cells, watched = np.split(rows, starts[: -1 : GRID // tasks][1:])
        counts = train.by_user.counts, train.by_item.counts
        users, items = (_start(count, self.rank + 1, start_sd, rng) for count in counts)
        thinness = [(1 / np.maximum(count, 1)).astype(np.float32) for count in counts]

        def learn(rate: float, part: np.ndarray) -> float:
            return _learn(part, users, items, *thinness, *np.array([rate, penalty, thin_penalty], np.float32))

        self.history = []
        for rate in progress(self._rates(first_rate, epochs), "SgdMF", epochs):
            diagonals = (cells[tasks * diagonal : tasks * (diagonal + 1)] for diagonal in rng.permutation(GRID))
            squares = sum(sum(in_parallel(partial(learn, rate), diagonal)) for diagonal in diagonals)
            if not squares <= 4 * len(train):  # twice the error of the mean, or NaN
                raise DivergenceError(
                    f"SgdMF diverged in epoch {len(self.history) + 1} at rate={first_rate:g}. Lower the rate."
                )
            self.history.append(float(sd * np.sqrt(learn(0, watched) / max(len(watched), 1))))
        pairs = Pairs(train.user_codes[held], train.item_codes[held])
        hedge = Hedge(train, held, _parts(train.mean, sd, users, items).predict(pairs), odds=0.5)
        for share in (0.4, 0.2, 0.1):
            learn(share * min(first_rate, 0.05), watched)
        hedge.learn_held(train)
        parts, self.trust = hedge.mix(_parts(train.mean, sd, users, items)), hedge.trust
        self._expect_arrivals(with_habits(with_newcomers(parts, train), train, hedge.quick, self.trust), train)

    def _learn(self, news: News) -> None:
        if self.item_factors.shape[1] > self.rank:  # as it is unless the model was saved in format 1
            get_acquainted(self._parts(), self.train)
        super()._learn(news)

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"history": self.history, "trust": self.trust}

    def _restore(self, read: Reader) -> None:
        super()._restore(read)
        self.history, self.trust = read("history", None).tolist(), float(read("trust"))

    def _rates(self, first: float, epochs: int) -> Iterator[float]:
        for epoch in range(epochs):
            rate = first * (1 - epoch / (epochs - 0.5))
            if PATIENCE < epoch < epochs - 2 and min(self.history[-PATIENCE:]) > min(self.history[:-PATIENCE]):
                yield from (rate / 3, rate / 9)
                return
            yield rate


def _parts(mean: float, sd: float, users: np.ndarray, items: np.ndarray) -> Parts:
    user_effects, item_effects = (sd * side[:, 0].astype(float) for side in (users, items))
    return Parts(mean, user_effects, item_effects, users[:, 1:] * np.float32(sd), items[:, 1:].copy())


def _start(counts: np.ndarray, width: int, sd: float, rng: np.random.Generator) -> np.ndarray:
    """Small random rows (effect, factors) that begin on a cache line; zeros for whoever has no ratings."""
    rows = aligned_zeros(len(counts), width)
    rows[counts > 0] = rng.integers(-127, 128, (np.count_nonzero(counts), width), np.int8)
    rows *= sd * 3**0.5 / 127
    rows[:, 0] = 0
    return rows


def _arrange(train: Ratings, watched: np.ndarray, sd: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Where each cell starts, and the standardised ratings: cell by cell along each diagonal, then the slice."""
    n_users, n_items = train.grid
    tiles_each = -(-n_users // (GRID * TILE))
    user_tiles = (np.arange(n_users) * (GRID * tiles_each) // n_users).astype(np.uint32)
    item_blocks = np.empty(n_items, np.uint32)
    item_blocks[np.argsort(-train.by_item.counts, kind="stable")] = np.arange(n_items) % GRID
    user_blocks, within = np.divmod(user_tiles, tiles_each)
    places = (user_blocks[:, None] - np.arange(GRID)) % GRID * GRID + user_blocks[:, None]
    places = (places * tiles_each + within[:, None]).astype(np.uint32)  # of a user's ratings in each item block
    rows = np.empty(len(train), ROW)
    last, pieces = GRID**2 * tiles_each, blocks(len(train), max(len(train) // GRID + 1, SHARED_FROM))
    tally = np.zeros((len(pieces), last + 1), np.int64)

    def deal(piece: int, out: np.ndarray | None) -> None:
        columns = (each[pieces[piece]] for each in (train.user_codes, train.item_codes, train.values, watched))
        _deal(*columns, train.mean, sd, places, item_blocks, tally[piece], out)

    in_parallel(partial(deal, out=None), range(len(pieces)))
    starts = np.append(0, tally.sum(axis=0).cumsum())
    tally[:] = starts[:-1] + tally.cumsum(axis=0) - tally
    in_parallel(partial(deal, out=rows), range(len(pieces)))
    tiles = blocks(len(starts) - 1, max(GRID * tiles_each, GRID**2 + 1))
    seeds = rng.integers(1, 2**63, len(tiles), np.uint64)
    in_parallel(lambda at: _shuffle(rows, starts[tiles[at].start : tiles[at].stop + 1], seeds[at]), range(len(tiles)))
    return np.append(starts[:-1:tiles_each], len(train)), rows


@compiled
def _deal(
    users: np.ndarray,
    items: np.ndarray,
    values: np.ndarray,
    watched: np.ndarray,
    mean: float,
    sd: float,
    places: np.ndarray,
    item_blocks: np.ndarray,
    tally: np.ndarray,
    rows: np.ndarray | None,
) -> None:
    """Either half of a counting sort: count each place's ratings or, given `rows`, write them where `tally` points."""
    for at in range(len(users)):
        place = len(tally) - 1 if watched[at] else places[users[at], item_blocks[items[at]]]
        if rows is not None:
            row = rows[tally[place]]
            row["user"], row["item"], row["value"] = users[at], items[at], (values[at] - mean) / sd
        tally[place] += 1


@compiled
def _shuffle(rows: np.ndarray, starts: np.ndarray, state: np.uint64) -> None:
    """Fisher and Yates within each tile, on Knuth's linear congruential generator."""
    for tile in range(len(starts) - 1):
        for at in range(starts[tile + 1] - 1, starts[tile], -1):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            one, other = (
                rows[at],
                rows[starts[tile] + (np.int64(state >> np.uint64(33)) * (at + 1 - starts[tile]) >> 31)],
            )
            one["user"], other["user"] = other["user"], one["user"]
            one["item"], other["item"] = other["item"], one["item"]
            one["value"], other["value"] = other["value"], one["value"]


@vectorised
def _learn(
    rows: np.ndarray,
    users: np.ndarray,
    items: np.ndarray,
    user_thinness: np.ndarray,
    item_thinness: np.ndarray,
    rate: np.float32,
    penalty: np.float32,
    thin_penalty: np.float32,
) -> float:
    """One step for each row. Returns their squared error."""
    squares, one, errors = 0.0, np.float32(1), np.empty(BATCH, np.float32)
    for first in range(0, len(rows), BATCH):
        batch = rows[first : first + BATCH]
        for at in range(len(batch)):
            user, item = batch[at]["user"], batch[at]["item"]
            # The loops take in the effects' column too, as a round length runs faster; it is put right afterwards.
            guess = users[user, 0] + items[item, 0] - users[user, 0] * items[item, 0]
            for column in range(users.shape[1]):
                guess += users[user, column] * items[item, column]
            errors[at] = batch[at]["value"] - guess
        for at in range(len(batch)):
            user, item = batch[at]["user"], batch[at]["item"]
            user_effect, item_effect = users[user, 0], items[item, 0]
            squares += errors[at] * errors[at]
            error = min(max(errors[at], -LARGEST_ERROR), LARGEST_ERROR)
            user_thin, item_thin = user_thinness[user], item_thinness[item]
            user_keep = one - rate * (penalty + thin_penalty * user_thin)
            item_keep = one - rate * (penalty + thin_penalty * item_thin)
            step = rate * error
            for column in range(users.shape[1]):
                p, q = users[user, column], items[item, column]
                users[user, column], items[item, column] = user_keep * p + step * q, item_keep * q + step * p
            users[user, 0] = user_effect + EFFECT_RATE * rate * (error - EFFECT_PENALTY * user_thin * user_effect)
            items[item, 0] = item_effect + EFFECT_RATE * rate * (error - EFFECT_PENALTY * item_thin * item_effect)
    return squares
