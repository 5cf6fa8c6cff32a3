"""What the cells of a column mean: ids or ratings. Most work is done once for each distinct value."""

from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from helpers.checks import InputError
from helpers.data.ids import as_text, natural
from helpers.fast.compute import group_counts, pick
from helpers.reading.header import NUMBER
from helpers.reading.tables import Table

BLANKS = ["", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "-", "\\n"]
THUMBS = {
    **dict.fromkeys(["true", "yes", "up", "thumbs up", "like", "👍"], "1"),
    **dict.fromkeys(["false", "no", "down", "thumbs down", "dislike", "👎"], "0"),
}


def distinct(column: pa.ChunkedArray) -> tuple[np.ndarray, pd.Index]:
    """A code for each row, and the text of each code. An empty cell's text is ''."""
    if pa.types.is_null(column.type) or not len(column):
        return np.zeros(len(column), np.int32), pd.Index([""], dtype="str")
    parts = pc.dictionary_encode(column, null_encoding="encode").chunks
    values = parts[-1].dictionary
    texts = as_text((values if pa.types.is_floating(values.type) else values.cast(pa.string())).to_pandas())
    codes = np.concatenate([part.indices.to_numpy() for part in parts])
    del parts
    if len(codes) > 10**7:
        pa.default_memory_pool().release_unused()
    return codes, texts.fillna("")


def sampled(table: Table, at: int) -> pd.Index:
    """The distinct texts, blanks apart, of a few thousand evenly spaced rows."""
    column = table.column(at)
    texts = distinct(column.take(np.arange(0, len(column), max(1, len(column) // 5000))))[1]
    return texts[~texts.str.lower().isin(BLANKS)]


def read_ids(table: Table, at: int) -> tuple[np.ndarray, pd.Index]:
    """A code for each row (-1 where the cell is empty), and the ids in sorted order."""
    column = table.column(at)
    if pa.types.is_signed_integer(column.type) and len(column) and not column.null_count:
        numbers = np.concatenate([part.to_numpy() for part in column.chunks])
        if numbers.min() >= 0 and (size := int(numbers.max()) + 1) < 2 * len(numbers):  # few enough to tick off
            seen = group_counts(numbers, size) > 0
            return pick(np.cumsum(seen, dtype=np.int32) - 1, numbers), pd.Index(np.flatnonzero(seen))
    from_floats = pa.types.is_floating(column.type)
    codes, texts = distinct(table.written(at) if from_floats and table.written else column)
    filled = texts != ""
    ids = texts[filled]
    if (rounded := texts.str.fullmatch(r"\d[.,]\d+[eE]\+\d\d")).any():
        rounded[rounded] = [_number(text).as_tuple().exponent > 0 for text in texts[rounded]]  # type: ignore[operator]
    if rounded.any():
        problem = "is an id that a spreadsheet has rounded. Export the ids again as text."
        raise error_at(table, codes, texts, rounded, problem)
    # pandas saves integers as 7.0 in a column with gaps, R saves 100000 as 1e+05, and NumPy does both.
    if not ids.str.isdecimal().all() and (
        ids.str.fullmatch(r"(0|[1-9]\d*)[.,]0+|\d\.\d+e\+\d\d").all()
        or ids.str.fullmatch(r"\d+|\d(\.\d+)?e\+\d\d").all()
    ):
        ids, from_floats = ids.map(lambda text: text if text.isdecimal() else f"{_number(text).normalize():f}"), True
    sorted_codes, ids = natural(ids).factorize(sort=True)
    if from_floats and ids.dtype.kind == "i" and len(big := ids[ids > 2**24]) >= 8 and (big.astype("f4") == big).all():
        problem = "is an id that float32 has rounded, which merges neighbours. Export the ids again as integers."
        raise error_at(table, codes, texts, numbers_in(texts) > 2**24, problem)
    recode = np.full(len(texts), -1, np.int32)
    recode[filled] = sorted_codes
    is_text = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
    return pick(recode, codes), ids.astype("str") if table.typed and is_text else ids


def as_floats(column: pa.ChunkedArray) -> np.ndarray | None:
    """A new array of the column's numbers, if that is all it holds."""
    if pa.types.is_temporal(column.type):
        return None
    with suppress(pa.ArrowException):
        numbers = converted(column, lambda part: part.cast(pa.float64(), safe=False).to_numpy(False))
        return None if np.isinf(numbers).any() else numbers
    return None


def converted(column: pa.ChunkedArray, convert: Callable[[pa.Array], np.ndarray]) -> np.ndarray:
    """Part by part, so that a big column is never held twice."""
    numbers, start = np.empty(len(column)), 0
    for part in column.chunks:
        numbers[start : (start := start + len(part))] = convert(part)
    return numbers


def read_ratings(table: Table, at: int) -> np.ndarray:
    """The ratings, NaN where there is none."""
    if (values := as_floats(table.column(at))) is not None:
        return values
    codes, written = distinct(table.column(at))
    texts = written.str.lower()
    blank = texts.isin(BLANKS)
    if texts[~blank].isin(THUMBS).all():
        texts = texts.map(lambda text: THUMBS.get(text, "")).astype("str")
    with_comma = texts.str.contains(",")
    if with_comma.any() and texts[with_comma].str.fullmatch(r"[1-9]\d{0,2},\d{3}").all():
        problem = (
            "could have a decimal comma or a thousands comma. Save ratings with a decimal point and no other mark."
        )
        raise error_at(table, codes, written, with_comma, problem)
    values = numbers_in(texts)
    if (bad := ~blank & ~np.isfinite(values)).any():
        problem = "is not a finite number, so not a rating. Correct it, or leave it empty."
        raise error_at(table, codes, written, bad, problem)
    return pick(values, codes)


def like_ratings(texts: pd.Index) -> bool:
    """Whether they are mostly small numbers, or all thumbs. An odd one among them is refused later, with its line."""
    return (abs(numbers_in(texts)) <= 1000).sum() * 2 >= len(texts) or bool(texts.str.lower().isin(THUMBS).all())


def years_in(texts: pd.Series) -> pd.Series:
    whole = texts.str.replace("^([12])[,. \xa0]([0-9]{3})$", r"\1\2", regex=True)  # a spreadsheet's 1,999
    return whole.str.extract(r"(?<!^-)\b([12]\d{3})\b")[0].astype(float).astype("Int64")


def numbers_in(texts: pd.Index) -> np.ndarray:
    plain = texts.where(texts.str.fullmatch(NUMBER), "nan").str.replace(",", ".").str.replace("−", "-")
    return np.array(plain.astype(float))


def error_at(table: Table, codes: np.ndarray, texts: pd.Index, faulty: np.ndarray, problem: str) -> InputError:
    row = int(faulty[codes].argmax())
    return table.error(row, f"{texts[codes[row]][:60]!r} {problem}")


def _number(text: str) -> Decimal:
    return Decimal(text.replace(",", "."))
