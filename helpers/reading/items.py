"""Titles, years and genres."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from helpers.checks import InputError
from helpers.data.ids import locate
from helpers.reading import cells
from helpers.reading.columns import find_roles, simplified
from helpers.reading.tables import Table

# MovieLens 100K gives each genre a column of flags, in this order, after one for "unknown".
FLAGGED_GENRES = np.array(
    "Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy Film-Noir Horror Musical Mystery "  # noqa: SIM905
    "Romance Sci-Fi Thriller War Western".split()
)
FIRST_FLAG = 6


def describe_items(table: Table, roles: Mapping[str, int], codes: np.ndarray, ids: pd.Index) -> pd.DataFrame:
    """Title, year and genres for each id, from the first row of the table that gives each."""

    def detail(role: str) -> pd.Series:
        if role not in roles:
            return pd.Series(index=range(len(ids)), dtype="str")
        text_codes, texts = cells.distinct(table.column(roles[role]))
        texts = texts.str.replace(r"[\x00-\x1f]+", " ", regex=True).str.strip()  # no page or figure can show these
        rows = np.flatnonzero((codes >= 0) & (texts != "")[text_codes])
        rows = rows[~pd.Index(codes[rows]).duplicated()]
        return pd.Series(texts[text_codes[rows]], index=codes[rows], dtype="str").reindex(range(len(ids)))

    titles, genres = detail("title"), detail("genres").str.replace(r"\s*\|\s*", "|", regex=True)
    if not genres.str.contains("|", regex=False).any():
        genres = genres.str.replace(r"\s*[,;]\s*", "|", regex=True)
    years = detail("year").str.extract(r"\b([12]\d{3})\b")[0].fillna(titles.str.extract(r"\((\d{4})\)$")[0])
    genres = genres.mask(genres.isin(["(no genres listed)", "NA"]))
    details = pd.DataFrame({"title": titles, "year": years.astype(float).astype("Int64"), "genres": genres})
    return details.set_axis(ids.rename("item"))


def merge_items(known: pd.DataFrame, table: Table, named: Mapping[str, str], optional: bool = False) -> pd.DataFrame:
    """`known`, with the details that an item table gives. An `optional` table may match nothing."""
    flagged = not any(table.names) and len(table.names) == FIRST_FLAG + len(FLAGGED_GENRES)
    roles = {"item": 0, "title": 1, "year": 2} if flagged else _roles(table, named)
    codes, ids = cells.read_ids(table, roles["item"])
    details = describe_items(table, roles, codes, ids)
    if flagged:
        flags = np.column_stack([cells.read_ratings(table, at) == 1 for at in range(FIRST_FLAG, len(table.names))])
        genres = pd.Series(["|".join(FLAGGED_GENRES[row]) or None for row in flags], dtype="str")
        details["genres"] = genres.groupby(codes).first().reindex(range(len(ids))).array
    found = locate(ids, known.index)
    if (found < 0).all() and not optional:
        raise InputError(f"{table.source}: none of its ids is the id of a rated item. Use the same ids in both tables.")
    return details.reset_index(drop=True).reindex(found).set_axis(known.index).fillna(known)


def _roles(table: Table, named: Mapping[str, str]) -> dict[str, int]:
    names = [simplified(name) for name in table.names]
    if not any(names):
        return dict(zip(["item", "title", "genres"], range(len(names))))
    given = {role: name for role, name in named.items() if simplified(name) in names and not name.isdecimal()}
    roles = find_roles(table.source, table.names, given)
    if "id" in names and "title" not in roles and "item" in roles and "name" not in names:
        roles["title"] = roles.pop("item")  # as in "id,movie"
    for role, name in (("item", "id"), ("title", "name"), ("item", "")):
        if name in names:
            roles.setdefault(role, names.index(name))
    if "item" not in roles or not {"title", "year", "genres"} & set(roles):
        raise InputError(
            f"{table.source}: cannot find the item ids and their details among {', '.join(map(repr, table.names))}. "
            "Call the columns item, title, year and genres."
        )
    return roles
