"""A table of ratings as one of its sides sees it: user by user, or item by item."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from helpers.fast.compute import group_counts, group_order, pick

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Layout:
    codes: np.ndarray  # of this side, one for each rating
    other_codes: np.ndarray
    grid: tuple[int, int]  # how many codes this side has, and the other

    @cached_property
    def counts(self) -> np.ndarray:
        return group_counts(self.codes, self.grid[0])

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each code's ratings start in `order`."""
        return np.append(0, self.counts.cumsum())

    @cached_property
    def order(self) -> np.ndarray:
        """The table's rows, code by code, and otherwise as they were."""
        return group_order(self.codes, self.grid[0])[1]

    def partners(self) -> np.ndarray:
        """The other side's code for each row of `order`."""
        return pick(self.other_codes, self.order)

    def matrix(self, values: np.ndarray | None = None) -> "csr_array":
        """A sparse matrix of this side by the other, holding `values`, one for each rating; by default, ones."""
        from scipy.sparse import csr_array

        cells = np.ones(len(self.codes), np.float32) if values is None else pick(values, self.order)
        return csr_array((cells, self.partners(), self.starts.astype(np.int32)), shape=self.grid)

    def rows_of(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The table's rows for each of `codes` in turn, and where each one's start. The code -1 has none."""
        counts = np.where(codes >= 0, self.counts[codes], 0)
        starts = np.append(0, counts.cumsum()).astype(np.int32)
        places = np.repeat((self.starts[codes] - starts[:-1]).astype(np.int32), counts)
        places += np.arange(starts[-1], dtype=np.int32)
        return pick(self.order, places), starts
