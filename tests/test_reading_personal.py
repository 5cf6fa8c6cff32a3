"""A person's own ratings, and files of ids."""
# ruff: noqa: F811  (fixtures are imported, and then named as arguments)

import pandas as pd
import pytest
from test_reading import write  # noqa: F401

import helpers as h
from helpers.checks import InputError
from helpers.reading.lists import read_item_file, read_pair_file
from helpers.reading.personal import match_personal, read_personal

TITLES = [
    "Dune (1984)",
    "Dune (2021)",
    "Matrix, The (1999)",
    "Amélie (Le Fabuleux) (2001)",
    "=1+1",
    "1917 (2019)",
    "Meteor",
]
FILMS = pd.DataFrame({"item": [1, 2, 3, 4, 5, 6, 1917], "title": TITLES})
DATA = h.load(FILMS.assign(user=1, rating=[0.5, 5, 3, 3, 3, 3, 3]))
FILES = {
    "letterboxd": (
        "Date,Name,Year,Letterboxd URI,Rating\n,Dune,2021,x,4.5\n,The Matrix,2000,x,0.5\n,1917,2019,x,3\n"
        ",Amelie,1950,x,2\n,Heat,1995,x,2\n,Dune,1984,x,\n",
        {2: 4.5, 3: 0.5, 6: 3},
        ["Amelie", "Heat"],
    ),
    "imdb": (
        "Const,Your Rating,Date Rated,Title,Original Title,URL,Title Type,IMDb Rating,Year,Genres,Release Date\n"
        'tt1,10,2024-01-01,Dune,Dune,x,Movie,6.3,1984,"Action, Sci-Fi",1984-12-03\n'
        "tt2,7,,Amélie,Le F,x,Movie,8,2001,,\n",
        {1: 5, 4: 3.5},
        [],
    ),
    "goodreads": (
        "Book Id,Title,My Rating,Average Rating,Year Published,Original Publication Year,Exclusive Shelf\n"
        '3,"Dune (Dune, #1)",5,4,2019,1965,read\n1,The Matrix,0,4,,,to-read\n2,Meteor,1,3,,,read\n',
        {1: 5, 1917: 0.5},
        [],
    ),
    "ours": (
        "item,title,year,rating,rank,predicted_rating\n"
        "2,Dune (2021),2021,4,,\n5,'=1+1,,2,,\n3,,,1,,\n4,Amélie,,,1,4.2\n",
        {2: 4, 5: 2, 3: 1},
        [],
    ),
    "ours, from other data": ("item,title,year,rating\n1,The Matrix,1999,4\n2,Heat,1995,3\n", {3: 4}, ["Heat"]),
    "titles": ("movie;score\n1917;4,5\nDune;3\nDune (1984);2\n", {6: 4.5, 1: 2}, ["Dune"]),
    "ids": ("item,rating\n1917,4\n8,3\n1917,2\n", {1917: 2}, ["8"]),
    "no header": ("Meteor,4\nThe Matrix,3\n", {1917: 4, 3: 3}, []),
}


@pytest.mark.parametrize("name", FILES)
def test_personal_files(write, name):
    content, matched, lacking = FILES[name]
    assert match_personal(read_personal(write(content)), DATA) == (matched, lacking)


def test_a_personal_file_needs_ratings(write):
    with pytest.raises(InputError, match="cannot find your ratings"):
        read_personal(write("Date,Name,Year,Letterboxd URI\n,Dune,2021,x\n"))


@pytest.mark.parametrize("header", ["", "user,item\n", "User ID,movieId\n"])
def test_pairs_keep_their_ids_order_and_repeats(write, header):
    pairs = [["u9", "007"], ["u1", "12345678901234567891"], ["u9", "007"]]
    assert (
        read_pair_file(write(header + "".join(",".join(pair) + "\n\n" for pair in pairs))).to_numpy().tolist() == pairs
    )


def test_pairs_with_times(write):
    assert read_pair_file(write("item,date,user\n5,1980-01-01,2\n")).to_numpy().tolist() == [[2, 5, 315_532_800]]
    with pytest.raises(InputError, match="line 3: the pair lacks"):
        read_pair_file(write("user,item\n1,2\n3,\n"))


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        ("9\n007\n9\n", ["9", "007"]),
        ("movieId\n9\n\n7\n", [9, 7]),
        ("red hat\nblue hat\n", ["red hat", "blue hat"]),
        ("title,id\nHeat,6\n", [6]),
        ("5\n", [5]),
    ],
)
def test_item_lists(write, content, ids):
    assert list(read_item_file(write(content))) == ids
