"""Files of ids with no ratings: pairs to predict, and items to choose among."""

import pandas as pd

from helpers.checks import InputError
from helpers.reading import cells
from helpers.reading.columns import find_roles, simplified
from helpers.reading.formats import Source, open_table
from helpers.reading.header import Hints
from helpers.reading.tables import Table
from helpers.reading.times import read_times

UNWANTED = dict.fromkeys(["rating", "title", "year", "genres"], "")


def read_pair_file(path: Source, date_order: str | None = None) -> pd.DataFrame:
    """user, item and, if a header names it, timestamp: every row that is not blank, in the file's order."""
    table = open_table(path, Hints(2))
    roles = find_roles(table.source, table.names, UNWANTED) if any(table.names) else {"user": 0, "item": 1}
    if not {"user", "item"} <= set(roles):
        raise InputError(f"{table.source}: cannot find its pairs. Call its columns user and item.")
    (users, user_ids), (items, item_ids) = (cells.read_ids(table, roles[role]) for role in ("user", "item"))
    if (half := (users < 0) != (items < 0)).any():
        raise table.error(half.argmax(), "the pair lacks its user or its item. Fill it in, or delete the row.")
    rows = users >= 0
    pairs = pd.DataFrame({"user": user_ids[users[rows]], "item": item_ids[items[rows]]})
    times = read_times(table, roles["timestamp"], date_order) if "timestamp" in roles else None
    return pairs if times is None else pairs.assign(timestamp=times[rows])


def read_item_file(path: Source) -> pd.Index:
    """The distinct ids in a list with one on each line, or in a table's item column, in the file's order."""
    table = open_table(path, Hints(1))
    codes, ids = cells.read_ids(table, _item_column(table))
    return ids[pd.unique(codes[codes >= 0])].rename("item")


def _item_column(table: Table) -> int:
    if len(table.names) == 1 or not any(table.names):
        return 0
    roles, names = find_roles(table.source, table.names, UNWANTED), [simplified(name) for name in table.names]
    if "item" not in roles and "id" not in names:
        raise InputError(f"{table.source}: cannot tell which column holds the items. Call it item.")
    return roles["item"] if "item" in roles else names.index("id")
