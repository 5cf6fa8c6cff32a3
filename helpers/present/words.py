"""Computed numbers, and users' own text, as Markdown."""

import math
import re
from collections.abc import Iterable
from typing import Any

from helpers.data.known import known_as
from helpers.data.ratings import Ratings
from helpers.evaluation.bootstrap import Estimate
from helpers.evaluation.scores import Score


def plain(text: Any) -> str:
    """Text that will appear as typed, never as markup or maths."""

    def escaped(mark: re.Match[str]) -> str:
        if mark[0] in "'\"":
            return "\\" + mark[0]  # pandoc would curl these even as entities
        # MathJax pairs dollars and brackets only within one element.
        return f"<span>&#{ord(mark[0])};</span>" if mark[0] in "$\\" else f"&#{ord(mark[0])};"

    return re.sub(r"[!-+\-./:-@\[-`{-~]", escaped, re.sub(r"[\s\x00-\x1f]+", " ", str(text)))


def called(ratings: Ratings) -> str:
    """The data's name within a sentence. A file's name needs quotes to read as one."""
    return known_as(ratings) or f"“{plain(ratings.name)}”"


def fixed(value: float, digits: int = 4) -> str:
    """A number to so many decimals, with a true minus sign. A figure over no rows is 'undefined'."""
    if not math.isfinite(value):
        return "undefined"
    return f"{round(value, digits) + 0.0:,.{digits}f}".replace("-", "−")


def percent(share: float, digits: int = 1) -> str:
    if 0 < share < 0.5 * 10 ** -(digits + 2):
        return f"under {10**-digits:g}%"
    return f"{fixed(100 * share, digits)}%" if math.isfinite(share) else "an undefined share"


def count(number: float, noun: str) -> str:
    return f"{round(number, 2):,.10g} {noun}{'' if number == 1 else 's'}"


def rmse_in_words(score: Score, digits: int = 4) -> str:
    return f"an RMSE of {fixed(score.rmse, digits)}" if score.rows else "no RMSE at all, as no row is scored"


def listed(words: Iterable[str], joint: str = "and") -> str:
    *most, last = list(words) or ["none"]
    return f"{', '.join(most)} {joint} {last}" if most else last


def span(estimate: Estimate, digits: int = 4) -> str:
    """An interval's two ends."""
    if not math.isfinite(estimate.high - estimate.low):
        return "not measurable"
    return f"{fixed(estimate.low, digits)} to {fixed(estimate.high, digits)}"


def versus(gain: Estimate, other: str, digits: int = 4) -> str:
    """Finishes a sentence about a model: 'beats X by ...', 'trails X by ...' or 'cannot be told apart from X'."""
    if not math.isfinite(gain.high - gain.low):
        return f"cannot be compared with {other} on so few ratings"
    reach = max(abs(gain.low), abs(gain.high))
    if reach < 1e-9:
        return f"ties with {other}"
    digits = max(digits, 1 - math.floor(math.log10(reach)))
    if not gain.sign:
        figures = f"a gain of {fixed(gain.value, digits)}, 95% interval {span(gain, digits)}"
        return f"cannot be told apart from {other} ({figures})"
    size = Estimate(abs(gain.value), *sorted([abs(gain.low), abs(gain.high)]))
    verb = "beats" if gain.sign > 0 else "trails"
    return f"{verb} {other} by {fixed(size.value, digits)} (95% interval {span(size, digits)})"
