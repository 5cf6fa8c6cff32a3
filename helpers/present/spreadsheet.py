"""Tables for people to open in a spreadsheet."""

import os
import re
import tempfile
from pathlib import Path

import pandas as pd

# Text that already starts with apostrophes gets one more, so that taking one off always gives back what was there.
FORMULA = r"('*(?:\s*[=+\-@]|[\t\r]))"


def save_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write a CSV file whole or not at all, for its owner alone. Text that looks like a formula gets an apostrophe."""
    guarded = frame.copy(deep=False)
    for name, cells in frame.select_dtypes(exclude=["number", "bool"]).items():
        risky = {text: f"'{text}" for text in cells.unique() if isinstance(text, str) and re.match(FORMULA, text)}
        guarded[name] = cells.mask(cells.isin(risky), cells.map(risky)) if risky else cells
    with tempfile.TemporaryDirectory(dir=Path(path).parent) as folder:
        draft = Path(folder, "draft.csv")
        # Without the mark, Excel garbles accents. With these line ends, a carriage return in a cell is quoted.
        guarded.to_csv(draft, index=False, encoding="utf-8-sig", lineterminator="\r\n")
        draft.chmod(0o600)
        os.replace(draft, path)


def read_saved(path: Path) -> pd.DataFrame:
    """What `save_table` was given, with every cell as text."""
    return pd.read_csv(path, dtype=str, keep_default_na=False).replace(f"^'{FORMULA}", r"\1", regex=True)
