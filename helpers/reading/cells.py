"""What the cells of a column mean: ids, ratings or times. Most work is done once for each distinct value."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from helpers.checks import InputError
from helpers.data.ids import as_text, natural
from helpers.data.ratings import as_seconds
from helpers.fast.compute import pick
from helpers.reading.header import NUMBER
from helpers.reading.tables import Table

BLANKS = ["", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "-", "\\n"]
THUMBS = {
    **dict.fromkeys(["true", "yes", "up", "thumbs up", "like", "👍"], "1"),
    **dict.fromkeys(["false", "no", "down", "thumbs down", "dislike", "👎"], "0"),
}
DAY_AND_MONTH = r"^(\d{1,2})[-/.](\d{1,2})[-/.]\d{2}"
DATE_ORDERS = ["dmy", "mdy"]


def distinct(column: pa.ChunkedArray) -> tuple[np.ndarray, pd.Index]:
    """A code for each row, and the text of each code. An empty cell's text is ''."""
    if pa.types.is_dictionary(column.type) or pa.types.is_null(column.type):
        column = column.cast(pa.string())
    encoded = pc.dictionary_encode(column, null_encoding="encode").combine_chunks()
    values = encoded.dictionary
    texts = as_text((values if pa.types.is_floating(values.type) else values.cast(pa.string())).to_pandas())
    return encoded.indices.to_numpy().copy(), texts.fillna("")


def read_ids(table: Table, at: int, keep_text: bool = False) -> tuple[np.ndarray, pd.Index]:
    """A code for each row (-1 where the cell is empty), and the ids in sorted order."""
    column = table.column(at)
    codes, texts = distinct(column)
    rounded = texts.str.fullmatch(r"\d[.,]\d+E\+\d+")
    if rounded.any():
        problem = "is an id that a spreadsheet has rounded. Export the ids again as text."
        raise _error_at(table, codes, texts, rounded, problem)
    filled = texts != ""
    ids = texts[filled]
    if ids.str.fullmatch(r"(0|[1-9]\d*)[.,]0+").all():  # pandas saves integers so in a column with gaps
        ids = ids.str.replace(r"[.,]0+$", "", regex=True)
    if ids.str.fullmatch(r"\d+|\de\+\d\d").all() and ids.str.contains("e").any():  # R saves 100000 as 1e+05
        ids = ids.map(lambda text: f"{float(text):.0f}" if "e" in text else text)
    sorted_codes, ids = natural(ids).factorize(sort=True)
    recode = np.full(len(texts), -1, np.int32)
    recode[filled] = sorted_codes
    is_text = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
    return pick(recode, codes), ids.astype("str") if keep_text and is_text else ids


def read_ratings(table: Table, at: int) -> np.ndarray:
    """The ratings, NaN where there is none."""
    column = table.column(at)
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        values = np.array(column.to_numpy(), float)
        if np.isinf(values).any():
            raise table.error(np.isinf(values).argmax(), "the rating is infinite. Correct it, or leave it empty.")
        return values
    codes, written = distinct(column)
    texts = written.str.lower()
    blank = texts.isin(BLANKS)
    if texts[~blank].isin(THUMBS).all():
        texts = texts.map(lambda text: THUMBS.get(text, "")).astype("str")
    with_comma = texts.str.contains(",")
    if with_comma.any() and texts[with_comma].str.fullmatch(r"[1-9]\d{0,2},\d{3}").all():
        problem = (
            "could have a decimal comma or a thousands comma. Save ratings with a decimal point and no other mark."
        )
        raise _error_at(table, codes, written, with_comma, problem)
    values = _numbers(texts)
    bad = ~blank & ~np.isfinite(values)
    if bad.any():
        raise _error_at(
            table, codes, written, bad, "is not a finite number, so not a rating. Correct it, or leave it empty."
        )
    return pick(values, codes)


