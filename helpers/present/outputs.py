"""Sentences, tables and recorded numbers, as notebook outputs."""

import math
import re
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import display

from helpers.evaluation.bootstrap import Estimate
from helpers.present.words import fixed, plain, span


def say(*sentences: str) -> None:
    """A paragraph of Markdown. Pass users' text through `plain`."""
    if paragraph := _joined(sentences):
        display({"text/markdown": paragraph}, raw=True)


def finding(*sentences: str) -> None:
    """The chapter's conclusion, which the report's summary collects."""
    text = _joined(sentences)
    display({"text/markdown": f"> **Finding.** {text}"}, raw=True, metadata={"finding": text})


def record(**figures: Any) -> None:
    """Keep figures for results.json, at full precision."""
    display({"text/markdown": ""}, raw=True, metadata={"figures": _as_json(figures)})


def table(frame: pd.DataFrame, caption: str, name: str | None = None, digits: int | Mapping[str, int] = 4) -> None:
    """A captioned table, recorded under `name`. Text is shown as typed, and a missing figure as a dash.

    The index is shown if it has a name. Columns whose names start with "share" are percentages.
    """
    frame = frame.reset_index() if frame.index.name else frame
    columns = {}
    for header, cells in frame.items():
        places = digits.get(str(header), 4) if isinstance(digits, Mapping) else digits
        columns[str(header)] = [_cell(cell, places, str(header).lower().startswith("share")) for cell in cells]
    is_text = [any(isinstance(cell, str | list) for cell in cells) for _, cells in frame.items()]
    rows = [map(plain, columns), [":--" if text else "--:" for text in is_text], *zip(*columns.values())]
    figures = {name: _as_json(frame.to_dict("records"))} if name else {}
    captioned({"text/markdown": "\n".join(f"| {' | '.join(row)} |" for row in rows)}, caption, figures=figures)


def captioned(content: dict[str, str], caption: str, **metadata: Any) -> None:
    """The report numbers the caption and sets it with its content. JupyterLab gets it as a line below."""
    caption = _joined([caption])
    display(content, raw=True, metadata={"caption": caption, **metadata})
    display({"text/markdown": f"*{caption}*"}, raw=True, metadata={"lab_only": True})


def _joined(sentences: Any) -> str:
    return re.sub(r"\s+", " ", " ".join(sentences)).strip()


def _cell(cell: Any, digits: int, is_share: bool) -> str:
    if isinstance(cell, Estimate):
        return (
            f"{fixed(cell.value, digits)} ({span(cell, digits)})".replace(" to ", "&nbsp;to&nbsp;")
            if math.isfinite(cell.value)
            else "–"
        )
    if isinstance(cell, list):
        return "; ".join(map(plain, cell)) or "–"
    if pd.isna(cell):
        return "–"
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    if isinstance(cell, int | np.integer):
        return f"{cell:,}".replace("-", "−")
    if isinstance(cell, Real):
        return f"{fixed(100 * float(cell), 1)}%" if is_share else fixed(float(cell), digits)
    return plain(cell)


def _as_json(value: Any) -> Any:
    if isinstance(value, Estimate):
        value = value._asdict()
    if isinstance(value, Mapping | pd.Series):
        return {str(key): _as_json(each) for key, each in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_as_json(each) for each in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if value is pd.NA or (isinstance(value, float) and not math.isfinite(value)) else value
