"""R's random stream, so that a seed picks the same rows here as it does there."""

import copy
import math

import numpy as np

from helpers import checks
from helpers.fast.jit import compiled

LARGEST_SEED = 2**31 - 1


class RRandom:
    """The stream after R's `set.seed(seed, sample.kind=kind)`."""

    def __init__(self, seed: int, kind: str = "Rejection") -> None:
        state = checks.whole("seed", seed, -LARGEST_SEED)
        self._rejects = checks.one_of("sample kind", kind, ["Rounding", "Rejection"]) == "Rejection"
        scrambled = [state := (69069 * state + 1) % 2**32 for _ in range(51 + 624)]
        self._twister = np.random.MT19937()
        key = np.array(scrambled[51:], np.uint32)
        self._twister.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": 624}}

    def sample(self, n: int, size: int) -> np.ndarray:
        """R's `sample(n, size)`, counted from 0."""
        checks.whole("size", size, 0, n)
        skip_repeats = n > 1e7 and size <= n / 2
        supply, used = (size * 5 if self._rejects else size + size // 4) + 16, -1
        while used < 0:
            # How many words a sample needs is known only afterwards, so draw from a copy and then catch up.
            words = copy.deepcopy(self._twister).random_raw(supply)
            chosen, used = _sample(words, n, size, self._rejects, skip_repeats)
            supply *= 2
        self._twister.random_raw(used, output=False)
        return chosen

    def partition(self, values: np.ndarray, share: float) -> np.ndarray:
        """The rows that caret's `createDataPartition(values, p=share)` picks, as a mask."""
        breaks = np.unique(_quantiles(values, np.linspace(0, 1, min(5, len(values)))))
        groups = np.zeros(len(values), np.uint8)
        for inner_break in breaks[1:-1]:
            groups += values > inner_break
        picked = np.zeros(len(values), bool)
        for group in range(max(len(breaks) - 1, 1)):
            rows = np.flatnonzero(groups == group)
            picked[rows if len(rows) <= 1 else rows[self.sample(len(rows), math.ceil(len(rows) * share))]] = True
        return picked


def _quantiles(values: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """`np.quantile`, by a sort: with so few distinct values that is far quicker than its selection."""
    ordered, places = np.sort(values), probabilities * (len(values) - 1)
    below, above = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    return below + places % 1 * (above - below)


@compiled
def _sample(words: np.ndarray, n: int, size: int, rejects: bool, skip_repeats: bool) -> tuple[np.ndarray, int]:
    """The sample and the number of words it used, which is -1 if they ran out."""
    pool = np.empty(n, np.int32)
    for place in range(n):
        pool[place] = place
    chosen = np.empty(size, np.int32)
    used, count, live = 0, 0, n
    while count < size:
        bits = int(math.ceil(math.log2(live))) if rejects else 0
        if used + bits // 16 >= len(words):
            return chosen, -1
        if rejects:
            index = 0
            for _ in range(bits // 16 + 1):
                index = (index << 16) | int(np.int64(words[used]) >> 16)
                used += 1
            index &= (1 << bits) - 1
        else:
            index = int(live * (words[used] / 4294967296.0))
            used += 1
        if index >= live or pool[index] < 0:
            continue
        chosen[count] = pool[index]
        count += 1
        if skip_repeats:
            pool[index] = -1
        else:
            live -= 1
            pool[index] = pool[live]
    return chosen, used
