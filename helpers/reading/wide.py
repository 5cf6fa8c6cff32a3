"""A matrix, with a row for each user and a column for each item, as a table with a row for each rating."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from helpers.checks import InputError
from helpers.reading import cells
from helpers.reading.columns import USUAL_NAMES, find_roles, simplified
from helpers.reading.tables import Table


def lengthen(table: Table, named: Mapping[str, str]) -> Table:
    off = dict.fromkeys(["item", "rating", "title", "year", "genres"], "")
    roles, corner = find_roles(table.source, table.names, off | dict(named)), simplified(table.names[0])
    if (
        "timestamp" in roles
        and "timestamp" not in named
        and cells.like_ratings(cells.sampled(table, roles["timestamp"]))
    ):
        del roles["timestamp"]  # a film called Time
    names = [name for role in ("item", "title") for rank in USUAL_NAMES[role] for name in rank.split()]
    turned = "item" in roles or ("user" not in roles and corner in names and corner != "name")  # a row for each item
    height, rest = len(table.column(0)), [at for at in range(len(table.names)) if at not in roles.values()]
    texts = [part for at in rest for part in table.column(at).cast(pa.string()).chunks]
    codes, written = cells.distinct(pa.chunked_array(texts, pa.string()))
    codes, lowered = codes.reshape(len(rest), height), written.str.lower()
    filled = ~lowered.isin(cells.BLANKS)[codes]
    numeric = (~np.isnan(cells.numbers_in(written)) | lowered.isin(cells.THUMBS))[codes]
    rated = numeric.sum(axis=1) * 2 >= filled.sum(axis=1)  # the others hold names or comments

    def names_rows(at: int) -> bool:
        unique = filled[at].all() and len(np.unique(codes[at])) == height
        return unique and (
            not rated[at] or (at == 0 and height > 11 and not written[codes[0]].str.contains(r"\.").any())
        )

    key = roles.get("item" if turned else "user")
    if key is None and (turned or (any(table.names) and corner in ("", "index", "id", "unnamed0", "name"))):
        key = 0
    if key is None and "user" not in named:
        key = next((rest[at] for at in range(min(len(rest), 5)) if names_rows(at)), None)
    rated &= np.array(rest, int) != key
    if (
        not any(table.names)
        and len(rest)
        and (cells.numbers_in(written)[codes[0]] == (cells.numbers_in(written) != 99)[codes[1:]].sum(0)).all()
    ):
        rated[0] = False  # Jester's rows begin with their count of ratings
    if rated.sum() < 2:
        raise InputError(f"{table.source}: --wide needs a column of ratings for each item, and it has {rated.sum()}.")
    labels = [table.names[at] or str(count) for count, at in enumerate(np.array(rest)[rated], 1)]
    short = [re.sub(r"^.+ \[(.+)\]$", r"\1", label) for label in labels]  # as a form writes "Rate these [Heat]"
    labels = short if len(set(short)) == len(short) else labels
    if (twice := pd.Index(labels).duplicated()).any():
        raise InputError(f"{table.source}: two columns are called {labels[twice.argmax()]!r}. Give each its own name.")

    rows, columns = filled[rated].T.nonzero()
    down = pa.array(np.arange(height) + 1) if key is None else (table.written or table.column)(key)
    if key is not None and table.typed and corner != "" and pa.types.is_large_string(down.type):
        down = down.cast(pa.string())
    sides = [down.take(rows), pa.array(labels).take(columns)][:: -1 if turned else 1]
    long = dict(zip(["user", "item"], sides), rating=pa.array(written).take(codes[rated][columns, rows]))
    if not re.fullmatch(r"[VX]?[\d.]+", str(long["item"][0]) if len(rows) else "1"):
        long["title"] = long["item"]
    if "timestamp" in roles:
        long["timestamp"] = table.column(roles["timestamp"]).take(rows)
    row, column = ("item", "user") if turned else ("user", "item")
    spare = len(table.names) - rated.sum() - (key is not None) - ("timestamp" in roles)
    note = (
        f"Read as a matrix, with a row for each {row} ({'numbered from 1' if key is None else table.label(key)}) and a "
        f"column for each of {rated.sum():,} {column}s{f'; columns ignored: {spare}' if spare else ''}."
    )
    return Table(
        table.source,
        list(long),
        pa.table(long).column,
        lambda at: table.place(rows[at - 1] + 1),
        notes=(note, *table.notes),
    )
