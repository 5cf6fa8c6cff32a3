"""Columns from any source, with the way back from a row to its place there."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, SupportsInt

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from helpers.checks import InputError
from helpers.data.ids import as_text
from helpers.reading.sources import File, read_bytes


@dataclass
class Table:
    source: str
    names: list[str]  # all empty if there is no header
    column: Callable[[int], pa.ChunkedArray]
    place: Callable[[int], str] = "row {}".format  # of a row counted from 1
    written: Callable[[int], pa.ChunkedArray] | None = None  # the text of a column that was read as numbers
    overflow: Callable[[], InputError] | None = None  # set if some rows' spare fields were kept in the last column
    typed: bool = False  # whether the source tells text from numbers, so that the id "7" stays text
    notes: tuple[str, ...] = ()  # for `how_read`

    def error(self, row: SupportsInt, problem: str) -> InputError:
        return InputError(f"{self.source}, {self.place(int(row) + 1)}: {problem}")

    def label(self, at: int) -> str:
        return repr(self.names[at][:40]) if self.names[at] else f"column {at + 1}"


def from_frame(frame: pd.DataFrame, keep_index: bool = False) -> Table:
    if keep_index or any(name is not None for name in frame.index.names):
        frame = frame.set_axis([name[-1] if isinstance(name, tuple) else name for name in frame.columns], axis=1)
        frame = frame.reset_index(drop=set(frame.index.names) <= set(frame.columns), allow_duplicates=True)

    def column(at: int) -> pa.ChunkedArray:
        series = frame.iloc[:, at]
        if series.dtype == object and pd.api.types.is_list_like(next(iter(series.dropna()), None)):
            series = series.str.join("|")  # of genres
        if series.dtype == object or isinstance(series.dtype, pd.CategoricalDtype):
            codes, values = series.factorize()
            values = pd.Index(list(values.to_numpy()))  # as their own type, if they have one in common
            cells = pa.array(as_text(values) if values.dtype == object else values)
            return pa.table({"cells": cells.take(pa.array(codes, mask=codes < 0))})["cells"]
        if isinstance(series.dtype, pd.SparseDtype | pd.PeriodDtype):
            series = series.dt.start_time if isinstance(series.dtype, pd.PeriodDtype) else series.sparse.to_dense()
        return pa.table({"cells": pa.array(series, from_pandas=True)})["cells"]

    return Table("The DataFrame", [str(name) for name in frame.columns], column, typed=True)


def from_arrow(data: Any, source: str = "The table") -> Table:
    """From anything that speaks Arrow, such as a polars DataFrame or a DuckDB relation."""
    try:
        table = pa.table(data)
    except (pa.ArrowException, TypeError) as error:
        raise InputError(f"{source}: it is not a table with a column for each role ({error}).") from None

    def column(at: int) -> pa.ChunkedArray:
        cells = table.column(at)
        if pa.types.is_dictionary(cells.type):
            parts = [part.dictionary.cast(_plain(cells.type.value_type)).take(part.indices) for part in cells.chunks]
            return pa.chunked_array(parts, _plain(cells.type.value_type))
        if pa.types.is_list(cells.type) or pa.types.is_large_list(cells.type):
            return pc.binary_join(cells.cast(pa.list_(pa.string())), "|")  # of genres
        if pa.types.is_nested(cells.type):
            raise InputError(f"{source}: the column {table.column_names[at]!r} is nested. Flatten it.")
        return cells.cast(_plain(cells.type))

    return Table(source, table.column_names, column, typed=True)


def from_parquet(file: File) -> Table:
    import pyarrow.parquet

    try:
        return from_arrow(pyarrow.parquet.read_table(pa.BufferReader(read_bytes(file))), str(file))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file}: the Parquet file is empty or truncated ({error}). Save it again.") from None


def _plain(kind: pa.DataType) -> pa.DataType:
    return pa.string() if pa.types.is_string_view(kind) else kind
