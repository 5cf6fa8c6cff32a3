"""JSON with one object for each row: a line each, as Amazon and Yelp publish them, or in one array."""

import ast
import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import pyarrow as pa

from helpers.checks import InputError
from helpers.reading.columns import KEY, is_usual, simplified
from helpers.reading.header import Hints
from helpers.reading.tables import Table

START = rb"""\s*(\[\s*)?\{\s*["']"""
_decode = json.JSONDecoder(parse_int=str, parse_float=str, strict=False).decode  # numbers stay as they are written


def read_json(source: str, text: Iterable[bytes], hints: Hints) -> Table:
    is_array = next(iter(text)).lstrip().startswith(b"[")
    named = {simplified(name) for name in hints.named}

    def lines() -> Iterator[tuple[int, bytes]]:
        every = [b"".join(text)] if is_array else (line for block in text for line in block.splitlines())
        return ((number, line) for number, line in enumerate(every, 1) if line.strip())

    def records() -> Iterator[dict]:
        for number, line in lines():
            found = _parsed(source, number, line.decode())
            for record in found if is_array else [found]:
                if not isinstance(record, dict) or all(isinstance(value, dict | list) for value in record.values()):
                    raise InputError(
                        f"{source}, line {number}: this is not one row. Save one JSON object for each row."
                    )
                yield record

    def cells(key: str, batch: list[dict]) -> pa.Array:
        name = simplified(key)
        if not (
            hints.wide or is_usual(key) or re.fullmatch(KEY, name) or name in named or any(map(str.isdecimal, named))
        ):
            return pa.nulls(len(batch), pa.string())  # the reviews themselves are most of such a file
        return pa.array([_written(record.get(key)) for record in batch], pa.string())

    rows, parts = records(), []
    while batch := list(islice(rows, 10_000)):
        keys = dict.fromkeys(key for layout in dict.fromkeys(map(tuple, batch)) for key in layout)
        parts.append(pa.table({str(key): cells(str(key), batch) for key in keys}))
    table = pa.concat_tables(parts, promote_options="default")

    def place(row: int) -> str:
        return f"object {row}" if is_array else f"line {next(islice(lines(), row - 1, None))[0]}"

    return Table(source, table.column_names, table.column, place)


def _parsed(source: str, number: int, line: str) -> Any:
    try:
        try:
            return _decode(line)
        except json.JSONDecodeError as error:
            number += error.lineno - 1
            return ast.literal_eval(line.strip())  # the older Amazon files hold Python's dicts
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise InputError(
            f"{source}, line {number}: this is not a whole JSON object. The file is truncated there, or does not "
            "have one object on each line. Mend or delete that line."
        ) from None


def _written(value: Any) -> str | None:
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()  # half an emoji is valid JSON
    if isinstance(value, list):
        return "|".join(filter(None, map(_written, value)))
    return None if value is None or isinstance(value, dict) else str(value)
