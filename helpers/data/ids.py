"""Users' own ids. Two ids are the same when they are written the same: 7 is "7", and neither is "007"."""

from typing import Any

import numpy as np
import pandas as pd

from helpers.checks import InputError

PLAIN_INTEGER = r"0|-?[1-9]\d{0,17}"


def as_text(ids: Any) -> pd.Index:
    """Ids as they are written, where the float 7.0 is written 7."""
    index = pd.Index(ids)
    if index.dtype.kind == "f" or index.dtype == object:
        return pd.Index([_written(value) for value in index], dtype="str")
    return index.astype("str").str.strip()


def natural(texts: pd.Index) -> pd.Index:
    """The ids as integers if all of them are plainly integers; otherwise as they are."""
    return texts.astype("int64") if texts.str.fullmatch(PLAIN_INTEGER).all() else texts


def locate(known: pd.Index, asked: Any) -> np.ndarray:
    """The position in `known` of each id asked for, or -1."""
    if asked is known:
        return np.arange(len(known), dtype=np.int32)
    asked = pd.Index([asked] if np.isscalar(asked) else asked, tupleize_cols=False)
    if asked.hasnans:
        raise InputError("An id is missing (None or NaN). Leave that row out.")
    if known.dtype.kind == asked.dtype.kind == "i":
        return known.get_indexer(asked).astype(np.int32)
    codes, distinct = asked.factorize()
    return as_text(known).get_indexer(as_text(distinct)).astype(np.int32)[codes]


def _written(value: Any) -> str | None:
    if pd.isna(value):
        return None
    if isinstance(value, float | np.floating) and value.is_integer():
        if abs(float(value)) >= 2**53:
            raise InputError(f"The id {value:.0f} is a floating-point number too long to be exact. Store ids as text.")
        return str(int(value))
    return str(value).strip()
