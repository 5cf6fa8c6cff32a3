"""Titles, years and genres."""

import html
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from helpers.checks import InputError
from helpers.data.ids import PLAIN_INTEGER, as_text, locate, natural
from helpers.data.ratings import Ratings
from helpers.fast.compute import pick
from helpers.reading import cells
from helpers.reading.columns import HOW_TO_NAME_ITEMS, KEY, USUAL_NAMES, find_roles, simplified
from helpers.reading.header import without_numbering
from helpers.reading.roles import REVIEW
from helpers.reading.tables import Table

# MovieLens 100K gives each genre a column of flags, in this order, after one for "unknown".
FLAGGED_GENRES = np.array(
    "Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy Film-Noir Horror Musical Mystery "  # noqa: SIM905
    "Romance Sci-Fi Thriller War Western".split()
)
FIRST_FLAG = 6
DETAILS = ["title", "year", "genres"]


class OtherItems(InputError):
    """A table does not describe the rated items."""


def describe_items(
    table: Table, roles: Mapping[str, int], codes: np.ndarray, ids: pd.Index, trusted: Collection[str]
) -> tuple[pd.DataFrame, list[str]]:
    """Title, year and genres for each id, and the roles passed over because they vary within an item.

    A review's headline does that, and must never be shown.
    """
    found, varying = dict.fromkeys(DETAILS, pd.Series(index=range(len(ids)), dtype="str")), []
    for role in (role for role in DETAILS if role in roles):
        text_codes, texts = cells.distinct(table.column(roles[role]))
        rows = np.flatnonzero((codes >= 0) & (texts != "")[text_codes])[::-1]
        first = np.full(len(ids), -1)
        first[codes[rows]] = text_codes[rows]
        others, differ = len(rows) - (first >= 0).sum(), (first[codes[rows]] != text_codes[rows]).sum()
        unproven = others < 5 and simplified(table.names[roles[role]]) == "title" and "rating" in roles
        if role not in trusted and (differ > 0.2 * others or (unproven and REVIEW & set(map(simplified, table.names)))):
            varying.append(role)
            continue
        text = pd.Series(texts.take(first, fill_value=np.nan))
        if text.str.contains("&.+;").any():
            text = text.str.replace(r"&#?\w+;", lambda entity: html.unescape(entity[0]), regex=True)
        found[role] = text.str.replace(r"[\x00-\x1f]+", " ", regex=True).str.strip()  # no page or figure can show these
    titles, genres = found["title"], found["genres"]
    years = cells.years_in(found["year"]) if "year" in roles else pd.Series(index=titles.index, dtype="Int64")
    if "genres" in roles:
        genres = genres.mask(genres.isin(["(no genres listed)", "NA", "\\N", "[]"]))
        listed = genres.str.extractall(r"""(?:^\[|, )(?:\{[^{}]*?['"]name['"]: )?(['"])(.+?)\1(?=[]},])""")[1]
        genres = listed.groupby(level=0).agg("|".join).reindex(genres.index).astype("str").fillna(genres)
        mark = r"\s*\|\s*" if genres.str.contains("|", regex=False).any() else r"\s*[,;]\s*"
        genres = genres.str.replace(" +" if table.names[roles["genres"]].endswith("_seq") else mark, "|", regex=True)
    if "title" in roles:
        years = years.fillna(cells.years_in(titles.str.extract(r"\((\d{4})\)$")[0]))
    return pd.DataFrame({"title": titles, "year": years, "genres": genres}).set_axis(ids.rename("item")), varying


