"""Users' own ids. Two ids are the same when they are written the same: 7 is "7" and 7.0, and none is "007"."""

from typing import Any

import numpy as np
import pandas as pd

from helpers.checks import InputError

PLAIN_INTEGER = r"0|-?[1-9]\d{0,17}"


class ById(pd.Series):
    """Figures indexed by id. Looking ids up with their positions would name the wrong ones, so there are none."""

    def __neg__(self) -> "ById":
        return ById(super().__neg__())

    def argsort(self, *_: Any, **__: Any) -> Any:
        raise InputError("argsort gives positions, which are not ids. Use .nlargest(n).index or .sort_values().index.")


def as_index(ids: Any) -> pd.Index:
    """One id, or any collection of them."""
    try:
        index = pd.Index([ids] if np.isscalar(ids) else ids, tupleize_cols=False, copy=False)
        if index.dtype == object and not all(np.isscalar(each) or pd.isna(each) is True for each in index.unique()):
            raise TypeError
    except (TypeError, ValueError):
        raise InputError(f"Ids must be numbers or text, alone or in one column, not {ids!r:.60}.") from None
    if index.hasnans:
        raise InputError("An id is missing (None or NaN). Leave that row out.")
    return index


def as_text(ids: Any) -> pd.Index:
    """Ids as they are written, where the float 7.0 is written 7."""
    index = pd.Index(ids)
    if isinstance(index, pd.CategoricalIndex):
        return as_text(index.categories).take(index.codes, fill_value=np.nan)
    if index.dtype.kind == "f" or index.dtype == object:
        return pd.Index([_written(value) for value in index.to_numpy()], dtype="str")
    return index.astype("str").str.strip()


def natural(texts: pd.Index) -> pd.Index:
    """The ids as integers if all of them are plainly integers; otherwise as they are."""
    return texts.astype("int64") if texts.str.fullmatch(PLAIN_INTEGER).all() else texts


def locate(known: pd.Index, asked: Any) -> np.ndarray:
    """The position in `known` of each id asked for, or -1."""
    if asked is known:
        return np.arange(len(known), dtype=np.int32)
    asked = as_index(asked)
    if known.dtype.kind == asked.dtype.kind == "i":
        return known.get_indexer(asked).astype(np.int32)
    codes, distinct = asked.factorize()
    texts, known = as_text(distinct), as_text(known) if known.dtype != "str" else known
    found = known.get_indexer(texts)
    found[found < 0] = known.get_indexer(texts[found < 0].str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True))
    return found.astype(np.int32)[codes]


def _written(value: Any) -> str | None:
    if pd.isna(value):
        return None
    if isinstance(value, float | np.floating) and value.is_integer():
        if abs(float(value)) >= 2 ** (np.finfo(type(value)).nmant + 1):
            raise InputError(f"The id {value:.0f} is a floating-point number too long to be exact. Store ids as text.")
        return str(int(value))
    return str(value).strip()
