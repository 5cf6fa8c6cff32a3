"""From a table to Ratings: one rating for each user and item."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from helpers.checks import InputError
from helpers.data.ratings import Ratings
from helpers.fast.compute import in_parallel
from helpers.reading import cells
from helpers.reading.columns import HOW_TO_NAME, find_roles, simplified
from helpers.reading.header import NUMBER
from helpers.reading.items import describe_items
from helpers.reading.tables import Table

NEEDED = ["user", "item", "rating"]


def parse(table: Table, named: Mapping[str, str], date_order: str | None, keep_text: bool) -> Ratings:
    """`keep_text` leaves ids that are typed as text, such as "7" in a DataFrame, as text."""
    roles = _roles(table, named)
    if not len(table.column(roles["rating"])):
        raise InputError(f"{table.source}: it has no rows. Pass a table with one row for each rating.")
    jobs: list[Callable[[], Any]] = [
        lambda: cells.read_ids(table, roles["user"], keep_text),
        lambda: cells.read_ids(table, roles["item"], keep_text),
        lambda: cells.read_ratings(table, roles["rating"]),
        lambda: cells.read_times(table, roles["timestamp"], date_order) if "timestamp" in roles else None,
    ]
    (users, user_ids), (items, item_ids), values, times = in_parallel(lambda job: job(), jobs)
    rated = ~np.isnan(values)
    if not rated.any():
        raise InputError(f"{table.source}: no row has a rating. {HOW_TO_NAME}")
    for role, codes in (("user", users), ("item", items)):
        if (nameless := rated & (codes < 0)).any():
            raise table.error(nameless.argmax(), f"the rating has no {role}. Fill it in, or delete the row.")
    details = describe_items(table, roles, items, item_ids)
    ratings = Ratings(users, items, values, times, user_ids.rename("user"), details)
    blanks = int((~rated & ((users >= 0) | (items >= 0))).sum())
    if not rated.all():
        ratings = ratings.take(rated).compact()
    repeats = _repeats(ratings)
    if repeats.any():
        ratings = ratings.take(~repeats)
    return replace(ratings, blanks_left_out=blanks, repeats_left_out=int(repeats.sum()))


def _roles(table: Table, named: Mapping[str, str]) -> dict[str, int]:
    roles = find_roles(table.source, table.names, named)
    if (
        "item" not in roles
        and "title" in roles
        and not any(simplified(name).endswith("id") for name in _spare(table, roles))
    ):
        roles["item"] = roles["title"]
    if all(role in roles for role in NEEDED):
        return roles
    if set(table.names) <= {"", "index"} and not any(named.values()):
        return _roles_by_position(table, with_times="timestamp" not in named)
    missing = " or the ".join(role for role in NEEDED if role not in roles)
    header = f" among {', '.join(map(repr, table.names[:12]))}" if any(table.names) else ""
    raise InputError(f"{table.source}: cannot tell which column is the {missing}{header}. {HOW_TO_NAME}")


def _spare(table: Table, roles: Mapping[str, int]) -> list[str]:
    return [name for at, name in enumerate(table.names) if at not in roles.values()]


def _roles_by_position(table: Table, with_times: bool) -> dict[str, int]:
    """User, item, rating and time, the order of every public data set, unless the values speak against it."""
    step = max(1, len(table.column(0)) // 5000)
    seen = {at: cells.distinct(table.column(at)[::step])[1] for at, name in enumerate(table.names) if not name}
    seen = {at: texts[texts != ""] for at, texts in seen.items() if (texts != "").any()}
    kinds = list(seen.values())

    def like_ratings(texts: pd.Index) -> bool:
        numbers = pd.to_numeric(texts.str.replace(",", "."), errors="coerce")
        numbers = numbers[~np.isinf(numbers)]  # refused later, with their line
        return not abs(numbers).max() > 1000 and (numbers.notna().any() or texts.str.lower().isin(cells.THUMBS).all())

    def like_times(texts: pd.Index) -> bool:
        return len(texts) == 1 or texts.str.contains(r"\d{8}|\d[-/.]\d+[-/.]\d").any()

    def better_ratings(texts: pd.Index) -> bool:
        """Fractions make poor ids, and so do a handful of small numbers beside a third column of many integers."""
        if not texts.str.fullmatch(NUMBER).all() or not like_ratings(texts):
            return False
        many = len(kinds[2]) > 11 and kinds[2].str.fullmatch(r"\d+").all()
        return bool(texts.str.contains(r"[.,]0*[1-9]").any() or (many and len(texts) <= 11))

    if (
        len(kinds) not in (3, 4)
        or not like_ratings(kinds[2])
        or any(map(better_ratings, kinds[:2]))
        or (with_times and not all(map(like_times, kinds[3:])))
    ):
        raise InputError(f"{table.source}: it has no header, and its columns cannot be told apart. {HOW_TO_NAME}")
    return dict(zip([*NEEDED, "timestamp"] if with_times else NEEDED, seen))


def _repeats(ratings: Ratings) -> np.ndarray:
    """The rows that lose to another of the same pair: to the newest, and among equals to the first."""

    def pairs() -> np.ndarray:
        return ratings.user_codes * np.int64(ratings.grid[1]) + ratings.item_codes

    repeats = np.zeros(len(ratings), bool)
    ordered = pairs()
    if (ordered[1:] > ordered[:-1]).all():
        return repeats
    ordered.sort()
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if len(repeated):
        keys = pairs()
        rows = np.flatnonzero(pd.Index(keys, copy=False).isin(repeated))
        if ratings.times is not None:
            rows = rows[np.argsort(-ratings.times[rows], kind="stable")]
        repeats[rows] = pd.Index(keys[rows]).duplicated()
    return repeats
