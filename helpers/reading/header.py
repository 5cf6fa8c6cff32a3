"""Where a table starts, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Collection

from helpers.checks import InputError
from helpers.reading.columns import is_usual, simplified
from helpers.reading.sources import File

NUMBER = r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?"


def find_header(
    file: File, head: list[tuple[int, list[str]]], named: Collection[str], least: int
) -> tuple[list[str], int]:
    """The column names, and the line where the data starts."""
    head = [(line, cells) for line, cells in head if any(cells)]
    wide = [(line, cells) for line, cells in head if len(cells) >= least]
    if not wide:
        raise InputError(f"{file}: it has fewer than {least} columns. Pass one row for each rating or item.")
    width = Counter(len(cells) for _, cells in wide).most_common(1)[0][0]
    spoken_of = {simplified(name) for name in named if not name.isdecimal()}

    def is_header(cells: list[str]) -> bool:
        return sum(is_usual(cell) or simplified(cell) in spoken_of for cell in cells) >= 2 and not _figures(cells[:3])

    if width == 1:
        line, (first, *_) = head[0]
        return ([first], line + 1) if is_usual(first) or simplified(first) == "id" else ([""], line)
    headers = [at for at, (_, cells) in enumerate(head[:30]) if is_header(cells)]
    # With no usual names, the table starts at its first full row or row of figures, and a header has no figures.
    starts = (at for at, (_, cells) in enumerate(head) if _is_full(cells, width, least))
    at = headers[0] if headers else next(starts, 0)
    line, cells = head[at]
    counted = [str(count) for count in range(width)]
    has_figures = _figures(cells) and cells not in (counted, ["", *counted[:-1]])
    if not headers and (has_figures or _all_words_below(cells, head[at + 1 :])):
        return [""] * width, line
    if at + 1 == len(head):
        raise InputError(f"{file}: it has a header and no rows. Pass the whole file.")
    if len(cells) == width - 1 and len({row[0] for _, row in head[at + 1 :]}) == len(head) - at - 1:
        cells = ["", *cells]  # R gives its row names no header
    elif len(cells) == width - 1 and not any(row[-1] for _, row in head[at + 1 :]):
        cells = [*cells, ""]  # every row ends in a separator
    return without_numbering(cells), head[at + 1][0]


def _is_full(cells: list[str], width: int, least: int) -> bool:
    return _figures(cells) >= least - 1 or (sum(map(bool, cells)) >= least and len(cells) in (width - 1, width))


def _figures(cells: list[str]) -> int:
    return sum(bool(re.fullmatch(NUMBER, cell)) for cell in cells)


def _all_words_below(cells: list[str], below: list[tuple[int, list[str]]]) -> bool:
    """Whether a row of words is data, because its last word comes again in its column (as 'up' or 'True' would)."""
    return any(row[len(cells) - 1 : len(cells)] == cells[-1:] != [""] for _, row in below)


def without_numbering(names: list[str]) -> list[str]:
    """The names, unless they are only pandas' or R's numbering of the columns."""
    numbered = all(re.fullmatch(r"[VX]?\d*", name) for name in names)
    return ["" if name else "index" for name in names] if numbered else names
