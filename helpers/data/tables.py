"""A text file, spreadsheet, Parquet file or DataFrame as columns, with the way back from a row to its line."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import median_high
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
from bs4.dammit import UnicodeDammit
from clevercsv.detect_pattern import pattern_score
from clevercsv.dialect import SimpleDialect
from python_calamine import CalamineError, CalamineWorkbook

from helpers.checks import InputError
from helpers.compute import compiled
from helpers.data.columns import is_usual, simplified
from helpers.data.ids import as_text
from helpers.data.sources import File, read_bytes

HEAD = 65536  # characters that decide the layout
UNIT = "\x1f"  # stands in for `::`, as parsers take one-character delimiters
COLON, UNIT_BYTE = np.uint8(ord(":")), np.uint8(ord(UNIT))
NUMBER = r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?"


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

    return Table("The DataFrame", _header([str(name) for name in frame.columns]), column)


def read_table(file: File, named: Collection[str] = (), least_columns: int = 3) -> Table:
    """`named` holds the headers that the user spoke of, which help to find the header row."""
    if file.name.lower().endswith((".parquet", ".pq")):
        try:
            table = pyarrow.parquet.read_table(pa.BufferReader(read_bytes(file)))
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{file}: the Parquet file is empty or truncated ({error}). Save it again.") from None
        return Table(str(file), _header(table.column_names), table.column)
    return _from_text(file, named, least_columns)


def _from_text(file: File, named: Collection[str], least_columns: int) -> Table:
    text, delimiter = _delimited_text(file, least_columns)
    head = list(islice(_records(text[:HEAD], delimiter), 200))[: -1 if len(text) > HEAD else None]
    names, first_line = _layout(file, head, named, least_columns)
    skipped = "".join(islice(io.StringIO(text[:HEAD], newline=""), first_line - 1))
    body = np.frombuffer(text.encode(), np.uint8)[len(skipped.encode()) :]
    has_quotes = '"' in text
    del text
    if delimiter == UNIT:
        body = _with_units(body, np.empty_like(body))
    keys = [str(at) for at in range(len(names))]

    def rows() -> Iterator[tuple[int, list[str]]]:  # slow, so only for naming a line in a message
        return (row for row in _records(*_delimited_text(file, least_columns)) if row[0] >= first_line)

    def is_row(cells: list[str]) -> bool:
        return len(cells) == len(keys)

    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(body)),
            pyarrow.csv.ReadOptions(column_names=keys, block_size=2**22),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                quote_char=delimiter != UNIT and '"',
                newlines_in_values=True,
                invalid_row_handler=lambda row: "error" if row.text.strip(f" \t\x1a{delimiter}") else "skip",
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        line, cells = next((row for row in rows() if any(row[1]) and not is_row(row[1])), (first_line, []))
        raise InputError(
            f"{file}, line {line}: {len(cells)} fields where {len(keys)} were expected. The file is truncated there, "
            "or a value holds an unquoted separator or a stray quote. Mend or delete that line."
        ) from None

    def place(row: int) -> str:
        return f"line {next(islice((line for line, cells in rows() if is_row(cells)), row - 1, None), first_line)}"

    found = Table(str(file), names, table.column, place)
    if has_quotes:
        _refuse_swallowed_rows(found, delimiter)
    return found


@compiled
def _with_units(body: np.ndarray, result: np.ndarray) -> np.ndarray:
    """`body.replace("::", UNIT)`, which in Python would be the slowest step of reading MovieLens."""
    size, pending = 0, False
    for byte in body:
        second = pending & (byte == COLON)
        pending = (byte == COLON) & ~second
        size -= second
        result[size] = UNIT_BYTE if second else byte
        size += 1
    return result[:size]


def _refuse_swallowed_rows(table: Table, delimiter: str) -> None:
    """A stray quote would take the rows after it into one cell, unnoticed. Such a cell has lines that look like rows."""
    mark = f"\\x{ord(delimiter):02x}"
    full_line = rf"\n([^\n{mark}]*{mark}){{{len(table.names) - 1}}}"
    number_field = rf"[\n{mark}]{NUMBER}([\r\n{mark}]|$)"
    for column in map(table.column, range(len(table.names))):
        if pc.any(pc.match_substring(column, "\n")).as_py():
            swallowed = pc.and_(*(pc.match_substring_regex(column, pattern) for pattern in (full_line, number_field)))
            if (row := pc.index(swallowed, True).as_py()) >= 0:
                raise table.error(row, "a quote opens and does not close on its row. Mend that line.")


def _delimited_text(file: File, least_columns: int) -> tuple[str, str]:
    if file.name.lower().endswith((".xlsx", ".xlsm", ".xls", ".ods")):
        return _sheet_as_text(file, least_columns), ","
    text = UnicodeDammit(read_bytes(file), user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    lines = [line for line in text[:HEAD].splitlines()[:60] if line.strip()]
    if not lines:
        raise InputError(f"{file}: the file is empty. Pass one with a row for each rating.")
    if "\0" in lines[0]:
        raise InputError(f"{file}: this is not text in UTF-8, UTF-16 with a BOM or Windows-1252. Save it as CSV.")
    if median_high(line.count("::") for line in lines) >= least_columns - 1:
        return text, UNIT
    usable = [
        mark
        for mark in "\t;,| "
        if median_high(len(cells) for _, cells in _records("\n".join(lines), mark)) >= least_columns
    ]
    # Spaces are a last resort, because titles and dates hold them too.
    rivals = [mark for mark in usable if mark != " "] or usable or [","]
    delimiter = max(rivals, key=lambda mark: pattern_score("\n".join(lines), SimpleDialect(mark, '"', "")))
    if delimiter == " " and any(re.search(r"  |\t|^ | $", line) for line in lines):
        text = re.sub(r"(?m)^ | (?=\r?$)", "", re.sub(r"[ \t]+", " ", text))  # columns aligned with spaces
    return text, delimiter


def _sheet_as_text(file: File, least_columns: int) -> str:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(file)))
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in book.sheet_names
        }
    except CalamineError as error:
        raise InputError(f"{file}: the spreadsheet is empty or truncated ({error}). Save it again.") from None
    tables = [name for name, rows in sheets.items() if len(rows) > 1 and len(rows[0]) >= least_columns]
    wanted = "rating" if least_columns == 3 else "item|movie|book|title"
    found = [name for name in tables if re.search(wanted, name, re.IGNORECASE)] or tables
    if len(found) != 1:
        cause = f"the sheets {', '.join(found)} all hold tables" if found else "no sheet holds a table"
        raise InputError(f"{file}: {cause}. Keep the table on one sheet, or name its sheet '{wanted.split('|')[0]}s'.")
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_typed, row) for row in sheets[found[0]])
    return text.getvalue()


def _as_typed(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer():
        return int(cell) if abs(cell) < 1e15 else f"{cell:.14E}"  # a spreadsheet keeps 15 digits
    return cell


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line number and its cells."""
    text, quoting = (text.replace("::", UNIT), csv.QUOTE_NONE) if delimiter == UNIT else (text, csv.QUOTE_MINIMAL)
    reader, line = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, quoting=quoting), 1  # type: ignore[arg-type]
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error:  # an endless quoted field
        yield line, ['"']


