"""The layouts of the field's well-known files, with made-up values."""
# ruff: noqa: F811  (fixtures are imported, and then named as arguments)

import gzip
import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from test_reading import as_if_large, csv, write  # noqa: F401

import helpers as h
from helpers.checks import InputError

rng = np.random.default_rng(1)
user, item = np.nonzero(rng.random((20, 8)) < 0.65)
DAYS = pd.Timestamp("2005-01-01") + pd.to_timedelta(rng.integers(0, 900, len(user)), "D")
TRUE = pd.DataFrame({"user": user + 1, "item": item + 1, "rating": rng.integers(1, 6, len(user)).astype(float)})
TRUE["timestamp"] = (DAYS - pd.Timestamp(0)) // pd.Timedelta("1s")
AMAZON = TRUE.assign(user=TRUE["user"].map("A{:02}MADEUPUSER".format), item=TRUE["item"].map("B00MADEU{:02}".format))
IDS = np.arange(1, 9)
BOOKS = pd.DataFrame({"id": IDS, "title": [f"Book {each}" for each in IDS], "year": 1990 + IDS})
HEADLINES = rng.choice(["Good stuff", "Meh", "Five Stars"], len(TRUE))
NONE = TRUE.drop(columns="timestamp")


def assert_same(ratings, expected=TRUE):
    assert sorted(ratings.to_frame().to_numpy().tolist()) == sorted(expected.to_numpy().tolist())


def assert_books(ratings):
    assert ratings.items[["title", "year"]].to_numpy().tolist() == BOOKS[["title", "year"]].to_numpy().tolist()


def json_lines(frame):
    return frame.to_json(orient="records", lines=True)


@pytest.mark.parametrize(
    "others",
    [
        {"book_id": [5001, 3, 5003, 1, 5005, 2, 5007, 5008], "isbn13": "9.78E+12"},
        {"movieId": IDS + 100, "author_id": 1},
        {"episodes": IDS[::-1], "rating": 4.5, "score": 3},
        {"Unnamed: 0": IDS[::-1]},
    ],
)
def test_titles_join_on_the_column_that_covers_the_ratings(write, others):
    books = BOOKS.rename(columns={"year": "original_publication_year"}).assign(original_title="Other", **others)
    write(csv(books.iloc[:, ::-1]), "books.csv")
    assert_books(h.load(write(csv(TRUE.rename(columns={"item": "book_id"})), "ratings.csv")))


def test_of_two_columns_that_cover_the_ratings_the_better_named_wins():
    assert_books(h.load(TRUE, BOOKS.assign(id=IDS[::-1], item_id=IDS)))
    assert_books(h.load(TRUE, BOOKS.rename(columns={"id": "MAL_ID", "title": "Name"})))


def test_titles_from_another_id_space(write):
    books, ratings = write(csv(BOOKS.assign(id=IDS + 6)), "books.csv"), write(csv(TRUE), "ratings.csv")
    with pytest.raises(InputError, match=r'cover only \d\d% .*--item-columns "item=id"'):
        h.load(ratings, books)
    nearby = h.load(ratings)
    assert nearby.items["title"].isna().all() and "books.csv was left out" in " ".join(nearby.how_read)
    assert h.load(ratings, books, item_columns="item=id").titles[7] == "Book 1"


def test_item_columns():
    books = BOOKS.set_axis(["nr", "label", "when"], axis=1)
    with pytest.raises(InputError, match="--item-columns"):
        h.load(TRUE, books)
    for named in ("item=nr,title=label,year=when", {"item": 1, "title": 2, "year": 3}):
        assert_books(h.load(TRUE, books, item_columns=named))
    with pytest.raises(InputError, match="--items"):
        h.load(TRUE, item_columns="item=nr")


def test_items_that_nobody_rated_are_kept():
    some = TRUE[~TRUE["item"].isin([1, 5])]
    ratings = h.load(some, BOOKS)
    assert_books(ratings)
    assert_same(ratings, some)
    assert (ratings.n_items, ratings.fingerprint) == (6, h.load(some).fingerprint)


def test_a_table_keyed_by_title():
    ratings = h.load(TRUE.assign(item="Book " + TRUE["item"].astype(str)), BOOKS)
    assert_books(ratings)


@pytest.mark.parametrize(
    "genres",
    ["War, Sci Fi", "War|Sci Fi", "['War', 'Sci Fi']", "[{'id': 1, 'name': 'War'}, {'id': 2, 'name': 'Sci Fi'}]"],
)
def test_genres(genres):
    assert set(h.load(TRUE, BOOKS.assign(genres=genres)).items["genres"]) == {"War|Sci Fi"}


