"""Telling ratings from the codes and slips among them: -1, 0 or 99 for "not rated", or a mistyped 999."""

from typing import Any

import numpy as np
import pyarrow.compute as pc

from helpers.checks import InputError
from helpers.fast.compute import group_counts, group_sums
from helpers.reading.tables import Table

MOST_STEPS = 21  # a scale with more values than this is taken as continuous


def parse_scale(scale: Any) -> tuple[float, float] | None:
    if scale is None or (isinstance(scale, str) and not scale):
        return None
    try:
        low, high = map(float, scale.split(",") if isinstance(scale, str) else scale)
    except (TypeError, ValueError):
        low = high = np.nan
    if not -np.inf < low < high < np.inf:
        raise InputError(f"The scale must be the lowest and the highest rating, as in 1,10, not {scale!r:.60}.")
    return low, high


def refuse_strays(table: Table, values: np.ndarray, sides: tuple[np.ndarray, ...], is_part: bool) -> None:
    """`sides` holds the user and item codes. A table that `is_part` of the data can have any gaps and spikes."""
    levels, counts = (field.to_numpy() for field in pc.value_counts(values).flatten())
    known = ~np.isnan(levels)
    levels, alike = np.unique(levels[known] + 0, return_inverse=True)  # -0 is 0
    counts = np.bincount(alike, counts[known]).astype(int)
    low, high, why = 0, len(levels), "stands apart from the other ratings"
    if counts.sum() < (50 if is_part else 10):
        return
    while (kept := _without_an_end(levels[low:high], counts[low:high], is_part)) is not None:
        low, high = low + kept.start, low + kept.stop
    if not is_part and _zeros_are_blanks(levels[low:high], counts[low:high], values, sides):
        low, why = low + 1, why if high - low < len(levels) else "is far commoner than the ratings next to it"
    if high - low < len(levels):
        row = int(((values < levels[low]) | (values > levels[high - 1])).argmax())
        count, others = counts[levels == values[row]].sum(), len(levels) - (high - low) - 1
        least = min(levels[low], 1)  # a few ratings may not reach the bottom of their scale
        raise table.error(
            row,
            f"{values[row]:g} {why}, and may be a slip or mean 'not rated' ({count:,} of {counts.sum():,} rows"
            f"{f'; {others} more values do too' if others else ''}). Pass --scale {least:g},{levels[high - 1]:g} "
            f"(scale= in load) to leave such rows out, or --scale {levels[0]:g},{levels[-1]:g} to keep them.",
        )


def _without_an_end(levels: np.ndarray, counts: np.ndarray, is_part: bool) -> slice | None:
    """The levels left once a group that stands apart at the top or the bottom is dropped, if there is one."""
    size, gaps = len(levels), np.diff(levels)
    for group in range(1, min(size - 1, 12)):
        for kept, out, gap, edge in (
            (slice(0, size - group), slice(size - group, size), gaps[-group], -group - 1),
            (slice(group, size), slice(0, group), gaps[group - 1], group),
        ):
            body, odd = levels[kept], levels[out]
            span, stepped = body[-1] - body[0], len(body) <= min(MOST_STEPS, counts.sum() / 2)
            nines = set(f"{abs(odd[0]):g}") == {"9"}
            many = group > 3 and counts[out].sum() > 0.02 * counts.sum()
            small = odd[0] > 0 and (odd[0] < body[0] or (odd[-1] <= 5 and body[-1] > 1))  # as no code is
            long_tail = not (stepped or nines or (body[-1] <= 100 and not (odd % 1).any()))  # as hours have
            if many or small or long_tail:
                continue
            if gap > 4 * span and (len(body) > 2 or abs(odd).min() >= 9 * abs(body).max()):
                return kept  # 999 among stars
            if is_part or len(body) < 3 or levels[0] == -levels[-1]:
                continue
            tapers = body[0] == 0 and counts[out].sum() < counts[edge] < counts[kept][1] / 2
            if odd[-1] < 0 <= body[0] and body[-1] > -2 * odd[0] and not (tapers or (odd % 1).any()):
                return kept  # -1 below a scale that is otherwise positive
            even = stepped and len(body) > 3 and np.ptp(np.diff(body)) < 1e-6
            skips_a_step = even and gap > 1.5 * span / (len(body) - 1) and counts[edge] >= 10
            if counts.sum() >= 30 and (skips_a_step or (gap > span and (stepped or odd[0] == 0 or nines))):
                return kept  # 9 above a scale of 1 to 7
    return None


def _zeros_are_blanks(
    levels: np.ndarray, counts: np.ndarray, values: np.ndarray, sides: tuple[np.ndarray, ...]
) -> bool:
    """Whether zeros tower over the next ratings up, or outnumber them without behaving as low ratings do."""
    if len(levels) < 4 or levels[0] != 0 or counts[0] < 15:
        return False
    step = levels[-1] / 10 if len(levels) > MOST_STEPS else max(np.diff(levels).min(), levels[-1] / 10)
    first, second = (counts[(levels > at * step) & (levels <= (at + 1.001) * step)].sum() + 1 for at in (0, 1.001))
    falling = first > second > counts[levels > levels[-1] - step].sum()  # as counts do, all the way from zero
    expected = (first + 2 * np.sqrt(first)) * (first / second if falling else 1)
    if not 1 < (spike := counts[0] / expected) < 8:
        return bool(spike >= 8)
    # A real zero comes from a harsh user or goes to a poor item, at least as much as any low rating does.
    known = (values >= 0) & (values <= levels[-1])
    values, company = values[known], 0.0
    rated = values > 0
    centred = np.where(rated, values - values[rated].mean(), 0)
    for codes in (side[known] for side in sides):
        size = codes.max() + 1
        others = group_counts(codes[rated], size)[codes] - rated
        company = company + (group_sums(codes, centred, size)[codes] - centred) / (others + 3)
    zero, low, high = (np.asarray(company)[rows] for rows in (~rated, centred < 0, centred > 0))
    if high.mean() - low.mean() < 5 * np.std(company) * np.sqrt(1 / len(low) + 1 / len(high)):  # nothing to go by
        return bool(spike > 4 or (spike > 2 and counts.argmax() == 0 and counts.sum() >= 200))
    return bool(zero.mean() > low.mean() + 2 * np.std(company) / np.sqrt(len(zero)))
