"""Coat (Schnabel et al. 2016): shoppers rated coats that they chose, and then coats drawn at random."""

import io
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from helpers.checks import InputError
from helpers.data.ratings import Ratings
from helpers.reading.formats import as_path
from helpers.reading.named import COAT
from helpers.reading.sources import files_of, read_bytes


class Coat(NamedTuple):
    chosen: Ratings
    random: Ratings
    propensities: pd.DataFrame  # users by items: the authors' estimate of the chance that a pair is chosen


def is_coat(path: Path) -> bool:
    return (path.is_dir() or path.suffix == ".zip") and set(COAT) <= {file.name for file in files_of(path)}


def load_coat(source: str | os.PathLike[str] = "coat") -> Coat:
    """From the named download, or from its archive or folder. Ids count the rows and columns from 1."""
    files = {file.name: file for file in files_of(as_path(source))}
    try:
        chosen, random, chances = np.stack([np.loadtxt(io.BytesIO(read_bytes(files[name])), ndmin=2) for name in COAT])
    except (KeyError, ValueError):
        raise InputError(f"{source}: Coat is three matrices of one size, called {', '.join(COAT)}.") from None
    users, items = (pd.Index(np.arange(size) + 1, name=name) for size, name in zip(chosen.shape, ("user", "item")))
    details = pd.DataFrame(index=items, columns=["title", "year", "genres"], dtype="str").astype({"year": "Int64"})
    note = "Read as a matrix, with a row for each user and a column for each item, where 0 is unrated."

    def rated(matrix: np.ndarray) -> Ratings:
        rows, columns = (codes.astype(np.int32) for codes in matrix.nonzero())
        return Ratings(rows, columns, matrix[rows, columns], None, users, details, "coat", how_read=(note,))

    return Coat(rated(chosen), rated(random), pd.DataFrame(chances, users, items))