def netflix(rows):
    films = rows.assign(timestamp=pd.to_datetime(rows["timestamp"], unit="s")).groupby("item")
    return "".join(f"{film}:\n{csv(part.drop(columns='item'), header=False)}" for film, part in films)


def test_netflix(write, tmp_path, as_if_large):
    titles = csv(BOOKS[["id", "year", "title"]], header=False)
    write(netflix(TRUE[TRUE["item"] < 4]), "kaggle/combined_data_1.txt")
    write(netflix(TRUE[TRUE["item"] >= 4]).replace("\n", "\r\n"), "kaggle/combined_data_2.txt")
    for film, rows in TRUE.groupby("item"):
        write(netflix(rows), f"prize/training_set/mv_{film:07}.txt")
    for folder in ("kaggle", "prize"):
        write(titles, f"{folder}/movie_titles.txt")
        write("1:\n7\n", f"{folder}/probe.txt")
        assert_same(h.load(tmp_path / folder))
        assert_books(h.load(tmp_path / folder))
    odd = write(titles.replace("Book 6", "Book, Again, 6").replace("1992", "NULL"))
    assert h.load(TRUE, odd).items.loc[6, "title"] == "Book, Again, 6"
    assert h.load(TRUE, odd).items["year"].isna().sum() == 1
    with pytest.raises(InputError, match=f"line {len(TRUE) + 9}: 'x' is not"):
        h.load(write(netflix(TRUE) + "9,x,2005-01-01\n"))


def test_an_unquoted_comma_is_refused_unless_the_title_is_last(write):
    with pytest.raises(InputError, match="line 7: 4 fields where 3"):
        h.load(TRUE, write(csv(BOOKS).replace("Book 6", "Book, Again")))


def test_a_reviews_headline_is_no_title(write):
    reviews = AMAZON.assign(title=HEADLINES, text="Words.", year=DAYS.year).rename(columns={"item": "asin"})
    lone = reviews.drop_duplicates("asin").drop(columns="year")
    for source in (
        reviews,
        write(csv(reviews)),
        write(json_lines(reviews), "r.jsonl"),
        lone,
        lone.drop(columns="text").rename(columns={"title": "summary"}),
    ):
        assert h.load(source).items.isna().all(axis=None)
    assert h.load(AMAZON, reviews).items["title"].isna().all()
    with pytest.raises(InputError, match="which column is the item"):
        h.load(reviews.rename(columns={"asin": "listing"}))
    assert_books(h.load(TRUE.merge(BOOKS, left_on="item", right_on="id").drop(columns="id").assign(text="Words.")))


def isbn(number):
    return f"{number:09}" + "0123456789X"[sum(at * int(digit) for at, digit in enumerate(f"{number:09}", 1)) % 11]


@pytest.mark.parametrize(
    ("users", "items"),
    [
        ("A{:02}MADEUPUSER".format, "B00MADEU{:02}".format),
        ("A{:02}MADEUPUSER".format, "{:010}".format),
        (int, "B00MADEU{:02}".format),
        (int, lambda number: isbn(155_000_000 + number)),
        (int, "tt{:07}".format),
        ("user_{}".format, int),
        ("U{}".format, "P{}".format),
        (int, "item-{}".format),
    ],
)
def test_ids_show_which_side_comes_first(write, users, items):
    frame = TRUE.assign(user=TRUE["user"].map(users), item=TRUE["item"].map(items))
    for order in (["item", "user"], ["user", "item"]):
        ratings = h.load(write(csv(frame[[*order, "rating", "timestamp"]], header=False)))
        assert (ratings.n_users, ratings.n_items) == (20, 8) and ratings.times is not None


def test_ids_that_may_be_isbns_are_asked_about(write):
    file = write(csv(TRUE.assign(user=TRUE["user"].map("{:010}".format)), header=False))
    with pytest.raises(InputError, match="cannot be told apart"):
        h.load(file)
    assert h.load(file, columns="user=1").n_users == 20


def test_naming_by_position_keeps_the_times(write):
    file = write(csv(TRUE[["item", "user", "rating", "timestamp"]], header=False))
    assert_same(h.load(file, columns="user=2,item=1,rating=3"))
    assert_same(h.load(file, columns="user=2,item=1"))
    assert_same(h.load(file, columns="user=2,item=1,rating=3,timestamp="), NONE)
    foreign = write(csv(TRUE.set_axis(["wer", "was", "note", "wann"], axis=1)))
    assert_same(h.load(foreign, columns="user=1,item=2,rating=3"))
    more = write(csv(TRUE.assign(review=np.arange(len(TRUE)) + 30_000, timestamp=DAYS), header=False))
    assert_same(h.load(more, columns="user=1,item=2,rating=3"))


