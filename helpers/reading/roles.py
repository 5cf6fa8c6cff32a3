"""Which columns of a table hold the user, the item, the rating and the time, by their names or else their values."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from helpers.checks import InputError
from helpers.reading import cells
from helpers.reading.columns import HOW_TO_NAME, KEY, find_roles, simplified
from helpers.reading.header import without_numbering
from helpers.reading.tables import Table

NEEDED = ["user", "item", "rating"]
REVIEW = {"text", "review", "reviewtext", "reviewbody", "body", "comment", "content"}
OR_WIDE = "If it has a row for each user and a column for each item, pass --wide (wide=True)."
# Ids that give their side away: an ASIN or IMDb's number; Amazon's reviewers; and a word before a number.
ITEM_ID = r"B0[0-9A-Z]{8}|\d{9}X|tt\d{7,8}|(?i:i|item|prod|product|sku|movie|film|book)[-_ ]?\d+"
USER_ID = r"A\d{0,6}[A-Z][0-9A-Z]{7,}|ur\d+|\S+@\S+\.\w+|(?i:u|usr|user|cust|customer|reader|reviewer)[-_ ]?\d+"
ISBN = r"\d{9}[\dX]|97[89]\d{10}"


def rating_roles(table: Table, named: Mapping[str, str]) -> dict[str, int]:
    roles, names = find_roles(table.source, table.names, named), without_numbering(table.names)
    spare = [simplified(name) for at, name in enumerate(table.names) if at not in roles.values()]
    if "item" not in roles and "title" in roles and not any(name.endswith("id") or name in REVIEW for name in spare):
        roles["item"] = roles["title"]
    if set(names) <= {"", "index"}:
        free = [at for at, name in enumerate(names) if not name and at not in roles.values()]
        return _by_position(table, roles, free, with_times="timestamp" not in named)
    if missing := " or the ".join(role for role in NEEDED if role not in roles):
        header = ", ".join(map(repr, table.names[:12]))
        raise InputError(
            f"{table.source}: cannot tell which column is the {missing} among {header}. {HOW_TO_NAME} {OR_WIDE}"
        )
    if (
        len(names) == 4
        and len(spare) == 1
        and set(named) >= set(NEEDED)
        and "timestamp" not in {*named, *roles}
        and not re.fullmatch(KEY, spare[0])
    ):
        (at,) = set(range(4)) - set(roles.values())  # all that is left, whatever it is called
        roles |= {"timestamp": at} if names[at] and _like_times(cells.sampled(table, at), sure=True) else {}
    return roles


def _by_position(table: Table, roles: dict[str, int], free: list[int], with_times: bool) -> dict[str, int]:
    """User, item, rating and time, the order of most public data sets, unless the values speak against it."""
    unclear = InputError(
        f"{table.source}: it has no header, and its columns cannot be told apart. {HOW_TO_NAME} {OR_WIDE}"
    )
    missing = [role for role in NEEDED if role not in roles]
    seen = {at: texts for at in free[:12] if len(texts := cells.sampled(table, at))}
    spare = list(seen)[len(missing) :]
    dated = [at for at in spare if _like_times(seen[at], sure=len(spare) > 1)]
    if missing:
        roles = roles | dict(zip(missing, seen))
        odd = with_times and any(len(seen[at]) > 1 and at not in dated for at in spare)
        if len(seen) < len(missing) or len(spare) > 1 or odd:
            raise unclear
        user, item, rating = (cells.sampled(table, roles[role]) for role in NEEDED)
        if "rating" in missing and (
            not cells.like_ratings(rating) or any(_better_ratings(ids, rating) for ids in (user, item))
        ):
            raise unclear
        if {"user", "item"} <= set(missing):
            lead = _likeness_to_items(user) - _likeness_to_items(item)
            if 0.2 < lead < 0.8:
                raise unclear
            if lead >= 0.8:
                roles["user"], roles["item"] = roles["item"], roles["user"]
    return roles | ({"timestamp": dated[0]} if with_times and len(dated) == 1 else {})


def _like_times(texts: pd.Index, sure: bool) -> bool:
    """Unless it must be `sure`, a month in digits or a spreadsheet's day will do, though it could be an id."""
    numbers = cells.numbers_in(texts)
    short = (abs(numbers - 200_000) < 10_000) | (abs(numbers - 40_000) < 10_000) | (numbers >= 1e7)
    plain = (numbers > 6e8) | (abs(numbers - 20e6) < 1e6) | texts.str.contains(r"\d[-/.]\d+[-/.]\d|[a-z]{3}.*\d{4}$")
    return bool((plain if sure else plain | short).sum() * 2 > len(texts))


def _better_ratings(texts: pd.Index, ratings: pd.Index) -> bool:
    """Fractions make poor ids, and so do a handful of small numbers beside a third column of many integers."""
    if not (abs(cells.numbers_in(texts)) <= 1000).all():
        return False
    many = len(ratings) > 11 and ratings.str.fullmatch(r"\d+").all()
    return bool((cells.numbers_in(texts) % 1).any() or (many and len(texts) <= 11))


def _likeness_to_items(ids: pd.Index) -> float:
    """From -1 to 1. Ten digits count for half unless their check digit proves an ISBN: they could be a phone's."""
    scores = ids.str.fullmatch(ITEM_ID) * 1.0 - ids.str.fullmatch(USER_ID) + ids.str.contains(r".\(\d{4}\)$")
    for at in np.flatnonzero(ids.str.fullmatch(ISBN) & (scores == 0)):
        digits = [int(digit) for digit in ids[at]]
        check = np.dot(digits, range(1, 11)) % 11 if len(digits) == 10 else np.dot(digits, [1, 3] * 6 + [1]) % 10
        scores[at] = 1 if check == 0 else 0.5 if ids[at].startswith(("0", "97")) else 0
    return float(scores.mean()) if len(ids) else 0
