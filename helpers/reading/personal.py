"""One person's own ratings: our CSV, a plain table, or an export from Letterboxd, IMDb or Goodreads."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from helpers.checks import InputError
from helpers.data.ids import locate, natural
from helpers.data.ratings import Ratings
from helpers.reading import cells
from helpers.reading.columns import find_roles, simplified
from helpers.reading.formats import Source, open_table
from helpers.reading.header import Hints

# By a header that only that site writes: its rating column, and its scale.
EXPORTS = {
    "letterboxduri": ("rating", (0.5, 5.0)),
    **dict.fromkeys(["const", "imdbrating", "titletype"], ("yourrating", (1.0, 10.0))),
    **dict.fromkeys(["exclusiveshelf", "averagerating", "bookid"], ("myrating", (1.0, 5.0))),
}
# What a spreadsheet would run is saved behind an apostrophe, and so is such text that has some already.
FORMULA = r"('*(?:\s*[=+\-@]|[\t\r]))"


class Personal(NamedTuple):
    rows: pd.DataFrame  # item, title, year and rating
    scale: tuple[float, float] | None  # the site's own; None if the ratings are on the data's


def read_personal(path: Source) -> Personal:
    """The rated rows of a personal file."""
    table = open_table(path, Hints(2))
    names = [simplified(name) for name in table.names]
    rating, scale = next((EXPORTS[name] for name in names if name in EXPORTS and EXPORTS[name][0] in names), ("", None))
    named = {"user": "", "timestamp": "", "genres": ""} | ({"item": "", "rating": rating} if scale else {})
    roles = {"item": 0, "rating": 1} if names == ["", ""] else find_roles(table.source, table.names, named)
    if "name" in names:
        roles.setdefault("title", names.index("name"))
    if "rating" not in roles or not {"item", "title"} & set(roles):
        raise InputError(
            f"{table.source}: cannot find your ratings in it. Call its columns title (or item) and rating."
        )
    values = cells.read_ratings(table, roles["rating"])
    rated = values > 0 if scale else ~np.isnan(values)  # Goodreads writes 0 for a book that is only shelved
    if scale and (outside := values > scale[1]).any():
        raise table.error(outside.argmax(), f"the rating is above the site's highest, {scale[1]:g}. Correct it.")

    def text(role: str) -> pd.Series:
        codes, texts = cells.distinct(table.column(roles[role])) if role in roles else (0 * rated, pd.Index([""]))
        return pd.Series([re.sub(f"^'(?={FORMULA})", "", each) or None for each in texts[codes[rated]]], dtype="str")

    items = text("item")
    rows = pd.DataFrame({"item": items if items.hasnans else natural(pd.Index(items)), "title": text("title")})
    rows = rows.assign(year=cells.years_in(text("year")), rating=values[rated])
    rows.attrs["editions"] = rating == "myrating"  # a book's year depends on the edition, so it only breaks ties
    return Personal(rows[rows["item"].notna() | rows["title"].notna()].reset_index(drop=True), scale)


def match_personal(personal: Personal, ratings: Ratings) -> tuple[dict[Any, float], list[str]]:
    """The ratings by item id, on the data's scale, and the titles that match no single item. A later row wins."""
    rows, ids = personal.rows, ratings.item_ids
    values = rows["rating"] if personal.scale is None else np.interp(rows["rating"], personal.scale, ratings.scale)
    by_id = locate(ids, rows["item"].astype("str").fillna(""))
    numbered = rows["item"].dtype.kind == "i"
    if ids.dtype.kind == "i" and rows["title"].isna().all() and not numbered:
        by_id[:] = -1  # a column of titles, where "1917" is not item 1917
    years, untitled = ratings.items["year"].to_numpy(float, na_value=np.nan), ratings.items["title"].isna().to_numpy()
    matched, lacking = {}, []
    for code, item, title, year, value in zip(by_id, rows["item"], rows["title"], rows["year"].astype(float), values):
        typed = str(item) if pd.isna(title) else title
        found = [] if pd.isna(title) and numbered else _titled(ratings, typed, year)
        # An id counts unless the title shows that it comes from other data.
        if code < 0 or not (pd.isna(title) or untitled[code] or code in found):
            gaps = np.nan_to_num(np.abs(years[found] - year), nan=1)  # sources often differ by a year
            found = [each for each, gap in zip(found, gaps) if gap == gaps.min()]
            sure = rows.attrs.get("editions") or (gaps.min(initial=2) <= 1 and len(np.unique(years[found])) == 1)
            code = max(found, key=ratings.by_item.counts.__getitem__) if found and sure else -1
        if code >= 0:
            matched[code] = float(value)
        else:
            lacking.append(typed)
    return dict(zip(ids[list(matched)].tolist(), matched.values())), lacking


def _titled(ratings: Ratings, title: str, year: float) -> list[int]:
    """The items with this title, which may end in a series that the data leaves out: "Dune (Dune, #1)"."""
    dated = [] if np.isnan(year) else ratings.catalogue.titled(f"{title} ({year:.0f})")
    bare = re.sub(r"(?<=.)\s*\([^()]*\)$", "", title) if not re.search(r"\(\d{4}\)$", title) else title
    return dated or ratings.catalogue.titled(title) or ratings.catalogue.titled(bare)
