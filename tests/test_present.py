"""Verdicts in words, files for spreadsheets, and the explorer without a browser."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import helpers as h
from helpers import present as show
from helpers.present.spreadsheet import read_saved, save_table


@pytest.mark.parametrize(
    ("gain", "words"),
    [
        ((0.2, 0.1, 0.3), "beats it by 0.20 (95% interval 0.10 to 0.30)"),
        ((-0.2, -0.4, -0.1), "trails it by 0.20 (95% interval 0.10 to 0.40)"),
        ((-0.1, -0.3, 0.1), "cannot be told apart from it (a gain of −0.10, 95% interval −0.30 to 0.10)"),
        ((0, 0, 0), "ties with it"),
        ((0.5, -np.inf, np.inf), "cannot be compared with it on so few ratings"),
    ],
)
def test_verdicts(gain, words):
    assert show.versus(h.Estimate(*gain), "it", 2) == words


def test_a_change_has_the_right_direction():
    said = [show.change(1, after, 2) for after in (0.9, 1.1, 1.001)]
    assert said == ["falls from 1.00 to 0.90", "rises from 1.00 to 1.10", "stays at 1.00"]


@pytest.mark.parametrize(
    ("theirs", "agrees"), [([1, np.nan], True), ([1.1, np.nan], False), ([1, 2], False), ([1], False)]
)
def test_agreement_is_measured(theirs, agrees, monkeypatch):
    noted = []
    monkeypatch.setattr("helpers.present.outputs.display", lambda _, raw, metadata: noted.append(metadata["agrees"]))
    show.agree([1, np.nan], theirs, "it")
    assert noted == [agrees]


@given(st.lists(st.text("=+-@' \t\r\n,\"0é", min_size=1), min_size=1))
def test_saved_text_is_never_a_formula_and_comes_back_whole(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("saved") / "table.csv"
    save_table(pd.DataFrame({"number": -1.5, "text": texts}), path)
    written = pd.read_csv(path, dtype=str, keep_default_na=False)
    assert not written["text"].str.lstrip().str.startswith(("=", "+", "-", "@")).any()
    assert read_saved(path).to_dict("list") == {"number": ["-1.5"] * len(texts), "text": texts}


@pytest.fixture(scope="module")
def model(sample):
    return h.Biases().fit(sample)


def rate(explorer, text, value):
    explorer.search.value, explorer.rating.value = text, value
    explorer.rate.click()


@pytest.mark.parametrize(("typed", "first"), [("up", "Up (2009)"), ("harry poter", "Harry Potter")])
def test_the_explorer_finds_what_was_meant(model, tmp_path, typed, first):
    explorer = show.Explorer(model, path=tmp_path / "mine.csv")
    explorer.search.value = typed
    assert explorer.matches.label.startswith(first)
    assert not explorer.ratings
    assert not list(tmp_path.iterdir())


def test_ratings_are_saved_changed_and_resumed(model, sample, tmp_path):
    explorer = show.Explorer(model, path=tmp_path / "mine.csv")
    for text, value in [("toy story", 5), ("fargo", 1), ("jumanji", 2)]:
        rate(explorer, text, value)
    explorer.rated.index = 1
    explorer.rating.value = 4
    explorer.rate.click()
    explorer.rated.index = 2
    explorer.forget.click()
    assert show.Explorer(model, path=tmp_path / "mine.csv").ratings == {1: 5, 608: 4}
    assert show.own_ratings(tmp_path / "mine.csv", sample) == {1: 5, 608: 4}
    assert pd.read_csv(tmp_path / "mine.csv")["rank"].count() == 10


def test_the_explorer_loses_nothing_that_a_file_held(model, tmp_path):
    path = tmp_path / "mine.csv"
    path.write_text("item,title,year,rating,rank,predicted_rating\n1,=A book,1999,9,,\n", "utf-8")
    rate(show.Explorer(model, path=path), "fargo", 3)
    assert read_saved(path).query("rating != ''")["title"].tolist() == ["Fargo", "=A book"]
    path.write_text("Name,Rating\nFargo,3\n", "utf-8")
    with pytest.raises(ValueError, match="would be lost"):
        show.Explorer(model, path=path)
