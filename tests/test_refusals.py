"""A bad file gets one message with its name, the cause and the line."""

import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest

import helpers as h
from helpers.reading import sources

HEAD = "user,item,rating\n1,1,3\n\n2,1,4\n"
DATED = "user,item,rating,date\n"


def zipped(**files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(f"{name}.csv", text)
    return content.getvalue()


CASES = {
    "empty.csv": ("", "empty"),
    "header.csv": ("user,item,rating\n", "no rows"),
    "cut.csv": (HEAD + "3,1", "line 5: 2 fields where 3"),
    "long.csv": (HEAD + "3,1,4,5\n4,1,2\n", "line 5: 4 fields where 3"),
    "word.csv": (HEAD + "3,1,great\n", "line 5: 'great' is not a finite number"),
    "infinite.csv": (HEAD + "3,1,inf\n", "line 5: 'inf'"),
    "huge.csv": (HEAD + "3,1,1e999\n", "line 5: '1e999'"),
    "thousands.csv": (HEAD + '3,1,"1,234"\n', "line 5.*decimal comma"),
    "nobody.csv": (HEAD + ",1,2\n", "line 5: the rating has no user"),
    "rounded.csv": (HEAD + "3,9.78031E+12,2\n", "line 5.*spreadsheet has rounded"),
    "unclosed.csv": ('user,item,rating,note\n1,1,3,ok\n2,1,4,"oops\n3,1,5,ok\n', "line 3: a quote opens"),
    "stray.csv": ('user,item,rating,note\n1,1,3,"oops\n2,1,4,ok\n3,1,5,5" tall\n', "line 2: a quote opens"),
    "bare-infinite.csv": ("1,1,3\n2,1,inf\n", "line 2: 'inf'"),
    "unrated.csv": ("user,item,rating\n1,1,\n", "no row has a rating"),
    "narrow.csv": ("1,2\n3,4\n", "fewer than 3 columns"),
    "names.csv": ("a,b,c\n1,2,3\n", "cannot tell which column.*--columns"),
    "rivals.csv": ("user,item,rating,score\n1,2,3,4\n", "'rating' and 'score' could each be the rating"),
    "rating-first.csv": ("3.5,1,1\n4.5,1,2\n", "cannot be told apart"),
    "time-third.csv": ("1,1,978300760,4\n1,2,978300761,5\n", "cannot be told apart"),
    "counter.csv": ("0,1,1,4\n1,1,2,5\n", "cannot be told apart"),
    "days.csv": (DATED + "1,1,3,01/02/2024\n1,2,3,03/04/2024\n", "line 2.*--date-order"),
    "both-ways.csv": (DATED + "1,1,3,13/02/2024\n1,2,3,02/13/2024\n", "line 3.*day first"),
    "never.csv": (DATED + "1,1,3,2024-01-01\n1,2,3,soon\n", "line 3: 'soon' is not a time"),
    "binary.csv": (bytes(range(256)), "not text"),
    "cut.csv.gz": (gzip.compress(HEAD.encode())[:-9], "truncated"),
    "cut.zip": (zipped(ratings=HEAD)[:-30], "truncated"),
    "two.zip": (zipped(a=HEAD, b=HEAD), "several tables"),
    "cut.xlsx": (b"PK\x03\x04", "truncated"),
    "cut.parquet": (b"PAR1", "truncated"),
}


@pytest.mark.parametrize("name", CASES)
def test_bad_files(tmp_path, name):
    content, message = CASES[name]
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        h.load(tmp_path / name)


def test_a_mistyped_name_gets_the_nearest():
    with pytest.raises(ValueError, match="no such file.*Did you mean 'filmtrust'"):
        h.load("flimtrust")


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.zip", zipped(ratings=HEAD * 99)), ("a.gz", gzip.compress(HEAD.encode() * 99))],
    ids=["zip", "gzip"],
)
def test_an_archive_may_not_unpack_past_the_limit(tmp_path, monkeypatch, name, content):
    monkeypatch.setattr(sources, "LARGEST_UNPACKED", 1000)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match="more than the limit"):
        h.load(tmp_path / name)


def test_bad_frames():
    frame = pd.DataFrame({"user": [1, 2], "item": [1, 1], "rating": [3.0, 4.0]})
    with pytest.raises(ValueError, match="row 2: 'inf' is not a finite"):
        h.load(frame.assign(rating=[3, np.inf]))
    with pytest.raises(ValueError, match="too long to be exact"):
        h.load(frame.assign(user=[1e17, 2]))
    with pytest.raises(ValueError, match="none of its ids"):
        h.load(frame, items=pd.DataFrame({"item": [5], "title": ["Other"]}))
    with pytest.raises(ValueError, match="too few to split"):
        h.split(h.load(frame), 0.1)
    with pytest.raises(ValueError, match="test_share"):
        h.split(h.load(frame), 1.5)
