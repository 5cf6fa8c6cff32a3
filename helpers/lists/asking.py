"""From what people ask for to codes, and from lists of codes back to tables."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from helpers.checks import InputError
from helpers.data.ids import as_index, locate
from helpers.data.ratings import Ratings
from helpers.models.any_model import training_set
from helpers.models.pairs import StrangerWarning


def who_rated_what(model: Any, train: Any) -> Ratings:
    found = training_set(model, train)
    if found is None or not len(found):
        raise InputError("Lists need to know who rated what. Pass a fitted model, and its ratings as train=.")
    return found


def find_items(train: Ratings, items: Any) -> np.ndarray:
    """The code of each id or title. Where ids are numbers, text is a title, as it is for `recommend_new`."""
    items = as_index(items)
    codes = locate(train.item_ids, items)
    unsure = (codes < 0) | (items.dtype.kind == "O" and train.item_ids.dtype.kind == "i")
    titled = train.items["title"].notna().any()
    for place in np.flatnonzero(unsure if titled else codes < 0):
        codes[place] = train.catalogue.find(items[place])
    return codes


def on_offer(train: Ratings, among: Any) -> np.ndarray:
    """Whether each item may be listed: those `among`, by id or else by title, or by default those with a rating."""
    if among is None:
        return train.by_item.counts > 0
    ids, offered = as_index(among), np.zeros(train.grid[1], bool)
    codes = locate(train.item_ids, ids)
    offered[codes[codes >= 0]], unknown = True, []
    titled = train.items["title"].notna().any()
    for name in ids[codes < 0].unique().tolist():
        found = train.catalogue.titled(name) if titled and isinstance(name, str) else []
        offered[found] = True
        unknown += [] if found else [name]
    if unknown and not offered.any():
        raise InputError(f"among must hold ids or titles of items, and none of these is one, such as {unknown[0]!r}.")
    if unknown:
        message = f"{len(unknown):,} item(s) in among, such as {unknown[0]!r}, are unknown to the model"
        warnings.warn(f"{message}, so are on no list.", StrangerWarning, stacklevel=4)
    return offered


def as_table(train: Ratings, users: pd.Index, lists: np.ndarray) -> pd.DataFrame:
    """A row of item codes for each user, as user, rank, item and title."""
    (people, places), items = np.nonzero(lists >= 0), lists[lists >= 0]
    columns = {"user": users[people], "rank": places + 1, "item": train.item_ids[items]}
    return pd.DataFrame({**columns, "title": train.titles.array.take(items)})