def test_json(write):
    older = AMAZON.set_axis(["reviewerID", "asin", "overall", "unixReviewTime"], axis=1)
    older = older.assign(helpful=[[0, 1]] * len(TRUE), reviewTime="01 2, 2012", vote="2", style=[{"a": 1}] * len(TRUE))
    yelp = AMAZON.set_axis(["user_id", "business_id", "stars", "date"], axis=1).assign(
        date=DAYS.astype(str), text="a\nb"
    )
    for content, name in [
        (json_lines(older), "a.json"),
        (gzip.compress(json_lines(older).encode()), "a.json.gz"),
        ("\ufeff" + json_lines(yelp).replace("\n", "\r\n\r\n"), "a.txt"),
        (json.dumps(yelp.to_dict("records"), indent=1), "a.json"),
        ("\n".join(map(repr, older.to_dict("records"))), "a.json"),
    ]:
        assert_same(h.load(write(content, name)), AMAZON)
    mixed = '{"user": 12345678901234567891, "item": 1, "rating": 3}\n{"item": "007", "user": "b", "rating": "4"}\n'
    assert h.load(write(mixed)).to_frame().to_numpy().tolist() == [["12345678901234567891", "1", 3], ["b", "007", 4]]
    with pytest.raises(InputError, match="line 2: this is not a whole JSON object"):
        h.load(write(mixed[:-9]))
    with pytest.raises(InputError, match="one JSON object for each row"):
        h.load(write(TRUE.to_json()))


def test_yelp(write):
    places = BOOKS.set_axis(["business_id", "name", "year"], axis=1).assign(stars=4.5, categories="Bars, Pubs")
    write(json_lines(places), "yelp_academic_dataset_business.json")
    write('{"user_id": 1, "name": "Ann"}', "yelp_academic_dataset_user.json")
    reviews = TRUE.set_axis(["user_id", "business_id", "stars", "date"], axis=1).assign(review_id=7)
    assert_books(h.load(write(json_lines(reviews), "yelp_academic_dataset_review.json").parent))


def test_recbole(write):
    films = BOOKS.set_axis(["item_id:token", "movie_title:token_seq", "release_year:token"], axis=1)
    write(csv(films.assign(**{"class:token_seq": "Comedy Drama"}), sep="\t"), "toy.item")
    write("user_id:token\tage:token\n1\t30\n", "toy.user")
    names = ["user_id:token", "item_id:token", "rating:float", "timestamp:float"]
    file = write(csv(TRUE.set_axis(names, axis=1), sep="\t"), "toy.inter")
    for ratings in (h.load(file), h.load(file.parent)):
        assert_same(ratings)
        assert_books(ratings)
        assert list(ratings.genres) == ["Comedy", "Drama"]


@pytest.mark.parametrize("title", ['Tales of "Nobody"; A Sequel', 'A 12"', 'C:\\ "x"', "C:\\", '"Hi", she said'])
@pytest.mark.parametrize("escaped", [False, True])
def test_quotes_in_titles(write, title, escaped):
    inner = title.replace("\\", "\\\\").replace('"', '\\"') if escaped and '"' in title else title.replace('"', '""')
    books = csv(BOOKS, sep=";", quoting=1).replace("Book 2", inner).replace("Book 1", "Salt &amp; Book&copy 1")
    assert list(h.load(TRUE, write(books)).titles[:3]) == ["Salt & Book&copy 1", title, "Book 3"]


def test_tabs_with_no_quoting(write):
    books = csv(BOOKS, sep="\t").replace("Book 2", '"Giliap').replace("Book 5", 'A 12" Single')
    assert list(h.load(TRUE, write(books)).titles[[2, 3, 5]]) == ['"Giliap', "Book 3", 'A 12" Single']
    assert h.load(TRUE, write(books.replace("Book 1", '"Up').replace('12"', "12"))).items["title"].notna().all()


def test_a_description_in_json_is_no_rival(write):
    write('{"title": "My data"}', "datapackage.json")
    assert_same(h.load(write(csv(TRUE)).parent))


def test_a_zip_with_backslashes(write):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("export\\ratings.csv", csv(TRUE))
        archive.writestr("export\\movies.csv", csv(BOOKS))
    assert_books(h.load(write(packed.getvalue(), "a.zip")))


