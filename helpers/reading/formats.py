"""The table in a file or an object, whatever its format."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from helpers import checks
from helpers.checks import InputError
from helpers.reading import named, records
from helpers.reading.decoding import Text
from helpers.reading.header import Hints
from helpers.reading.sheets import sheet_as_text
from helpers.reading.sources import File, find_table, refuse_if_huge
from helpers.reading.tables import Table, from_arrow, from_frame, from_parquet
from helpers.reading.text import read_text

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame  # or any table that speaks Arrow


def open_table(source: Any, hints: Hints, for_items: bool = False) -> Table:
    if isinstance(source, pd.DataFrame):
        return from_frame(source, keep_index=hints.wide and not isinstance(source.index, pd.RangeIndex))
    if hasattr(source, "__arrow_c_stream__"):
        return from_arrow(source)
    return read_table(find_table(as_path(source), for_items), hints)


def as_path(source: object) -> Path:
    if not isinstance(source, str | os.PathLike) or source == "":
        what = "empty text" if isinstance(source, str) else f"a {type(source).__name__}"
        raise InputError(f"Data must be a name, a path, a DataFrame (pandas or polars) or an Arrow table, not {what}.")
    path = named.download(str(source)) if source in named.NAMES[1:] else Path(source).expanduser()
    if not os.path.exists(path):
        neighbours = os.listdir(path.parent) if os.path.isdir(path.parent) else []
        hint = checks.nearest(path.name, [*named.NAMES, *neighbours]) or " Check the path."
        raise InputError(f"{source}: there is no such file, folder or named data set.{hint}")
    return path


def read_table(files: list[File], hints: Hints) -> Table:
    """Several files are the parts of one table."""
    file, name = files[0], files[0].name.lower()
    for part in files:
        refuse_if_huge(part)
    if name.endswith((".parquet", ".pq")):
        return from_parquet(file)
    if name.endswith((".xlsx", ".xlsm", ".xls", ".ods")):
        return read_text(str(file), [sheet_as_text(file, hints.least).encode()], hints, ",")
    text, source = Text(files, hints.encoding), str(file) + (" and the files after it" if files[1:] else "")
    table = (records.read_json if re.match(records.START, next(iter(text), b"")) else read_text)(source, text, hints)
    return (
        table
        if "utf" in (text.encoding or "utf")
        else replace(table, notes=(f"{file.name} was read as {text.encoding}.",))
    )
