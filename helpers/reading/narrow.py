"""Short ways through big files, which hold little but plain numbers and dates."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from helpers.fast.jit import compiled

TYPES = [pa.int32(), pa.int64(), pa.float64()]
TENS = 10.0 ** np.arange(16)
ZERO, NINE, POINT, MINUS, RETURN, NEWLINE = b"09.-\r\n"


class NotPlain(Exception):
    """The text holds something else, such as a word, a quote, a leading zero or a short row."""


def plain_numbers(block: bytes, delimiter: str, width: int) -> pa.Table:
    """A block of whole lines, with each column in the narrowest type that holds it exactly."""
    cells, types = np.empty((width, len(block) // width + 1)), np.zeros(width, np.int64)
    rows = _scan(np.frombuffer(block, np.uint8), ord(delimiter[0]), len(delimiter) == 2, cells, types)
    if rows < 0:
        raise NotPlain
    # The copies are Arrow's, which gives memory back to the system when they are dropped; NumPy's small ones stay held.
    columns = (pa.array(cells[at, :rows].astype(TYPES[types[at]].to_pandas_dtype(), copy=False)) for at in range(width))
    return pa.table({str(at): pa.concat_arrays([column]) for at, column in enumerate(columns)})


def narrowed(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Plain integers and ISO dates in their own types, which take a third of the room. Other text stays."""
    for kind in (pa.int32(), pa.int64(), pa.date32(), pa.timestamp("s")):
        with suppress(pa.ArrowInvalid):
            texts[:1].cast(kind)  # fails sooner
            typed = texts.cast(kind)
            if pa.types.is_timestamp(kind) or pc.all(pc.equal(typed.cast(pa.string()), texts)).as_py():
                return typed
    return texts


def joined(parts: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    """A column from its blocks, as text if only some were narrowed."""
    kinds = {part.type for part in parts}
    if len(kinds) > 1:
        kinds = {max(kinds, key=TYPES.index) if kinds <= set(TYPES) else pa.string()}
    (kind,) = kinds
    return pa.chunked_array([chunk for part in parts for chunk in part.cast(kind).chunks], kind)


@compiled
def _scan(text: np.ndarray, mark: int, doubled: bool, cells: np.ndarray, types: np.ndarray) -> int:
    """Fills `cells` and returns the count of rows, or -1. The newline that ends `text` stops every inner loop."""
    one = np.uint64(1)  # unsigned positions need no check for wrapping around
    at, row, last = np.uint64(0), 0, len(cells) - 1
    while at < len(text):
        if text[at] == NEWLINE or text[at] == RETURN:
            at += one
            continue
        for column in range(last + 1):
            negative = text[at] == MINUS
            at += np.uint64(negative)
            start, digits = at, np.int64(0)
            while ZERO <= text[at] <= NINE:
                digits, at = digits * 10 + (np.int64(text[at]) - ZERO), at + one
            if text[start] == ZERO and at - start > one:
                return -1
            value = float(digits)
            if text[at] == POINT and at > start:
                point = at = at + one
                while ZERO <= text[at] <= NINE:
                    digits, at = digits * 10 + (np.int64(text[at]) - ZERO), at + one
                value, types[column] = digits / TENS[min(at - point, np.uint64(15))], 2
            elif at == start or (negative and not digits):
                value, types[column] = 0.0 if at > start else np.nan, 2
            elif value >= 2.0**31:
                types[column] = max(types[column], 1)
            if at - start > 15:  # more digits than a float holds exactly
                return -1
            cells[column, row] = -value if negative else value
            if column == last:
                if text[at] != NEWLINE and text[at] != RETURN:
                    return -1
            elif text[at] != mark or (doubled and text[at + one] != mark):
                return -1
            else:
                at += np.uint64(doubled)
            at += one
        row += 1
    return row
