"""The way in for ratings."""

import os
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa

from helpers import checks
from helpers.checks import InputError
from helpers.data.ratings import Ratings
from helpers.reading import named
from helpers.reading.cache import cached
from helpers.reading.cells import DATE_ORDERS
from helpers.reading.columns import Columns, parse_columns
from helpers.reading.items import merge_items
from helpers.reading.parse import parse
from helpers.reading.sources import File, find_table, find_titles
from helpers.reading.tables import Table, from_frame, from_parquet
from helpers.reading.text import read_text

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame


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
    roles = parse_columns(columns)
    if date_order:
        checks.one_of("date order", date_order, DATE_ORDERS)
    titles = None
    if isinstance(source, pd.DataFrame):
        ratings = parse(from_frame(source), roles, date_order, keep_text=True)
    elif source == "sample":
        ratings = replace(parse(from_frame(named.sample()), {}, None, keep_text=False), name="sample")
    else:
        path = as_path(source)
        file = find_table(path)
        ratings = replace(_read(file, path, roles, date_order), name=_name(path))
        titles = find_titles(file, by_itself=file == path) if items is None else None
    if isinstance(items, pd.DataFrame):
        table = from_frame(items)
    elif items is not None or titles is not None:
        table = _table(titles or find_table(as_path(items), for_items=True), roles, least_columns=2)
    else:
        return ratings
    return replace(ratings, items=merge_items(ratings.items, table, roles, optional=items is None))


def as_ratings(data: object) -> Ratings:
    """Wherever Ratings are wanted, anything that `load` takes will do."""
    return data if isinstance(data, Ratings) else load(data)  # type: ignore[arg-type]


def open_table(source: Source, least_columns: int) -> Table:
    if isinstance(source, pd.DataFrame):
        return from_frame(source)
    return _table(find_table(as_path(source)), {}, least_columns)


def as_path(source: object) -> Path:
    if not isinstance(source, str | os.PathLike) or source == "":
        raise InputError(f"Data must be a name, a path or a DataFrame, not {source!r:.60}.")
    path = named.download(str(source)) if source in named.NAMES[1:] else Path(source).expanduser()
    if not path.exists():
        neighbours = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
        hint = checks.nearest(path.name, [*named.NAMES, *neighbours]) or " Check the path."
        raise InputError(f"{source}: there is no such file, folder or named data set.{hint}")
    return path


def _read(file: File, path: Path, roles: dict[str, str], date_order: str | None) -> Ratings:
    def read() -> Ratings:
        ratings = parse(_table(file, roles, least_columns=3), roles, date_order, keep_text=_is_parquet(file))
        pa.default_memory_pool().release_unused()
        return ratings

    return cached(path if isinstance(file, zipfile.Path) else file, (file.name, roles, date_order), read)


def _table(file: File, roles: dict[str, str], least_columns: int) -> Table:
    return from_parquet(file) if _is_parquet(file) else read_text(file, roles.values(), least_columns)


def _is_parquet(file: File) -> bool:
    return file.name.lower().endswith((".parquet", ".pq"))


def _name(path: Path) -> str:
    name = path.resolve().name
    return name if path.is_dir() else re.sub(r"(?<=.)\.\w+(\.gz)?$", "", name)
