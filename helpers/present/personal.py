"""The reader's own ratings."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

from helpers import checks
from helpers.checks import InputError
from helpers.data.ratings import Ratings
from helpers.present.outputs import say
from helpers.present.words import count, listed, plain
from helpers.reading.personal import match_personal, read_personal


def own_ratings(given: Mapping[Any, float] | str | PathLike[str], ratings: Ratings) -> dict[Any, float]:
    """By item id. A typed title must match; a file may hold titles that the data lacks, and these are counted."""
    if isinstance(given, Mapping):
        rated = {ratings.item_ids[ratings.catalogue.find(title)]: value for title, value in given.items()}
        if len(rated) < len(given):
            raise InputError("my_ratings names one item twice. Keep one of the two.")
    else:
        rated, lacking = match_personal(read_personal(given), ratings)
        some = listed(f"*{plain(title)}*" for title in lacking[:3])
        total = count(len(rated) + len(lacking), "rating")
        say(f"Your file has {total}. The data lacks the items of {len(lacking):,}, such as {some}.", when=lacking)
    return {
        item: checks.number(f"Your rating of {ratings.titles[item]!r}", value, *ratings.scale)
        for item, value in rated.items()
    }
