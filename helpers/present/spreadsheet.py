"""Tables for people to open in a spreadsheet."""

import re
from pathlib import Path

import pandas as pd

from helpers.files import written_whole
from helpers.reading.personal import FORMULA


def save_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write a CSV file whole or not at all, for its owner alone. Text that looks like a formula gets an apostrophe."""
    guarded = frame.copy(deep=False)
    for name, cells in frame.select_dtypes(exclude=["number", "bool"]).items():
        risky = {text: f"'{text}" for text in cells.unique() if isinstance(text, str) and re.match(FORMULA, text)}
        guarded[name] = cells.mask(cells.isin(risky), cells.map(risky)) if risky else cells
    with written_whole(Path(path)) as stream:
        # Without the mark, Excel garbles accents. With these line ends, a carriage return in a cell is quoted.
        guarded.to_csv(stream, index=False, encoding="utf-8-sig", lineterminator="\r\n")


def read_saved(path: Path) -> pd.DataFrame:
    """What `save_table` was given, with every cell as text."""
    return pd.read_csv(path, dtype=str, keep_default_na=False).replace(f"^'{FORMULA}", r"\1", regex=True)
