"""A column of times, however they are written, as seconds since 1970."""

from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from helpers.data.ratings import as_seconds
from helpers.fast.compute import pick
from helpers.reading import cells
from helpers.reading.tables import Table

DATE_ORDERS = ["dmy", "mdy"]
DAY_AND_MONTH = r"^(\d{1,2})[-/.](\d{1,2})[-/.]\d{2}"
PLACEHOLDER = r"0|-1|0000-00-00.*|(0001|1900)-01-01([ T]00:00.*)?"
EARLIEST = 1e8  # 1973: a smaller number is a date in digits, a count of days, or only an order
NOT_A_TIME = 'is not a time like the others. Correct it, or ignore the column with --columns "timestamp=".'


def read_times(table: Table, at: int, date_order: str | None) -> np.ndarray:
    """NaN where the time is unknown, as it is for a 0 among dates."""
    column = table.column(at)
    if (times := cells.as_floats(column)) is not None:
        times = _from_numbers(table, times, date_order)
    elif (times := _from_dates(column)) is None:
        times = _from_texts(table, *cells.distinct(column), date_order)
    low, high = np.fmin.reduce(times, initial=np.inf), np.fmax.reduce(times, initial=-np.inf)
    if low <= 0 and high > EARLIEST:
        times[np.isin(times, [0, -1, -2_208_988_800, -62_135_596_800])] = np.nan  # how 1970, 1900 and the year 1 begin
    if max(-low, high) > 9e9 and (far := np.abs(times) > 9e9).any():
        raise table.error(far.argmax(), "the time is centuries away. Correct it, or leave it empty.")
    return times


def _from_dates(column: pa.ChunkedArray) -> np.ndarray | None:
    """Typed dates, and text that is all in ISO 8601."""

    def seconds(kind: pa.DataType, part: pa.Array) -> np.ndarray:
        return part.cast(kind, safe=False).cast(pa.int64()).to_numpy(False) / 1e6

    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowException):
            return cells.converted(column, partial(seconds, kind))
    return None


def _from_texts(table: Table, codes: np.ndarray, texts: pd.Index, date_order: str | None) -> np.ndarray:
    blank = texts.str.lower().isin(cells.BLANKS) | texts.str.fullmatch(PLACEHOLDER)
    times = np.where(blank, np.nan, cells.numbers_in(texts))
    in_numbers = np.isfinite(times).sum() * 2 >= (~blank).sum()
    if not in_numbers:
        times = as_seconds(pd.to_datetime(texts.where(~blank), format="ISO8601", utc=True, errors="coerce"))
        other = np.isnan(times) & ~blank & texts.str.contains(r"\d{4}|\d[-/.]\d+[-/.]\d|\d[- ][A-Za-z]{3}[- ]\d")
        other &= ~texts.str.isdecimal()
        if other.any():
            day_first = _day_comes_first(table, codes, texts, date_order)
            times[other] = _parsed(texts[other], day_first)
    if (bad := np.isnan(times) & ~blank).any():
        raise cells.error_at(table, codes, texts, bad, NOT_A_TIME)
    return _from_numbers(table, pick(times, codes), date_order) if in_numbers else pick(times, codes)


def _parsed(texts: pd.Index, day_first: bool) -> np.ndarray:
    # Forms and browsers name their zone in ways that the parser refuses, or reads with the wrong sign.
    for zones, hours in (
        ("EDT", 4),
        ("EST|CDT", 5),
        ("CST|MDT", 6),
        ("MST|PDT", 7),
        ("PST", 8),
        ("CET|BST", -1),
        ("CEST", -2),
    ):
        texts = texts.str.replace(rf" ({zones})\b", f" {-hours:+03}00", regex=True)
    texts = texts.str.replace(r" \(.*\)$", "", regex=True).str.replace(r"(?:GMT|UTC)([-+])", r"\1", regex=True)
    year_first = texts.str.match(r"\d{4}")
    times = np.empty(len(texts))
    for rows, order in ((year_first, False), (~year_first, day_first)):
        times[rows] = as_seconds(pd.to_datetime(texts[rows], format="mixed", dayfirst=order, utc=True, errors="coerce"))
    return times


