"""Columns from any source, with the way back from a row to its place there."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from helpers.checks import InputError
from helpers.data.ids import as_text
from helpers.reading.header import without_numbering
from helpers.reading.sources import File, read_bytes


@dataclass
class Table:
    source: str
    names: list[str]  # all empty if there is no header
    column: Callable[[int], pa.ChunkedArray]
    place: Callable[[int], str] = "row {}".format  # of a row counted from 1

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.source}, {self.place(int(row) + 1)}: {problem}")


def from_frame(frame: pd.DataFrame) -> Table:
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(drop=set(frame.index.names) <= set(frame.columns), allow_duplicates=True)

    def column(at: int) -> pa.ChunkedArray:
        series = frame.iloc[:, at]
        if series.dtype == object and isinstance(next(iter(series.dropna()), None), list | tuple):
            series = series.str.join("|")  # of genres
        if series.dtype == object or isinstance(series.dtype, pd.CategoricalDtype):
            codes, values = series.factorize()
            values = pd.Index(list(values))  # as their own type, if they have one in common
            cells = pa.array(as_text(values) if values.dtype == object else values)
            return pa.table({"cells": cells.take(pa.array(codes, mask=codes < 0))})["cells"]
        return pa.table({"cells": pa.array(series, from_pandas=True)})["cells"]

    return Table("The DataFrame", without_numbering([str(name) for name in frame.columns]), column)


def from_parquet(file: File) -> Table:
    try:
        table = pyarrow.parquet.read_table(pa.BufferReader(read_bytes(file)))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file}: the Parquet file is empty or truncated ({error}). Save it again.") from None
    return Table(str(file), without_numbering(table.column_names), table.column)
