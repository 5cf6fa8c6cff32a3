"""Delimited text as a table of strings."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import islice
from statistics import median_high

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from bs4.dammit import UnicodeDammit
from clevercsv.detect_pattern import pattern_score
from clevercsv.dialect import SimpleDialect

from helpers.checks import InputError
from helpers.fast.compute import compiled
from helpers.reading.header import NUMBER, find_header
from helpers.reading.sheets import sheet_as_text
from helpers.reading.sources import File, read_bytes
from helpers.reading.tables import Table

HEAD = 65536  # characters that decide the layout
UNIT = "\x1f"  # stands in for `::`, as parsers take one-character delimiters
COLON, UNIT_BYTE = np.uint8(ord(":")), np.uint8(ord(UNIT))


def read_text(file: File, named: Collection[str], least_columns: int) -> Table:
    """`named` holds the headers that the user spoke of, which help to find the header row."""
    text, delimiter = _delimited_text(file, least_columns)
    head = list(islice(_records(text[:HEAD], delimiter), 200))[: -1 if len(text) > HEAD else None]
    names, first_line = find_header(file, head, named, least_columns)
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
    """A stray quote would take the rows after it into one cell, unnoticed. Its lines then look like rows."""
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
        return sheet_as_text(file, least_columns), ","
    text = UnicodeDammit(read_bytes(file) or b"\n", user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    lines = [line for line in text[:HEAD].splitlines()[:60] if line.strip()]
    if not lines:
        raise InputError(f"{file}: the file is empty. Pass one with a row for each rating.")
    if "\0" in lines[0]:
        raise InputError(f"{file}: this is not text in UTF-8, UTF-16 with a BOM or Windows-1252. Save it as CSV.")
    marks, least_columns = "\t;,| " if least_columns > 1 else "\t;,|", max(2, least_columns)
    if median_high(line.count("::") for line in lines) >= least_columns - 1:
        return text, UNIT
    usable = [
        mark
        for mark in marks
        if median_high(len(cells) for _, cells in _records("\n".join(lines), mark)) >= least_columns
    ]
    # Spaces are a last resort, because titles and dates hold them too.
    rivals = [mark for mark in usable if mark != " "] or usable or [","]
    delimiter = max(rivals, key=lambda mark: pattern_score("\n".join(lines), SimpleDialect(mark, '"', "")))
    if delimiter == " " and any(re.search(r"  |\t|^ | $", line) for line in lines):
        text = re.sub(r"(?m)^ | (?=\r?$)", "", re.sub(r"[ \t]+", " ", text))  # columns aligned with spaces
    return text, delimiter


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