def _layout(file: File, head: list[tuple[int, list[str]]], named: Collection[str], least: int) -> tuple[list[str], int]:
    """The column names, and the line where the data starts."""
    head = [(line, cells) for line, cells in head if any(cells)]
    wide = [(line, cells) for line, cells in head if len(cells) >= least]
    if not wide:
        raise InputError(
            f"{file}: it has fewer than {least} columns. Pass a table with one row for each rating or item."
        )
    width = Counter(len(cells) for _, cells in wide).most_common(1)[0][0]
    spoken_of = {simplified(name) for name in named if not name.isdecimal()}

    def is_header(cells: list[str]) -> bool:
        return sum(is_usual(cell) or simplified(cell) in spoken_of for cell in cells) >= 2 and not _figures(cells[:3])

    headers = [at for at, (_, cells) in enumerate(head[:30]) if is_header(cells)]
    # With no usual names, the table starts at its first full row or row of figures, and a header has no figures.
    starts = (at for at, (_, cells) in enumerate(head) if _is_full(cells, width, least))
    at = headers[0] if headers else next(starts, 0)
    line, cells = head[at]
    counted = [str(count) for count in range(width)]
    has_figures = _figures(cells) and cells not in (counted, ["", *counted[:-1]])
    if not headers and (has_figures or _all_words_below(cells, head[at + 1 :])):
        return [""] * width, line
    if at + 1 == len(head):
        raise InputError(f"{file}: it has a header and no rows. Pass the whole file.")
    if len(cells) == width - 1 and len({row[0] for _, row in head[at + 1 :]}) == len(head) - at - 1:
        cells = ["", *cells]  # R gives its row names no header
    elif len(cells) == width - 1 and not any(row[-1] for _, row in head[at + 1 :]):
        cells = [*cells, ""]  # every row ends in a separator
    return _header(cells), head[at + 1][0]


def _is_full(cells: list[str], width: int, least: int) -> bool:
    return _figures(cells) >= least - 1 or (sum(map(bool, cells)) >= least and len(cells) in (width - 1, width))


def _figures(cells: list[str]) -> int:
    return sum(bool(re.fullmatch(NUMBER, cell)) for cell in cells)


def _all_words_below(cells: list[str], below: list[tuple[int, list[str]]]) -> bool:
    """Whether a row of words is data, because its last word comes again in its column (as 'up' or 'True' would)."""
    return any(row[len(cells) - 1 : len(cells)] == cells[-1:] != [""] for _, row in below)


def _header(names: list[str]) -> list[str]:
    """The names, unless they are only pandas' or R's numbering of the columns."""
    numbered = all(re.fullmatch(r"[VX]?\d*", name) for name in names)
    return ["" if name else "index" for name in names] if numbered else names
