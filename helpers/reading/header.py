"""Where a table starts, and whether it has a header."""

import re
from collections import Counter
from itertools import dropwhile
from typing import NamedTuple

from helpers.checks import InputError
from helpers.reading.columns import is_usual, simplified

NUMBER = r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?"


class Hints(NamedTuple):
    """What is known of a table before it is read."""

    least: int = 3  # columns
    named: tuple[str, ...] = ()  # headers that the user spoke of
    encoding: str | None = None
    wide: bool = False
    long_rows: bool = False  # whether a row's spare fields may belong to its last column


def find_header(file: str, head: list[tuple[int, list[str]]], hints: Hints) -> tuple[list[str], int]:
    """The column names, and the line where the data starts."""
    head, least = [(line, cells) for line, cells in head if any(cells)], hints.least
    wide = [(line, cells) for line, cells in head if len(cells) >= least]
    if not wide:
        raise InputError(f"{file}: it has fewer than {least} columns. Pass one row for each rating or item.")
    width = Counter(len(cells) for _, cells in wide).most_common(1)[0][0]
    spoken_of = {simplified(name) for name in hints.named if not name.isdecimal()}

    def is_header(cells: list[str]) -> bool:
        return sum(is_usual(cell) or simplified(cell) in spoken_of for cell in cells) >= 2 and not _figures(cells[:3])

    if width == 1:
        known = (([cells[0]], line + 1) for line, cells in head[:5] if is_usual(cells[0]) or cells[0].lower() == "id")
        return next(known, ([""], head[0][0]))
    if hints.wide:
        full = [row for row in wide if len(row[1]) >= width - 1]
        (line, cells), *below = list(dropwhile(lambda row: not any(row[1][2:]) and not _figures(row[1]), full)) or full
        if not below or not _names_items(cells, width):
            return [""] * width, line
        return [""] * (width - len(cells)) + cells, below[0][0]
    headers = [at for at, (_, cells) in enumerate(head[:30]) if is_header(cells)]
    # With no usual names, the table starts at its first full row or row of figures, and a header has no figures.
    starts = (at for at, (_, cells) in enumerate(head) if _is_full(cells, width, least))
    at = headers[0] if headers else next(starts, 0)
    line, cells = head[at]
    counted = [str(count) for count in range(width)]
    has_figures = _figures(cells) > 0 and cells not in (counted, ["", *counted[:-1]])
    has_figures = has_figures or (least < 3 and any(map(str.isdigit, cells[0])) and without_numbering(cells) == cells)
    if not headers and (has_figures or _all_words_below(cells, head[at + 1 :])):
        return [""] * width, line
    if at + 1 == len(head):
        raise InputError(f"{file}: it has a header and no rows. Pass the whole file.")
    if len(cells) == width - 1 and len({row[0] for _, row in head[at + 1 :]}) == len(head) - at - 1:
        cells = ["", *cells]  # R gives its row names no header
    elif len(cells) == width - 1 and not any(row[-1] for _, row in head[at + 1 :]):
        cells = [*cells, ""]  # every row ends in a separator
    return cells, head[at + 1][0]


def _names_items(cells: list[str], width: int) -> bool:
    """Whether a matrix's first row is its header: words, or more distinct ids than a scale has ratings."""
    labels = [cell for cell in cells[1:] if cell.lower() not in ("", "na", "nan")]
    if len(set(labels)) * 2 <= len(cells) - 1 and len(cells) == width:
        return False
    are_ids = len(set(labels)) == len(cells) - 1 and all(map(str.isdecimal, labels))
    has_corner = len(cells) < width or is_usual(cells[0]) or simplified(cells[0]) in ("", "id", "name")
    are_ids = are_ids and len(labels) > (4 if labels == sorted(labels, key=int) else 11)
    return _figures(labels) * 2 < len(labels) or has_corner or are_ids


def _is_full(cells: list[str], width: int, least: int) -> bool:
    return _figures(cells) >= least - 1 or (sum(map(bool, cells)) >= least and len(cells) in (width - 1, width))


def _figures(cells: list[str]) -> int:
    return sum(bool(re.fullmatch(NUMBER, cell)) for cell in cells)


def _all_words_below(cells: list[str], below: list[tuple[int, list[str]]]) -> bool:
    """Whether a row of words is data, because its last word comes again in its column (as 'up' or 'True' would)."""
    return any(row[len(cells) - 1 : len(cells)] == cells[-1:] != [""] for _, row in below)


def without_numbering(names: list[str]) -> list[str]:
    """The names, unless they are only pandas' or R's numbering of the columns."""
    numbered = any(names) and all(re.fullmatch(r"([VXf]|column_?)?\d*", name) for name in names)
    return ["" if name else "index" for name in names] if numbered else names
