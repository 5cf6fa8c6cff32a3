"""Adding ratings to a table without copying it. Codes stay as they were, and new ids go at the end."""

from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from helpers.data.ids import as_text, locate, natural
from helpers.data.ratings import Ratings
from helpers.fast.compute import group_counts, pick
from helpers.fast.jit import compiled
from helpers.fast.threads import blocks, in_parallel

COLUMNS = ("user_codes", "item_codes", "values", "times")


class News(NamedTuple):
    """New ratings, in the codes of the table that they have joined."""

    users: np.ndarray
    items: np.ndarray
    values: np.ndarray
    times: np.ndarray | None
    replaced: np.ndarray  # the pair's earlier rating, or NaN
    counts: tuple[np.ndarray, np.ndarray]  # each user's and each item's other ratings
    before: Ratings


class _Grown(Ratings):
    """Its columns are joined only when someone reads them, which updating and predicting do not."""

    _pieces: tuple[list[tuple], np.ndarray]  # runs of rows, and the positions in them of rows since replaced

    def __len__(self) -> int:
        return len(self.values) if "values" in vars(self) else int(self.counts[0].sum())

    def __getattr__(self, name: str) -> Any:
        if name in COLUMNS:
            runs, gone = self._pieces
            whole = _joined(runs, gone)
            vars(self).update(zip(COLUMNS, whole), _pieces=([whole], gone[:0]))
        return object.__getattribute__(self, name)


def grow(old: Ratings, new: Ratings) -> tuple[Ratings, News]:
    """The two tables as one, where a new rating replaces an old one of the same pair. Times need `old` to have them."""
    runs, gone = vars(old).get("_pieces") or ([tuple(getattr(old, name) for name in COLUMNS)], np.zeros(0, int))
    if new.user_ids is not old.user_ids and not all(counts.all() for counts in new.counts):
        new = new.compact(keep_described=True)
    if (twice := pd.Index(_pairs(new.user_codes, new.item_codes)).duplicated("last")).any():
        new = new.take(~twice)
    user_ids, users = _extended(old.user_ids, new.user_ids)
    item_ids, items = _extended(old.item_ids, new.item_ids)
    details = _described(old.items, new.items, item_ids, items)
    users, items = users[new.user_codes], items[new.item_codes]
    times = None if runs[0][3] is None else np.full(len(new), np.nan) if new.times is None else new.times
    replaced, repeats, gone = _replaced(runs, gone, users, items, len(user_ids))
    counts, others = [], []
    for had, codes, size in zip(old.counts, (users, items), (len(user_ids), len(item_ids))):
        others.append(np.pad(had, (0, size - len(had))) - group_counts(codes[repeats], size))
        counts.append(others[-1] + group_counts(codes, size))

    grown = object.__new__(_Grown)
    state = vars(grown)
    state.update({field.name: getattr(old, field.name) for field in fields(old) if field.name not in COLUMNS})
    recent = _joined([*runs[1:], (users, items, new.values, times)], gone[:0])
    state.update(user_ids=user_ids, items=details, counts=tuple(counts), _pieces=([runs[0], recent], gone))
    if times is None:
        state["times"] = None
    if not any(end in replaced and end not in new.values for end in old.scale):  # otherwise the scale may have shrunk
        state["scale"] = min(old.scale[0], new.scale[0]), max(old.scale[1], new.scale[1])
    return grown, News(users, items, new.values, times, replaced, (others[0], others[1]), old)


def _extended(known: pd.Index, given: pd.Index) -> tuple[pd.Index, np.ndarray]:
    """`known` and then the other ids, as text if any of them needs it; and the code of each id given."""
    codes = locate(known, given)
    fresh = given[codes < 0]
    if not len(fresh):
        return known, codes
    codes[codes < 0] = len(known) + np.arange(len(fresh))
    if fresh.dtype != known.dtype:
        fresh = natural(fresh) if known.dtype.kind == "i" else fresh
    if fresh.dtype != known.dtype:
        return as_text(known).append(as_text(fresh)).rename(known.name), codes
    return known.append(fresh).rename(known.name), codes


def _described(known: pd.DataFrame, given: pd.DataFrame, ids: pd.Index, codes: np.ndarray) -> pd.DataFrame:
    """The items' details, with what is new filling the gaps."""
    if given is known:
        return known
    details = known if ids is known.index else known.reset_index(drop=True).reindex(range(len(ids))).set_axis(ids)
    return details.fillna(given.set_axis(ids[codes])) if any(given[name].count() for name in given) else details


def _replaced(
    runs: list[tuple], gone: np.ndarray, users: np.ndarray, items: np.ndarray, n_users: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair's earlier rating, or NaN; the pair of each earlier rating; and `gone` with their positions."""
    pairs, replaced, repeats = pd.Index(_pairs(users, items)), np.full(len(users), np.nan), []
    sieves, first = np.zeros(n_users, np.uint64), 0
    np.bitwise_or.at(sieves, users, np.uint64(1) << (items % 64).astype(np.uint64))
    for old_users, old_items, values, _ in runs:
        rows = _sift(old_users, old_items, sieves)
        places = pairs.get_indexer(_pairs(old_users[rows], old_items[rows]))
        rows, places = rows[places >= 0], places[places >= 0]
        live = ~np.isin(first + rows, gone)
        replaced[places[live]] = values[rows[live]]
        repeats.append(places[live])
        gone, first = np.append(gone, first + rows[live]), first + len(values)
    return replaced, np.concatenate(repeats), gone


def _pairs(users: np.ndarray, items: np.ndarray) -> np.ndarray:
    return users.astype(np.int64) << 32 | items


def _sift(users: np.ndarray, items: np.ndarray, sieves: np.ndarray) -> np.ndarray:
    """The rows that may repeat a pair. Each user's sieve has a bit for each item code, modulo 64."""
    parts = blocks(len(users), 2**21)
    return np.concatenate(in_parallel(lambda rows: rows.start + _passing(users[rows], items[rows], sieves), parts))


@compiled
def _passing(users: np.ndarray, items: np.ndarray, sieves: np.ndarray) -> np.ndarray:
    rows, found = np.empty(len(users), np.int64), 0
    for row in range(len(users)):
        sieve = sieves[np.uint32(users[row])]
        if sieve and sieve >> np.uint64(items[row] & 63) & np.uint64(1):
            rows[found] = row
            found += 1
    return rows[:found]


def _joined(runs: list[tuple], gone: np.ndarray) -> tuple:
    keep = np.ones(sum(len(run[0]) for run in runs), bool)
    keep[gone] = False
    columns = (None if parts[0] is None else np.concatenate(parts) for parts in zip(*runs))
    return tuple(pick(column, keep) if len(gone) and column is not None else column for column in columns)
