"""Every chapter on data that is valid but odd. Cells run in this process, which is quicker than a kernel each."""

import re
import warnings

import nbformat
import numpy as np
import pytest
from support import ROOT, planted

from helpers.present import outputs

FEW = planted(20, 25, 0.4).head(200).assign(rating=lambda frame: frame["rating"].round())
ODD = {
    "200 ratings": FEW.assign(timestamp=1e9 + 9e4 * np.arange(len(FEW)), genres="Drama", year=1990),
    "one rating per user": FEW.assign(user=range(len(FEW))),
    "all equal": FEW.assign(rating=4),
    "three items, thumbs": planted(60, 3, 1).assign(rating=lambda frame: frame["rating"] > 3),
}


def run_chapters(frame, monkeypatch):
    shown = []
    monkeypatch.setattr(outputs, "display", lambda content, **_: shown.append(content.get("text/markdown", "")))
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
    for path in sorted((ROOT / "notebooks").glob("*.ipynb")):
        names = {}
        for cell in nbformat.read(path, 4).cells:
            if cell.cell_type == "code":
                exec(compile(cell.source, f"{path.name}: {cell.source[:50]!r}", "exec"), names)
            if "parameters" in cell.metadata.get("tags", []):
                names.update(dataset=frame, seeds=2, rounds=2, draws=12)
    return shown


@pytest.mark.parametrize("name", ODD)
def test_every_chapter_ends_in_a_finding_with_no_nan(name, monkeypatch):
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        shown = run_chapters(ODD[name], monkeypatch)
    assert sum(text.startswith("> **Finding.**") for text in shown) == 13
    assert not [text for text in shown if re.search(r"(?i)\b(nan|inf|undefined)\b", text)]
