"""A matrix, with a row for each user and a column for each item, as a table with a row for each rating."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from helpers.checks import InputError
from helpers.reading import cells
from helpers.reading.columns import USUAL_NAMES, find_roles, simplified
from helpers.reading.roles import NEEDED
from helpers.reading.tables import Table


def lengthen(table: Table, named: Mapping[str, str]) -> Table:
    """A matrix whose corner names items, as "movie" does, has a row for each item instead."""
    names, corner = table.names, simplified(table.names[0])
    if all(any(simplified(name) in " ".join(USUAL_NAMES[role]).split() for name in names[:6]) for role in NEEDED):
        raise InputError(f"{table.source}: it has a row for each rating already. Leave out --wide (wide=True).")
    parts = [part for at in range(len(names)) for part in table.column(at).cast(pa.string()).chunks]
    codes, written = cells.distinct(pa.chunked_array(parts, pa.string()))
    codes, lowered = codes.reshape(len(names), -1), written.str.lower()
    numbers = np.where(lowered.isin(cells.THUMBS), 1, cells.numbers_in(written)).astype(np.float32)[codes]
    filled = ~lowered.isin(cells.BLANKS)[codes]
    rated = _rating_columns(names, numbers, filled)

    usual = [name if at == 0 or not rated[at] else "" for at, name in enumerate(names)]  # a film may be called Time
    roles = find_roles(table.source, usual, dict.fromkeys(["rating", "title", "year", "genres"], ""))
    roles = {role: at for role, at in roles.items() if role not in named}
    roles |= find_roles(table.source, names, dict.fromkeys(USUAL_NAMES, "") | dict(named))
    turned = "user" not in roles and ("item" in roles or corner == "title")
    down, across = ("item", "user") if turned else ("user", "item")
    key = roles.get(down, 0 if turned or (any(names) and corner in ("", "index", "id", "unnamed0")) else None)
    answered = filled[rated].any(axis=0)
    for at in range(min(len(names), 6) if key is None and "user" not in named else 0):
        whole = at == 0 and answered.sum() > 11 and not (numbers[0, answered] % 1).any()
        unique = filled[at, answered].all() and len(np.unique(codes[at, answered])) == answered.sum()
        if key is None and unique and (whole or np.isnan(numbers[at]).all()) and at != roles.get("timestamp"):
            key = at
    rated[[at for at in (key, roles.get("timestamp")) if at is not None]] = False
    if rated.sum() < 2:
        raise InputError(f"{table.source}: --wide needs a column of ratings for each item, and it has {rated.sum()}.")

    rows, columns = filled[rated].T.nonzero()
    labels = _labels(table, np.flatnonzero(rated))
    ids = pa.array(np.arange(codes.shape[1]) + 1) if key is None else (table.written or table.column)(key)
    long = {down: ids.take(rows), across: pa.array(labels).take(columns)}
    long["rating"] = pa.array(written).take(codes[rated][columns, rows])
    if not all(re.fullmatch(r"[VX]?[\d.]*", str(each)) for each in long["item"].unique().drop_null()):
        long["title"] = long["item"]
    if "timestamp" in roles:
        long["timestamp"] = table.column(roles["timestamp"]).take(rows)
    ignored = [table.label(at) for at in range(len(names)) if not rated[at] and at not in (key, roles.get("timestamp"))]
    listed = f"{len(ignored)} columns" if turned or len(ignored) > 6 else ", ".join(ignored)  # never a user's id
    note = (
        f"Read as a matrix, with a row for each {down} ({'numbered from 1' if key is None else table.label(key)}) and "
        f"a column for each of {len(labels):,} {across}s.{f' Ignored: {listed}.' if ignored else ''}"
    )
    column, notes = pa.table(long).column, (note, *table.notes)
    return Table(table.source, list(long), column, lambda row: table.place(rows[row - 1] + 1), notes=notes)


def _rating_columns(names: list[str], numbers: np.ndarray, filled: np.ndarray) -> np.ndarray:
    """Not those of words, nor those far above the rest, as ages are, nor Jester's count of each row's ratings."""
    rated = (~np.isnan(numbers)).sum(axis=1) * 2 >= filled.sum(axis=1)
    tops = np.fmax.reduce(numbers[rated], axis=1)
    top = np.median(tops[tops > 0]) if (tops > 0).any() else np.inf
    rated &= ~((np.fmin.reduce(numbers, axis=1) > 1.5 * top) & filled.all(axis=1) & (np.ptp(numbers, axis=1) > 0))
    if any(names):
        return rated & (np.array(names) != "")
    rated[0] &= not (numbers[0] == (numbers[1:] != 99).sum(axis=0)).all()
    return rated


def _labels(table: Table, columns: np.ndarray) -> list[str]:
    labels = [table.names[at] or str(count) for count, at in enumerate(columns, 1)]
    if (twice := pd.Index(labels).duplicated()).any():
        raise InputError(f"{table.source}: two columns are called {labels[twice.argmax()]!r}. Give each its own name.")
    short = [re.sub(r"^.+ \[(.+)\]$", r"\1", label) for label in labels]  # as a form writes "Rate these [Heat]"
    return short if len(set(short)) == len(short) else labels
