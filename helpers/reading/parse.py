"""From a table to Ratings: one rating for each user and item."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from helpers.checks import InputError
from helpers.data.ratings import Ratings
from helpers.fast.jit import compiled
from helpers.fast.threads import in_parallel
from helpers.reading import cells
from helpers.reading.columns import HOW_TO_NAME
from helpers.reading.items import describe_items
from helpers.reading.roles import NEEDED, rating_roles
from helpers.reading.scale import refuse_strays
from helpers.reading.tables import Table
from helpers.reading.times import read_times
from helpers.reading.wide import lengthen


class Options(NamedTuple):
    columns: dict[str, str]
    date_order: str | None = None
    scale: tuple[float, float] | None = None
    wide: bool = False
    is_part: bool = False  # of some data, such as its test rows


def parse(table: Table, options: Options) -> Ratings:
    """It keeps no hold on `table`, so that a big one is freed before the search for repeats."""
    if not table.names or not len(table.column(0)):
        raise InputError(f"{table.source}: it has no rows. Pass a table with one row for each rating.")
    if options.wide:
        table = lengthen(table, options.columns)
    ratings = _every_row(table, options._replace(columns={}) if options.wide else options)
    source, rated = table.source, ~np.isnan(ratings.values)
    del table
    pa.default_memory_pool().release_unused()
    blanks = 0 if rated.all() else int((~rated & ((ratings.user_codes >= 0) | (ratings.item_codes >= 0))).sum())
    kept = (
        rated & (ratings.values >= options.scale[0]) & (ratings.values <= options.scale[1]) if options.scale else rated
    )
    if not kept.any():
        raise InputError(f"{source}: no rating lies within the scale. They run from {_span(ratings.values)}.")
    if not kept.all():
        ratings = _keep(ratings, kept).compact()
    outside, repeats = int(np.count_nonzero(rated)) - len(ratings), _repeats(ratings)
    if repeats.any():
        ratings = _keep(ratings, ~repeats)
    return replace(
        ratings, blanks_left_out=blanks, outside_left_out=outside, repeats_left_out=int(np.count_nonzero(repeats))
    )


def _keep(ratings: Ratings, rows: np.ndarray) -> Ratings:
    """`ratings.take(rows)` in place, as a second copy of 100 million ratings is too much."""
    names = [name for name in ("values", "times", "user_codes", "item_codes") if getattr(ratings, name) is not None]
    return replace(ratings, **dict(zip(names, in_parallel(lambda name: _packed(getattr(ratings, name), rows), names))))


@compiled
def _packed(column: np.ndarray, rows: np.ndarray) -> np.ndarray:
    size = 0
    for row in range(len(column)):
        column[size] = column[row]
        size += rows[row]
    return column[:size]


def _span(values: np.ndarray) -> str:
    return f"{np.nanmin(values):g} to {np.nanmax(values):g}"


def _every_row(table: Table, options: Options) -> Ratings:
    roles = rating_roles(table, options.columns)
    jobs: list[Callable[[], Any]] = [
        lambda: cells.read_ids(table, roles["user"]),
        lambda: cells.read_ids(table, roles["item"]),
        lambda: cells.read_ratings(table, roles["rating"]),
        lambda: read_times(table, roles["timestamp"], options.date_order) if "timestamp" in roles else None,
    ]
    (users, user_ids), (items, item_ids), values, times = in_parallel(lambda job: job(), jobs)
    rated = ~np.isnan(values)
    if not rated.any():
        raise InputError(f"{table.source}: no row has a rating. {HOW_TO_NAME}")
    for role, codes in (("user", users), ("item", items)):
        if codes.min() < 0 and (nameless := rated & (codes < 0)).any():
            raise table.error(nameless.argmax(), f"the rating has no {role}. Fill it in, or delete the row.")
    if not options.scale:
        refuse_strays(table, values, (users, items), options.is_part)
    if times is not None and not np.fmin.reduce(times) < np.fmax.reduce(times):
        times = None
    details, varying = describe_items(table, roles, items, item_ids, options.columns)
    used = [role for role in [*NEEDED, "timestamp", "title", "year", "genres"] if role in roles and role not in varying]
    notes = [] if options.wide else [f"Columns: {', '.join(f'{role} is {table.label(roles[role])}' for role in used)}."]
    notes += [f"{table.label(roles[role])} describes the rating, not the item, so it was ignored." for role in varying]
    return Ratings(users, items, values, times, user_ids.rename("user"), details, how_read=(*notes, *table.notes))


def _repeats(ratings: Ratings) -> np.ndarray:
    """The rows that lose to another of the same pair: to the newest, and among equals to the first."""

    repeats, width = np.zeros(len(ratings), bool), ratings.grid[1] | 1
    once, twice = np.zeros((2, 2 << len(ratings).bit_length()), np.uint8)
    _sieve(ratings.user_codes, ratings.item_codes, width, once, twice, repeats)
    rows = np.flatnonzero(repeats)
    pairs = pd.Index(ratings.user_codes[rows] * np.int64(width) + ratings.item_codes[rows])
    repeats[rows], shared = False, pairs.duplicated(keep=False)
    rows, pairs = rows[shared], pairs[shared]
    order = np.arange(len(rows)) if ratings.times is None else np.argsort(-ratings.times[rows], kind="stable")
    repeats[rows[order]] = pairs[order].duplicated()
    return repeats


@compiled
def _sieve(
    users: np.ndarray, items: np.ndarray, width: int, once: np.ndarray, twice: np.ndarray, suspects: np.ndarray
) -> None:
    """Gives each pair a bit, and marks the rows that share theirs: every repeat, and a few in a hundred by chance."""
    mask = 8 * len(once) - 1
    for row in range(len(users)):
        bit = (users[row] * width + items[row]) & mask
        if once[bit >> 3] & (1 << (bit & 7)):
            twice[bit >> 3] |= 1 << (bit & 7)
        once[bit >> 3] |= 1 << (bit & 7)
    for row in range(len(users)):
        bit = (users[row] * width + items[row]) & mask
        suspects[row] = twice[bit >> 3] & (1 << (bit & 7))