def read_times(table: Table, at: int, date_order: str | None) -> np.ndarray | None:
    """Seconds since 1970, NaN where unknown; None if the column does not vary."""
    column = table.column(at)
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        times = as_seconds(pd.to_datetime(pd.Index(column.to_pandas()), utc=True))
    elif pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        times = _from_numbers(np.array(column.to_numpy(), float))
    elif pa.types.is_string(column.type) and pc.all(pc.ascii_is_decimal(column)).as_py():
        times = _from_numbers(np.array(column.cast(pa.float64()).to_numpy()))  # too many distinct values to list
    else:
        times = _from_texts(table, *distinct(column), date_order)
    if (far := np.abs(times) > 9e9).any():
        raise table.error(far.argmax(), "the time is centuries away. Correct it, or leave it empty.")
    return times if np.fmin.reduce(times) < np.fmax.reduce(times) else None


def _from_texts(table: Table, codes: np.ndarray, texts: pd.Index, date_order: str | None) -> np.ndarray:
    blank = texts.str.lower().isin(BLANKS)
    times = _numbers(texts)
    if np.isfinite(times).sum() * 2 >= (~blank).sum():
        times = _from_numbers(times)
    else:
        times = as_seconds(pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce"))
        other = np.isnan(times) & ~blank & texts.str.contains(r"\d{4}|\d[-/.]\d+[-/.]\d|\d[- ][A-Za-z]{3}[- ]\d")
        if other.any():
            day_first = _day_comes_first(table, codes, texts, date_order)
            dates = pd.to_datetime(texts[other], format="mixed", dayfirst=day_first, utc=True, errors="coerce")
            times[other] = as_seconds(dates)
    bad = np.isnan(times) & ~blank
    if bad.any():
        problem = 'is not a time. Correct it, or ignore the column with --columns "timestamp=".'
        raise _error_at(table, codes, texts, bad, problem)
    return pick(times, codes)


def _day_comes_first(table: Table, codes: np.ndarray, texts: pd.Index, date_order: str | None) -> bool:
    first, second = texts.str.extract(DAY_AND_MONTH).astype(float).to_numpy().T
    if not date_order and not ((first > 12) | (second > 12)).any() and (abs(first - second) > 0).any():
        problem = "could be day/month or month/day. Say which with --date-order dmy or mdy (date_order= in Python)."
        raise _error_at(table, codes, texts, abs(first - second) > 0, problem)
    day_first = date_order == "dmy" if date_order else bool((first > 12).any())
    against = (second if day_first else first) > 12
    if against.any():
        problem = f"does not have its {'day' if day_first else 'month'} first, as expected. Write all dates one way."
        raise _error_at(table, codes, texts, against, problem)
    return day_first


def _from_numbers(numbers: np.ndarray) -> np.ndarray:
    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    for layout, least, most in (("%Y", 1900, 2100), ("%Y%m%d", 19e6, 21e6), ("%Y%m%d%H%M%S", 19e12, 21e12)):
        if least <= low <= high <= most:
            dates = pd.to_datetime(pd.Index(numbers).round().astype("Int64"), format=layout, utc=True, errors="coerce")
            if dates.isna().sum() == np.isnan(numbers).sum():
                return as_seconds(dates)
    if 20_000 <= low <= high <= 80_000:  # a spreadsheet's count of days since 1899
        return np.round((numbers - 25_569) * 86_400)
    if not high >= 1e11:
        return numbers
    typical = np.nanmedian(numbers[:: max(1, len(numbers) // 10_000)])
    return numbers / 1000 ** sum(typical >= limit for limit in (1e11, 1e14, 1e17))  # milli-, micro-, nanoseconds


def years_in(texts: pd.Series) -> pd.Series:
    return texts.str.extract(r"\b([12]\d{3})\b")[0].astype(float).astype("Int64")


def _numbers(texts: pd.Index) -> np.ndarray:
    plain = texts.where(texts.str.fullmatch(NUMBER), "nan").str.replace(",", ".").str.replace("−", "-")
    return np.array(plain.astype(float))


def _error_at(table: Table, codes: np.ndarray, texts: pd.Index, faulty: np.ndarray, problem: str) -> InputError:
    row = int(faulty[codes].argmax())
    return table.error(row, f"{texts[codes[row]][:60]!r} {problem}")