def test_a_hidden_sheet_is_no_rival(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        TRUE.to_excel(book, sheet_name="Data", index=False)
        TRUE[:9].to_excel(book, sheet_name="Old ratings", index=False)
        book.sheets["Old ratings"].sheet_state = "hidden"
    assert_same(h.load(tmp_path / "a.xlsx"))


MATRIX = TRUE.pivot(index="user", columns="item", values="rating")
MATRICES = {
    "pivot": csv(MATRIX, index=True),
    "blank corner": csv(MATRIX.rename_axis(None), index=True),
    "from R": csv(MATRIX, index=True, index_label=False, sep=" ", na_rep="NA"),
    "bare": csv(MATRIX, header=False),
    "no users": csv(MATRIX),
    "no header": csv(MATRIX, header=False, index=True),
    "turned": csv(MATRIX.T, index=True),
    "padded title above": "Our survey,,,,,,,,\n" + csv(MATRIX, index=True).replace("\n5,", "\n,,,,,,,,\n5,"),
    "title above": "Our survey\n" + csv(MATRIX, index=True, sep=";", decimal=","),
}


@pytest.mark.parametrize("name", MATRICES)
def test_matrices(write, name):
    assert_same(h.load(write(MATRICES[name]), wide=True), NONE)
    with pytest.raises(InputError, match="8 fields" if name == "from R" else "--wide"):
        h.load(write(MATRICES[name]))


def test_matrices_as_frames():
    with pytest.raises(InputError, match="Leave out --wide"):
        h.load(TRUE, wide=True)
    for matrix in (
        MATRIX,
        MATRIX.rename_axis(None),
        MATRIX.reset_index(),
        TRUE.pivot(index="user", columns="item", values=["rating"]),
    ):
        assert_same(h.load(matrix, wide=True), NONE)


def test_matrices_with_a_code_for_unrated(write):
    jester = write(csv(pd.concat([MATRIX.count(axis=1), MATRIX.fillna(99)], axis=1), header=False))
    with pytest.raises(InputError, match="99 stands apart.*--scale 1,5"):
        h.load(jester, wide=True)
    assert_same(h.load(jester, wide=True, scale="1,5"), NONE)
    assert_same(h.load(write(csv(MATRIX.fillna(0), header=False, sep=" ")), wide=True, scale="1,5"), NONE)


def test_a_form(write):
    form = MATRIX.rename(columns="Rate these [Book {}]".format).assign(Comments="Nice", Age=MATRIX.index + 17)
    form.insert(0, "Name", "P" + form.index.astype(str))
    form.insert(0, "Timestamp", [f"2024/01/{day:02} 10:00:00 AM EST" for day in form.index])
    ratings = h.load(write(csv(form)), wide=True)
    at = pd.Timestamp("2023-12-31 15:00Z").timestamp() + 86_400 * TRUE["user"]
    assert_same(
        ratings, TRUE.assign(user=TRUE["user"].map("P{}".format), item=TRUE["item"].map("Book {}".format), timestamp=at)
    )
    assert ratings.how_read[0].endswith("each of 8 items. Ignored: 'Comments', 'Age'.")
    assert ratings.blanks_left_out == 0 and ratings.items["title"].notna().all()
    assert h.load(write(csv(form.assign(Name="Ann"))), wide=True).n_users == 20
    form = form.astype(object)
    form.iloc[4, 3] = "great"
    with pytest.raises(InputError, match="line 6: 'great'"):
        h.load(write(csv(form)), wide=True)


def test_how_it_was_read(write, tmp_path):
    write(csv(BOOKS.assign(id=IDS + 2)), "books.csv")
    rows = "reader,ISBN,stars,date\nann,2,4,2020-01-31\nann,3,-1,\nbob,3,2,2021-02-03\nbob,3,1,\nbob,4,,\nbob,5,3,\n"
    assert h.load(write(rows, "ratings.csv"), scale=(1, 5)).how_read == (
        "Columns: user is 'reader', item is 'ISBN', rating is 'stars', timestamp is 'date'.",
        "books.csv describes the items: item is 'id', title is 'title', year is 'year'.",
        "Ratings run from 2 to 4. Dates run from 2020-01-31 to 2021-02-03; ratings with no time: 1.",
        "66.6% of the rated items have a title; items listed but never rated: 6.",
        "Rows left out: 1 with no rating, 1 outside the scale, 1 repeating a user and item.",
    )
