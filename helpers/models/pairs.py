"""From the ids that people ask about to the codes that a model knows."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from helpers.checks import InputError
from helpers.data.ids import as_index, as_text, locate
from helpers.data.ratings import Ratings, as_seconds
from helpers.reading.columns import find_roles
from helpers.reading.load import as_ratings


class StrangerWarning(UserWarning):
    """Some users or items have no training rating, so their predictions fall back on what is known."""


class Pairs(NamedTuple):
    """Questions for a model, in the codes of its training set; -1 is an id that it has never met."""

    users: np.ndarray
    items: np.ndarray
    times: np.ndarray | None = None


def pairs_of(train: Ratings, ratings: Ratings) -> Pairs:
    """The rows of any table of ratings, in the codes of `train`."""
    users, items = ratings.user_codes, ratings.item_codes
    if ratings.user_ids is not train.user_ids:
        users = locate(train.user_ids, ratings.user_ids)[users]
    if ratings.item_ids is not train.item_ids:
        items = _rated_items(train, ratings.item_ids)[items]
    return Pairs(users, items, ratings.times)


def strangers(train: Ratings, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
    """Whether each pair's user, and whether its item, has no training rating."""
    users, items = (np.append(counts == 0, True) for counts in train.counts)
    return users[pairs.users], items[pairs.items]


def ask(train: Ratings, users: Any, items: Any = None, times: Any = None) -> Pairs:
    """Ids, or a table of them, as codes. Titles are resolved, swapped columns refused, and strangers counted."""
    if items is None:
        table = read_pairs(users)
        users, items, times = table["user"], table["item"], table.get("timestamp") if times is None else times
    users, items = as_index(users), as_index(items)
    columns = [locate(train.user_ids, users), locate(train.item_ids, items)]
    _refuse_swapped(train, users, items, columns)
    _resolve_titles(train, items, columns[1])
    columns += [] if times is None else [seconds(times)]
    if len({len(column) for column in columns} - {1}) > 1:
        raise InputError(f"Users, items and times differ in length: {[len(column) for column in columns]}.")
    pairs = Pairs(*map(np.array, np.broadcast_arrays(*columns)))
    new_user, new_item = strangers(train, pairs)
    if count := np.count_nonzero(new_user | new_item):
        sides = f"{new_user.sum():,} an unknown user, {new_item.sum():,} an unknown item"
        message = f"{count:,} of {len(new_user):,} predictions fall back for want of training ratings ({sides})."
        warnings.warn(message, StrangerWarning, stacklevel=3)
    return pairs


def read_pairs(table: Any) -> pd.DataFrame:
    if isinstance(table, Ratings):
        return table.to_frame()
    try:
        frame = pd.DataFrame(table.to_pandas() if hasattr(table, "to_pandas") else table)
    except (TypeError, ValueError):
        frame = pd.DataFrame()
    roles = find_roles("The pairs", [str(name) for name in frame.columns], {})
    if not {"user", "item"} <= set(roles):
        if frame.shape[1] not in (2, 3):
            raise InputError("Give users and items, or a table with a column of each.")
        is_rating = pd.to_numeric(frame.iloc[:, -1], errors="coerce").abs().max() < 1e6  # as a time, it is in 1970
        roles = {"user": 0, "item": 1} | ({} if frame.shape[1] == 2 or is_rating else {"timestamp": 2})
    return pd.DataFrame(
        {role: frame.iloc[:, at] for role, at in roles.items() if role in ("user", "item", "timestamp")}
    )


def with_ratings(table: Any, ratings: Any) -> pd.DataFrame:
    pairs = read_pairs(table)
    if np.size(ratings) != len(pairs):
        raise InputError(f"There are {len(pairs):,} pairs of user and item, and {np.size(ratings):,} ratings.")
    return pairs.assign(rating=np.ravel(ratings))


def seconds(times: Any) -> np.ndarray:
    """Dates, or seconds since 1970, as seconds."""
    try:
        index = pd.Index([times] if np.ndim(times) == 0 else times)
        if index.dtype.kind not in "iuf":
            return as_seconds(pd.to_datetime(index, format="ISO8601", utc=True))
        if not (np.abs(index) > 9e9).any():
            return np.array(index, float)
    except (TypeError, ValueError):
        pass
    raise InputError(f"Times must be dates such as 2024-01-31, or seconds since 1970, not {times!r:.60}.")


def _refuse_swapped(train: Ratings, users: pd.Index, items: pd.Index, codes: list[np.ndarray]) -> None:
    """Numbers can be both users and items, so it takes their names, or both sides failing as given and not swapped."""
    roles = [[*find_roles("", [str(ids.name)], {})] for ids in (users, items)]
    failed = [(side < 0).mean() if len(side) else 0 for side in codes]
    is_swapped = roles == [["item"], ["user"]]
    if min(failed) == 1 or (min(failed) and roles != [["user"], ["item"]]):
        other_way = (locate(train.user_ids, items) < 0).mean() + (locate(train.item_ids, users) < 0).mean()
        is_swapped |= other_way < min(*failed, sum(failed) / 10)
    if is_swapped:
        raise InputError("The users look like items and the items like users. They are swapped: give the users first.")


def by_id(train: Ratings, new: Ratings) -> Ratings:
    """`new`, with the titles that it gives in place of ids replaced by those ids."""
    if new.item_ids.dtype.kind == "i":
        return new
    codes = _rated_items(train, new.item_ids)
    if not (titled := codes != locate(train.item_ids, new.item_ids)).any():
        return new
    ids = np.where(titled, as_text(train.item_ids[codes]), new.item_ids)
    return as_ratings(new.to_frame().assign(item=ids[new.item_codes]))


def _rated_items(train: Ratings, ids: pd.Index) -> np.ndarray:
    """Tables of ratings bring new items, so what could be an id is taken for a title only if it is exactly one."""
    codes = locate(train.item_ids, ids)
    if ids.dtype.kind == "O" and (codes < 0).any():
        numbered = train.item_ids.dtype.kind == "i"
        words = ~ids.str.fullmatch(r"-?\d+") if numbered else ids.isin(train.items["title"].dropna())
        codes[words] = _resolve_titles(train, ids[words], codes[words])
    return codes


def _resolve_titles(train: Ratings, items: pd.Index, codes: np.ndarray) -> np.ndarray:
    if items.dtype.kind == "O" and (codes < 0).any() and train.items["title"].notna().any():
        places, words = items[codes < 0].factorize()
        titled = (isinstance(word, str) and train.catalogue.titled(word) for word in words)
        found = [train.catalogue.find(word) if is_title else -1 for word, is_title in zip(words, titled)]
        codes[codes < 0] = np.array(found)[places]
    return codes
