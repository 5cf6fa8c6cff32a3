"""Finding an item from what a person types."""

import re
import unicodedata
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from helpers.checks import InputError
from helpers.data.ids import locate


class Catalogue:
    """Case, accents, punctuation, a leading or trailing article and the year are all optional. It answers in codes."""

    def __init__(self, titles: pd.Series, years: pd.Series, counts: np.ndarray) -> None:
        self._ids, self._counts = titles.index, counts
        undated = years.notna() & ~titles.str.contains(r"\(\d{4}\)$")
        self.labels = titles.mask(undated, titles + " (" + years.astype("str") + ")").reset_index(drop=True)
        self._full = self.labels.map(_plain)
        self._short = self.labels.str.replace(r"(?<=.)(\s*\([^()]*\))+$", "", regex=True).map(_plain)
        self._spellings = [pd.Index(each) for each in (self.labels, self._full, self._short)]

    def titled(self, text: str) -> list[int]:
        """The items with this title, by the most exact spelling that any has."""
        for spellings, typed in zip(self._spellings, (text, _plain(text), _plain(text))):
            if typed and typed in spellings:
                return np.atleast_1d(np.arange(len(spellings))[spellings.get_loc(typed)]).tolist()
        return []

    def find(self, wanted: Any) -> int:
        """The one item with this title or id. Where ids are numbers, text is a title: "1917" is not item 1917."""
        is_text = isinstance(wanted, str)
        found = self.titled(wanted) if is_text else []
        if not is_text or self._ids.dtype.kind != "i":
            found += [code for code in locate(self._ids, [wanted]) if code >= 0 and code not in found]
        if len(found) == 1:
            return int(found[0])
        if found:
            raise InputError(f"{wanted!r} could be {self._listed(found, 'or')}. Give the full title, or the id.")
        near = self.search(str(wanted), 5)
        hint = f" The nearest are {self._listed(near, 'and')}." if near else ""
        number = " For an id, give a number, with no quotes." if is_text and wanted.isdecimal() else ""
        raise InputError(f"No item is called {wanted!r}.{hint}{number}")

    def search(self, text: str, most: int = 10) -> list[int]:
        """Exact titles, then those with every word whole, then with every word begun; the most rated first.

        A word that no title holds is taken for the nearest in the titles that hold the other words.
        """
        whole, begun, padded = np.ones(len(self.labels), bool), np.ones(len(self.labels), bool), " " + self._full + " "
        words = _plain(text).split()

        def holding(word: str) -> np.ndarray:  # some scripts put no space between words
            return padded.str.contains(" " * word.isascii() + word, regex=False).to_numpy()

        for unknown, at, word in sorted((not holding(word).any(), at, word) for at, word in enumerate(words)):
            if unknown:
                near = get_close_matches(word, set(" ".join(self._short[begun]).split()), 1, 0.7)
                word = words[at] = [*near, word][0]
            whole &= padded.str.contains(f" {word} ", regex=False).to_numpy()
            begun &= holding(word)
        exact = np.isin(np.arange(len(whole)), self.titled(text) or self.titled(" ".join(words)))
        codes = np.flatnonzero(exact | begun)
        return codes[np.lexsort((-self._counts[codes], ~whole[codes], ~exact[codes]))][:most].tolist()

    def _listed(self, codes: list[int], joint: str) -> str:
        return f" {joint} ".join(f"{self.labels[code]!r} (id {self._ids[code]})" for code in codes[:8])


def _plain(title: str) -> str:
    letters = title.casefold()
    if not letters.isascii():
        letters = "".join(mark for mark in unicodedata.normalize("NFKD", letters) if not unicodedata.combining(mark))
    without_article = re.sub(r"^(the|an?) |, (the|an?)(?= \(|$)", "", letters.strip())
    return " ".join(re.findall(r"\w+", re.sub("['’]", "", without_article)))
