"""Sentences, tables and recorded numbers, as notebook outputs."""

import math
import re
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import display

from helpers.evaluation.bootstrap import Estimate, fixed
from helpers.evaluation.scores import Score
from helpers.present.words import count, plain

FEWEST_ROWS = 30  # an RMSE of fewer is uncertain by a quarter of itself or more
Digits = int | str  # decimals, or a format such as ".1%"


def say(text: str, when: Any = True) -> None:
    """A paragraph of Markdown, if `when` holds. Pass users' text through `plain`."""
    if when:
        display({"text/markdown": _flowed(text)}, raw=True)


def enough(condition: Any, notice: str) -> bool:
    """Whether the data allows a section. If not, the notice takes its place."""
    say(f"*{_flowed(notice)}*", when=not condition)
    return bool(condition)


def agree(own: Any, package: Any, what: str, within: float = 1e-6) -> None:
    """Say whether a notebook's own figures are the package's. It never raises, so that a reader can experiment."""
    if isinstance(own, pd.Series) and isinstance(package, pd.Series):
        package = package.reindex(own.index)
    own, package = (np.array(each, float).ravel() for each in (own, package))
    alike = own.shape == package.shape
    gap = np.where(np.isnan(own) & np.isnan(package), 0, np.abs(own - package)).max(initial=0) if alike else np.nan
    agrees = bool(gap <= within)
    verdict = "agree on" if agrees else f"**differ** by up to {gap:.2g} on" if gap > 0 else "**differ** on"
    line = f"*Checked: these lines and the package {verdict} {what}.*"
    display({"text/markdown": line}, raw=True, metadata={"agrees": agrees})


def finding(*sentences: str, rows: int | None = None, remember: tuple[int, str] | None = None) -> None:
    """The chapter's conclusion, which the report's summary collects, unless it rests on too few held-out `rows`.

    `remember` is a rank and one sentence in plain words. The summary leads with the three of lowest rank.
    """
    text = _flowed(" ".join(sentences))
    if rows is not None and rows < FEWEST_ROWS:
        text, remember = f"This question can be put to only {count(rows, 'held-out rating')}: too few to say.", None
    lead = {"remember": {"rank": remember[0], "text": _flowed(remember[1])}} if remember else {}
    display({"text/markdown": f"> **Finding.** {text}"}, raw=True, metadata={"finding": text, **lead})


def record(credit: str | None = None, **figures: Any) -> None:
    """Keep figures for results.json, at full precision. `credit` is for the cover, and names any other data used."""
    metadata = {"figures": _as_json(figures)} | ({"credit": credit} if credit else {})
    display({"text/markdown": ""}, raw=True, metadata=metadata)


def table(
    frame: pd.DataFrame, caption: str, name: str | None = None, digits: Digits | Mapping[str, Digits] = 4
) -> None:
    """A captioned table, recorded under `name`. Text is shown as typed, and a missing figure as a dash.

    The index is shown if it has a name. `digits` serves every column, or names those that do not take four.
    """
    frame = frame.reset_index() if frame.index.name else frame
    columns = {}
    for header, cells in frame.items():
        places = digits.get(str(header), 4) if isinstance(digits, Mapping) else digits
        columns[str(header)] = [_cell(cell, places if isinstance(places, str) else f",.{places}f") for cell in cells]
    is_text = [any(isinstance(cell, str | list) for cell in cells) for _, cells in frame.items()]
    rows = [map(plain, columns), [":--" if text else "--:" for text in is_text], *zip(*columns.values())]
    figures = {name: _as_json(frame.to_dict("records"))} if name else {}
    captioned({"text/markdown": "\n".join(f"| {' | '.join(row)} |" for row in rows)}, caption, figures=figures)


def captioned(content: dict[str, str], caption: str, **metadata: Any) -> None:
    """The report numbers the caption and sets it with its content. JupyterLab gets it as a line below."""
    caption = _flowed(caption)
    display(content, raw=True, metadata={"caption": caption, **metadata})
    display({"text/markdown": f"*{caption}*"}, raw=True, metadata={"lab_only": True})


def _flowed(text: str) -> str:
    return re.sub(r"[ \n]+", " ", text).strip()


def _cell(cell: Any, spec: str) -> str:
    if isinstance(cell, Estimate | Score):
        return format(cell, spec).replace(" to ", "&nbsp;to&nbsp;")
    if isinstance(cell, list):
        return "; ".join(map(plain, cell)) or "–"
    if pd.isna(cell):
        return "–"
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    if isinstance(cell, Real):
        return fixed(float(cell), ",.0f" if isinstance(cell, int | np.integer) else spec)
    return plain(cell)


def _as_json(value: Any) -> Any:
    if isinstance(value, Estimate):
        value = value._asdict()
    if isinstance(value, Score):
        value = value.rmse
    if isinstance(value, pd.Timestamp):
        value = value.isoformat()
    if isinstance(value, Mapping | pd.Series):
        return {str(key): _as_json(each) for key, each in value.items()}
    if isinstance(value, list | tuple | np.ndarray | pd.Index):
        return [_as_json(each) for each in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if value is pd.NA or (isinstance(value, float) and not math.isfinite(value)) else value
