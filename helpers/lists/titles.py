"""Finding an item from what a person types."""

import re
import unicodedata
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

import numpy as np

from helpers.checks import InputError
from helpers.data.ids import locate
from helpers.data.ratings import Ratings


class Catalogue:
    """Case, accents, punctuation, a leading or trailing article and the year are all optional."""

    def __init__(self, ratings: Ratings) -> None:
        self._ids, self._counts = ratings.item_ids, ratings.item_counts
        titles, years = ratings.titles, ratings.items["year"]
        undated = years.notna() & ~titles.str.contains(r"\(\d{4}\)$")
        self.labels = titles.mask(undated, titles + " (" + years.astype("str") + ")").reset_index(drop=True)
        self._full = self.labels.map(_plain)
        self._short = self.labels.str.replace(r"(?<=.)(\s*\([^()]*\))+$", "", regex=True).map(_plain)

    def find(self, wanted: Any) -> int:
        """The code of the one item with this title or id."""
        by_id = [code for code in locate(self._ids, [wanted]) if code >= 0]
        by_title: list[int] = []
        if isinstance(wanted, str) and wanted.strip():
            for spellings, typed in (
                (self.labels, wanted),
                (self._full, _plain(wanted)),
                (self._short, _plain(wanted)),
            ):
                by_title = by_title or list(np.flatnonzero(spellings == typed) if typed else [])
        found = list(dict.fromkeys(by_title + by_id))
        if len(found) == 1:
            return int(found[0])
        if found:
            raise InputError(f"{wanted!r} could be {self._listed(found, 'or')}. Give the full title, or the id.")
        near = self.search(str(wanted), 5)
        raise InputError(
            f"No item is called {wanted!r}." + (f" The nearest are {self._listed(near, 'and')}." if near else "")
        )

    def search(self, text: str, most: int = 10) -> list[int]:
        """The most rated items whose titles hold every word; failing that, those spelled most like the text."""
        matches = np.ones(len(self.labels), bool)
        for word in _plain(text).split():
            matches &= self._full.str.contains(word, regex=False).to_numpy()
        codes = np.flatnonzero(matches)
        if len(codes):
            return codes[np.argsort(-self._counts[codes], kind="stable")][:most].tolist()
        close = get_close_matches(_plain(text), self._short.unique().tolist(), most)
        return [int(code) for title in close for code in np.flatnonzero(self._short == title)][:most]

    def _listed(self, codes: list[int], joint: str) -> str:
        return f" {joint} ".join(f"{self.labels[code]!r} (id {self._ids[code]})" for code in codes[:8])


catalogue_of = lru_cache(maxsize=1)(Catalogue)


def _plain(title: str) -> str:
    letters = "".join(
        mark for mark in unicodedata.normalize("NFKD", title.casefold()) if not unicodedata.combining(mark)
    )
    without_article = re.sub(r"^(the|an?) |, (the|an?)(?= \(|$)", "", letters.strip())
    return " ".join(re.findall(r"\w+", without_article.replace("'", "")))
