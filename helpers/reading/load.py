"""The way in for ratings."""

import os
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from helpers import checks
from helpers.checks import InputError
from helpers.data.ratings import Ratings
from helpers.reading import named
from helpers.reading.cache import cached
from helpers.reading.coat import is_coat, load_coat
from helpers.reading.columns import Columns, parse_columns
from helpers.reading.decoding import known_encoding
from helpers.reading.formats import Source, as_path, open_table, read_table
from helpers.reading.header import Hints
from helpers.reading.items import DETAILS, OtherItems, merge_items
from helpers.reading.parse import Options, parse
from helpers.reading.scale import parse_scale
from helpers.reading.sources import File, find_table, find_titles
from helpers.reading.times import DATE_ORDERS, EARLIEST


def load(
    source: Source,
    items: Source | None = None,
    columns: Columns = None,
    date_order: str | None = None,
    item_columns: Columns = None,
    scale: str | tuple[float, float] | None = None,
    wide: bool = False,
    encoding: str | None = None,
) -> Ratings:
    """Ratings from a data set's name, a path (file, folder or zip) or a DataFrame. `how_read` says what was made of it.

    `items` adds titles, years and genres. The rest are needed only when the data alone cannot tell: `columns` and
    `item_columns` name the two tables' columns, `date_order` is "dmy" or "mdy", `scale` is the lowest and highest
    rating (other values are left out), `wide` reads a row for each user and a column for each item, and `encoding`
    is that of the text.

    >>> import pandas as pd
    >>> frame = pd.DataFrame({"who": ["Ann", "Ann", "Bo"], "item": [1, 2, 1], "stars": [4, 5, 3]})
    >>> h.load(frame, columns={"user": "who"}, scale=(1, 5))
    <ratings: 3 ratings by 2 users of 2 items>
    """
    roles, item_roles = parse_columns(columns), parse_columns(item_columns, ["item", *DETAILS])
    order = checks.one_of("date order", date_order, DATE_ORDERS) if date_order else None
    options = Options(roles, order, parse_scale(scale), checks.flag("wide", wide))
    hints = Hints(3, (*roles.values(),), known_encoding(encoding) if encoding else None, wide)
    ratings, nearby = _read(source, options, hints, look_nearby=items is None)
    if items is not None or nearby:
        hints = Hints(2, (*roles.values(), *item_roles.values()), hints.encoding, long_rows=True)
        table = read_table([nearby], hints) if nearby else open_table(items, hints, for_items=True)
        name = re.split(r"[/\\]", table.source)[-1]
        try:
            ratings, used = merge_items(ratings, table, item_roles, roles)
            notes = (f"{name} describes the items: {used}.", *table.notes)
        except OtherItems:
            if not nearby or item_roles:
                raise
            notes = (f"{name} was left out: it does not describe the items of half of the ratings.",)
        ratings = replace(ratings, how_read=ratings.how_read + notes)
    elif item_roles:
        raise InputError("--item-columns names the columns of a table of items. Pass one with --items (items=).")
    return replace(ratings, how_read=ratings.how_read + _account(ratings))


def as_ratings(data: Any) -> Ratings:
    """Wherever Ratings are wanted, anything that `load` takes will do."""
    if isinstance(data, Ratings):
        return data
    if isinstance(data, str | os.PathLike):
        return load(data)
    return parse(open_table(data, Hints()), Options({}, is_part=True))


def _read(source: Any, options: Options, hints: Hints, look_nearby: bool) -> tuple[Ratings, File | None]:
    """The ratings, and the table of items that lies beside them."""
    if not isinstance(source, str | os.PathLike):
        return parse(open_table(source, hints), options), None
    if source == "sample":
        return replace(parse(open_table(named.sample(), hints), options), name="sample"), None
    path = as_path(source)
    if is_coat(path):
        return load_coat(path).chosen, None
    files = find_table(path)
    paths = list(dict.fromkeys(path if isinstance(file, zipfile.Path) else file for file in files))
    ratings = cached(paths, (files[0].name, options, hints), lambda: parse(read_table(files, hints), options))
    nearby = find_titles(files[0], by_itself=files[0] == path) if look_nearby else None
    return replace(ratings, name=_name(path)), nearby


def _account(ratings: Ratings) -> tuple[str, ...]:
    dates = "There are no times."
    if (times := ratings.times) is not None:
        first, last, unknown = np.fmin.reduce(times), np.fmax.reduce(times), np.count_nonzero(np.isnan(times))
        dates = "Dates run from {:%Y-%m-%d} to {:%Y-%m-%d}".format(*pd.to_datetime([first, last], unit="s"))
        dates = dates if last > EARLIEST else "The times are too small to be dates, and give only an order"
        dates += f"; ratings with no time: {unknown:,}." if unknown else "."
    share = ratings.items["title"].notna()[ratings.by_item.counts > 0].mean()
    titles = f"{np.floor(1000 * share) / 10:g}% of the rated items have a title" if share else "No item has a title"
    unrated = ratings.grid[1] - ratings.n_items
    counts = {
        "with no rating": ratings.blanks_left_out,
        "outside the scale": ratings.outside_left_out,
        "repeating a user and item": ratings.repeats_left_out,
    }
    left_out = ", ".join(f"{count:,} {cause}" for cause, count in counts.items() if count)
    return (
        f"Ratings run from {ratings.scale[0]:g} to {ratings.scale[1]:g}. {dates}",
        titles + (f"; items listed but never rated: {unrated:,}." if unrated else "."),
        f"Rows left out: {left_out or 'none'}.",
    )


def _name(path: Path) -> str:
    name = path.resolve().name
    return name if path.is_dir() else re.sub(r"(?<=.)\.\w+(\.gz)?$", "", name)
