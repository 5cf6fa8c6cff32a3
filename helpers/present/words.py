"""Computed numbers, and users' own text, as Markdown."""

import math
import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from helpers.data.known import known_as
from helpers.data.ratings import Ratings
from helpers.evaluation import bootstrap
from helpers.evaluation.bootstrap import Estimate


def plain(text: Any) -> str:
    """Text that will appear as typed, never as markup or maths."""

    def escaped(mark: re.Match[str]) -> str:
        if mark[0] in "'\"":
            return "\\" + mark[0]  # pandoc would curl these even as entities
        # MathJax pairs dollars and brackets only within one element.
        return f"<span>&#{ord(mark[0])};</span>" if mark[0] in "$\\" else f"&#{ord(mark[0])};"

    marks = r"(?i)[!-+\-./:-@\[-`{-~]|\b(?=(chapters?|figure|table) \d)\w"  # nor as a reference to a chapter
    return re.sub(marks, escaped, re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", str(text)))


def called(ratings: Ratings) -> str:
    """The data's name within a sentence. A file's name needs quotes to read as one."""
    return known_as(ratings) or f"“{plain(ratings.name)}”"


def titles(ratings: Ratings) -> pd.Series:
    """By id. Where the data has no titles, a bare id needs a word before it."""
    return ratings.titles if ratings.items["title"].notna().any() else "Item " + ratings.titles


def fixed(value: float, digits: int = 4) -> str:
    """A number to so many decimals, with a true minus sign. A mean over no rows is a dash."""
    return bootstrap.fixed(value, f",.{digits}f")


def percent(share: float, digits: int = 1) -> str:
    if 0 < share < 0.5 * 10 ** -(digits + 2):
        return f"under {10**-digits:g}%"
    return bootstrap.fixed(share, f".{digits}%")


def count(number: float, noun: str) -> str:
    return f"{round(number, 2):,.10g} {noun}{'' if number == 1 else 's'}"


def listed(words: Iterable[str], joint: str = "and") -> str:
    *most, last = list(words) or ["none"]
    return f"{', '.join(most)} {joint} {last}" if most else last


def change(before: float, after: float, digits: int = 4) -> str:
    """Finishes a sentence about a figure: 'falls from ... to ...', 'rises from ... to ...' or 'stays at ...'."""
    start, end = fixed(before, digits), fixed(after, digits)
    if not math.isfinite(after - before):
        return "cannot be measured, for want of rows"
    return f"stays at {start}" if start == end else f"{'falls' if after < before else 'rises'} from {start} to {end}"


def versus(gain: Estimate, other: str, digits: int = 4, interval: bool = True) -> str:
    """Finishes a sentence about a model: 'beats X by ...', 'trails X by ...' or 'cannot be told apart from X'."""
    if not math.isfinite(gain.high - gain.low):
        return f"cannot be compared with {other} on so few ratings"
    reach = max(abs(gain.low), abs(gain.high))
    if reach < 1e-9:
        return f"ties with {other}"
    digits = max(digits, 1 - math.floor(math.log10(reach)))
    size = Estimate(-gain.value, -gain.high, -gain.low) if gain.sign < 0 else gain
    value, low, high = (fixed(each, digits) for each in size)
    if not gain.sign:
        return f"cannot be told apart from {other} (a gain of {value}{f', 95% interval {low} to {high}' * interval})"
    verb = "beats" if gain.sign > 0 else "trails"
    return f"{verb} {other} by {value}" + f" (95% interval {low} to {high})" * interval