def _day_comes_first(table: Table, codes: np.ndarray, texts: pd.Index, date_order: str | None) -> bool:
    first, second = texts.str.extract(DAY_AND_MONTH).astype(float).to_numpy().T
    if not date_order and not ((first > 12) | (second > 12)).any() and (abs(first - second) > 0).any():
        problem = "could be day/month or month/day. Say which with --date-order dmy or mdy (date_order= in Python)."
        raise cells.error_at(table, codes, texts, abs(first - second) > 0, problem)
    day_first = date_order == "dmy" if date_order else bool((first > 12).any())
    against = (second if day_first else first) > 12
    if against.any():
        problem = f"does not have its {'day' if day_first else 'month'} first, as expected. Write all dates one way."
        raise cells.error_at(table, codes, texts, against, problem)
    return day_first


def _from_numbers(table: Table, numbers: np.ndarray, date_order: str | None) -> np.ndarray:
    """Most of the values decide what the column counts, and the rest must agree."""
    usual = numbers[:: max(1, len(numbers) // 2000)]
    usual = usual[usual > 0] if (usual > 0).any() else numbers[numbers > 0]
    if not len(usual):
        return numbers

    def mostly(fitting: np.ndarray) -> bool:
        return bool(fitting.mean() > 0.9 or (~fitting).sum() == 1 < fitting.sum())

    def checked(times: np.ndarray) -> np.ndarray:
        if (bad := np.isnan(times) & (numbers > 0)).any():
            raise table.error(bad.argmax(), f"{numbers[bad.argmax()]:.15g} {NOT_A_TIME}")
        return times

    for digits in range(4, 15, 2):  # 2024, 202401, and so on to 20240131235959
        if mostly(abs(usual // 10 ** (digits - 4) - 2000) <= 100) and mostly(~np.isnan(_from_digits(usual, digits))):
            return checked(_from_digits(numbers, digits))
    if mostly((usual > 1e6) & (usual < 32e6) & (abs(usual % 10_000 - 2000) <= 50)):  # 31012024
        codes, written = pd.factorize(np.where(numbers > 0, numbers, 0))
        texts = pd.Index([f"{day // 1e6:.0f}/{day // 1e4 % 100:.0f}/{day % 1e4:.0f}" if day else "" for day in written])
        return _from_texts(table, codes, texts, date_order)
    if mostly((usual >= 25_569) & (usual <= 60_000)):  # a spreadsheet's count of days since 1899
        return checked(
            np.where((numbers >= 20_000) & (numbers <= 80_000), np.round((numbers - 25_569) * 86_400), np.nan)
        )
    for _ in range(3):  # milli-, micro- and nanoseconds, even in one column
        if np.fmax.reduce(numbers) >= 1e11:
            np.divide(numbers, 1000, out=numbers, where=numbers >= 1e11)
    if np.fmin.reduce(numbers) < EARLIEST and mostly(numbers[numbers > 0] > 6 * EARLIEST):
        return checked(np.where(numbers >= EARLIEST, numbers, np.nan))
    return numbers


def _from_digits(numbers: np.ndarray, digits: int) -> np.ndarray:
    codes, written = pd.factorize(np.floor(numbers), use_na_sentinel=False)
    fits = abs(written // 10 ** (digits - 4) - 2000) <= 100
    texts = pd.Index(np.where(fits, written, 0).astype(np.int64)).astype("str") + "0101000000"[digits - 4 :]
    dates = pd.to_datetime(texts.where(fits), format="%Y%m%d%H%M%S", utc=True, errors="coerce")
    return as_seconds(dates)[codes]