def merge_items(
    ratings: Ratings, table: Table, named: Mapping[str, str], likely: Mapping[str, str]
) -> tuple[Ratings, str]:
    """The ratings with a table's details and its unrated items, and which of its columns were used.

    `named` holds the user's names for its columns, and `likely` those for the ratings' columns, which it may share.
    """
    if not table.names:
        raise OtherItems(f"{table.source}: it is empty. Pass a table with a row for each item.")
    flagged = not any(table.names) and len(table.names) == FIRST_FLAG + len(FLAGGED_GENRES)
    roles, keys = ({"title": 1, "year": 2}, [0]) if flagged else _roles(table, named, likely)
    if table.overflow and roles.get("title") != len(table.names) - 1:
        raise table.overflow()
    key, codes, ids = _key(ratings, table, keys, least=0 if named.get("item") else 0.5)
    nouns = [at for at in keys if at != key and simplified(table.names[at]) in USUAL_NAMES["item"][-1].split()]
    if nouns and "title" not in named:  # as in "id,movie"
        roles.setdefault("title", nouns[0])
    if not roles:
        raise OtherItems(f"{table.source}: it has no column of titles, years or genres. {HOW_TO_NAME_ITEMS}")
    details, varying = describe_items(table, roles, codes, ids, trusted={*named, "year", "genres"})
    if flagged:
        flags = np.column_stack([cells.read_ratings(table, at) == 1 for at in range(FIRST_FLAG, len(table.names))])
        genres = pd.Series(["|".join(FLAGGED_GENRES[row]) or None for row in flags], dtype="str")
        details["genres"] = genres.groupby(codes).first().reindex(range(len(ids))).array
    rated, new = ratings.item_ids, as_text(ids[locate(ratings.item_ids, ids) < 0])
    every = rated.append(new[new.str.fullmatch(PLAIN_INTEGER)].astype("int64") if rated.dtype.kind == "i" else new)
    every = every[(every if every.dtype.kind == "i" else natural(every)).argsort()].rename("item")
    details = details.reset_index(drop=True).reindex(locate(ids, every)).set_axis(every).fillna(ratings.items)
    item_codes = pick(locate(every, rated), ratings.item_codes) if len(every) > len(rated) else ratings.item_codes
    used = [f"{role} is {table.label(at)}" for role, at in {"item": key, **roles}.items() if role not in varying]
    return replace(ratings, items=details, item_codes=item_codes), ", ".join(used)


def _roles(table: Table, named: Mapping[str, str], likely: Mapping[str, str]) -> tuple[dict[str, int], list[int]]:
    """The columns of the details, and those that could hold the ids, likeliest first."""
    names = [simplified(name) for name in table.names]
    shared = {role: name for role, name in likely.items() if role in DETAILS and name and simplified(name) in names}
    asked = dict.fromkeys(["user", "item", "rating", "timestamp"], "") | shared | dict(named)
    roles = find_roles(table.source, table.names, asked, HOW_TO_NAME_ITEMS)
    keys = [roles.pop("item")] if "item" in roles else []
    if set(plain := without_numbering(table.names)) <= {"", "index"}:
        free = [at for at, name in enumerate(plain) if not name and at not in [*keys, *roles.values()]]
        keys = keys or [free.pop(0) for _ in free[:1]]
        for at in free:
            texts = cells.sampled(table, at)
            dated = len(texts) and texts.str.fullmatch(r"(.*[-/])?[12]\D?\d{3}(\.0|[-/][-/\d]+)?").mean() > 0.8
            kinds = ["year"] if dated else [] if not np.isnan(cells.numbers_in(texts)).any() else ["title", "genres"]
            roles |= dict.fromkeys([role for role in kinds if role not in roles and role not in named][:1], at)
        return roles, keys
    if "name" in names and "title" not in asked:
        roles.setdefault("title", names.index("name"))
    usual = [simplified(likely.get("item", "")) or None, *" ".join(USUAL_NAMES["item"]).split(), "id"]
    keys = keys or [
        *dict.fromkeys(names.index(name) for name in usual if name in names),
        *(at for at, name in enumerate(names) if name not in usual and name != "name" and re.fullmatch(KEY, name)),
    ]
    keys = keys or [at for at, name in enumerate(names) if name in ("", "index", "unnamed0")]
    return roles, keys + ([roles["title"]] if "title" in roles and "item" not in named else [])


def _key(ratings: Ratings, table: Table, keys: list[int], least: float) -> tuple[int, np.ndarray, pd.Index]:
    """The likeliest column among those that cover nearly the most ratings, with its codes and ids."""
    read, shares = {}, {}
    for at in keys:
        with suppress(InputError if at != keys[0] else ()):  # type: ignore[arg-type]  # such as rounded ISBNs
            read[at] = cells.read_ids(table, at)
            if at == keys[0] or len(read[at][1]) * 2 >= len(read[at][0]):  # a key seldom repeats; an author's id does
                shares[at] = ratings.by_item.counts[locate(read[at][1], ratings.item_ids) >= 0].sum() / len(ratings)
    best = max(shares.values(), default=0)
    if not best:
        problem = "none of its ids is the id of a rated item" if keys else "cannot find its column of item ids"
        raise OtherItems(f"{table.source}: {problem}. Use the same ids in both tables. {HOW_TO_NAME_ITEMS}")
    key = next(at for at, share in shares.items() if share >= max(0.9 * best, min(least, best)))
    if best < least:
        raise OtherItems(
            f"{table.source}: its ids in {table.label(key)} cover only {int(100 * best)}% of the ratings, so they may "
            f'be other ids. If they are right, say so with --item-columns "item={table.names[key] or key + 1}" '
            "(item_columns= in Python)."
        )
    return key, *read[key]
