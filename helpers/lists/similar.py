"""Items that are liked by the same people."""

from typing import Any

import numpy as np
import pandas as pd

from helpers import checks
from helpers.data.ratings import Ratings
from helpers.fast.threads import serial_blas
from helpers.lists.asking import as_table, find_items, on_offer, who_rated_what
from helpers.lists.likeness import Likeness
from helpers.lists.memory import once


@serial_blas()
def similar(model: Any, item: Any = None, n: int = 10, among: Any = None, train: Any = None) -> pd.DataFrame:
    """The n items most like this one, given by id or title: rank, item, title, similarity.

    Similarity is the correlation between liking the two, shrunk where few people do. It comes from the model's
    training ratings, which can stand in for the model. Only items with a positive similarity are listed, but a list
    drawn from the ids in `among` is filled up with the most rated of them. For several items, or None for all that
    have a rating, a first column `of` says whose list each row is in.

    >>> h.similar(h.Biases().fit(train), "Toy Story", n=1)["title"].item()
    'Toy Story 2'
    """
    train = who_rated_what(model, model if isinstance(model, Ratings | pd.DataFrame) else train)
    single = item is not None and not pd.api.types.is_list_like(item)
    asked = np.flatnonzero(train.by_item.counts) if item is None else find_items(train, item)
    offered = on_offer(train, among)
    n = min(checks.whole("n", n, 1), max(1, offered.sum()))
    found, values = once(Likeness, train).nearest(asked, n, offered)
    if among is not None:
        for spare in np.flatnonzero(offered)[np.argsort(-train.by_item.counts[offered], kind="stable")[: n + 1]]:
            short = np.flatnonzero((found[:, -1] < 0) & (asked != spare))
            short = short[(found[short] != spare).all(axis=1)]
            found[short, (found[short] < 0).argmax(axis=1)] = spare
    table = as_table(train, train.item_ids[asked], found).assign(similarity=values[found >= 0])
    return table.drop(columns="user") if single else table.rename(columns={"user": "of"})
