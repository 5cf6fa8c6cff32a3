"""However a file was saved, it gives the clean file's ratings."""

import gzip
import os
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import real

import helpers as h
from helpers.reading import cache, load

rng = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {"user": np.repeat(np.arange(1, 21), 4), "item": np.tile([3, 17, 250, 9], 20) + np.arange(80) // 8}
)
CLEAN = CLEAN.assign(rating=rng.integers(0, 11, 80) / 2, timestamp=1_500_000_000 + 86_400 * rng.integers(0, 400, 80))
DATES = pd.to_datetime(CLEAN["timestamp"], unit="s")
TITLES = ["Léon: The Professional (1994)", '"Great" Cats, The (1998)']


def csv(frame=CLEAN, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n", **options})


def named(*names):
    return csv(CLEAN.set_axis(names, axis=1))


TEXTS = {
    "plain": csv(),
    "tab": csv(sep="\t"),
    "space": csv(sep=" "),
    "aligned": CLEAN.to_string(index=False),
    "pipe": csv(sep="|"),
    "double colon": csv(sep="|", header=False).replace("|", "::"),
    "decimal commas": csv(sep=";", decimal=","),
    "decimal commas, no header": csv(sep=";", decimal=",", header=False),
    "quoted decimal commas": csv(decimal=","),
    "no header": csv(header=False),
    "movielens names": named("userId", "movieId", "rating", "timestamp"),
    "spoken names": named("User ID", "ISBN", "Stars", "Date"),
    "other order": csv(CLEAN[["rating", "timestamp", "item", "user"]]),
    "extra columns": csv(CLEAN.assign(review='Good, "really"\ngood; café | ok', helpful=3)),
    "pandas index": csv(index=True),
    "pandas index, numbered header": csv(CLEAN.set_axis(range(4), axis=1), index=True),
    "r row names": csv(index=True, index_label=False, sep=" ", quoting=2),
    "title above": "Ratings of 2024, exported today\n\n" + csv(),
    "padded title above": "Ratings,,,\n,,,\n" + csv(),
    "title, no header": "My ratings\n" + csv(header=False),
    "excel hint": "sep=;\n" + csv(sep=";"),
    "blank rows": csv().replace("\n5,", "\n\n,,,\n  \n5,") + "\n\n",
    "crlf": csv(lineterminator="\r\n"),
    "cr": csv(lineterminator="\r"),
    "no last newline": csv().rstrip(),
    "all quoted": csv(quoting=1),
    "spaces after commas": csv().replace(",", ", "),
    "trailing commas": csv().replace("\n", ",\n"),
    "float ids": csv(CLEAN.astype(float)),
    "milliseconds": csv(CLEAN.assign(timestamp=CLEAN["timestamp"] * 1000)),
    "iso dates": csv(CLEAN.assign(timestamp=DATES)),
    "time zones": csv(CLEAN.assign(timestamp=DATES.dt.tz_localize("UTC").dt.tz_convert("+02:00"))),
    "day first": csv(CLEAN.assign(timestamp=DATES.dt.strftime("%d.%m.%Y %H:%M"))),
    "month first": csv(CLEAN.assign(timestamp=DATES.dt.strftime("%m/%d/%Y %I:%M %p"))),
    "month in words": csv(CLEAN.assign(timestamp=DATES.dt.strftime("%d %b %Y %H:%M"))),
    "space and dates": csv(CLEAN.assign(timestamp=DATES), sep=" "),
}


@pytest.fixture
def write(tmp_path):
    def write(content, name="mine.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def assert_clean(ratings):
    pd.testing.assert_frame_equal(ratings.to_frame(), CLEAN)
    assert ratings.fingerprint == h.load(CLEAN).fingerprint
    assert ratings.blanks_left_out == ratings.repeats_left_out == 0


@pytest.mark.parametrize("name", TEXTS)
def test_layouts(write, name):
    assert_clean(h.load(write(TEXTS[name])))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(write, encoding):
    ratings = h.load(write(csv(CLEAN.assign(title="Amélie’s €5")).encode(encoding)))
    assert_clean(ratings)
    assert set(ratings.items["title"]) == {"Amélie’s €5"}


def test_containers(write, tmp_path):
    CLEAN.assign(timestamp=DATES).to_parquet(tmp_path / "a.parquet")
    CLEAN.assign(timestamp=DATES).to_excel(tmp_path / "a.xlsx", startrow=2, startcol=1)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("export/mine.csv", csv())
        archive.writestr("__MACOSX/export/._mine.csv", "junk")
    write(gzip.compress(csv().encode()), "a.csv.gz")
    write(csv(), "folder/ratings.csv")
    for name in ["a.parquet", "a.xlsx", "a.zip", "a.csv.gz", "folder"]:
        assert_clean(h.load(tmp_path / name))
    assert_clean(h.load(CLEAN.set_index(["user", "item"])))
    assert_clean(h.load(CLEAN.astype({"user": "category", "rating": object})))


FLAGS = "|".join(["0", "1", *"0" * 16, "1"])
LAYOUTS = {
    "100K": (
        "u.data",
        csv(sep="\t", header=False),
        "u.item",
        f"3|{TITLES[0]}|01-Jan-1994||http://x|{FLAGS}\n",
        "latin-1",
    ),
    "1M": (
        "ratings.dat",
        TEXTS["double colon"],
        "movies.dat",
        f"3::{TITLES[0]}::Action|Western\n9::{TITLES[1]}::War\n",
        "latin-1",
    ),
    "latest": (
        "ratings.csv",
        TEXTS["movielens names"],
        "movies.csv",
        f"movieId,title,genres\n3,{TITLES[0]},Action|Western\n",
        "utf-8",
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_movielens_layouts_bring_their_titles(write, layout):
    name, text, items_name, items_text, encoding = LAYOUTS[layout]
    write(items_text.encode(encoding), items_name)
    file = write(text, name)
    for ratings in (h.load(file), h.load(file.parent)):
        assert_clean(ratings)
        assert list(ratings.items.loc[3]) == [TITLES[0], 1994, "Action|Western"]
        assert layout != "1M" or ratings.titles[9] == TITLES[1]


def test_items_come_as_a_frame_or_a_file(write):
    items = pd.DataFrame({"id": ["3", "9"], "name": TITLES, "genre": ["War, Drama", None]})
    for source in (items, write(csv(items), "t.csv"), h.load(CLEAN, items=items).items):
        found = h.load(CLEAN, items=source).items
        assert list(found.loc[[3, 9], "title"]) == TITLES
        assert found.loc[3, "genres"] == "War|Drama"


def test_ids_stay_as_written(write):
    ids = ["007", "7", "NA", "null", "123456789012345678901234567890", "123456789012345678901234567891"]
    assert list(h.load(write("user,item,rating\n" + "".join(f"{id},1,3\n" for id in ids))).to_frame()["user"]) == ids
    assert list(h.load(write("user,item,rating\n1e+05,1,3\n100001,1,3\n")).user_ids) == [100_000, 100_001]
    assert list(h.load(CLEAN.astype({"user": str})).user_ids[:3]) == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("cells", "values"),
    [(["0", "10"], [0, 10]), (["-10", "−2.5"], [-10, -2.5]), (["up", "Down"], [1, 0]), (["True", "False"], [1, 0])],
)
def test_scales(write, cells, values):
    assert list(h.load(write(f"user,item,rating\n1,1,{cells[0]}\n1,2,{cells[1]}\n")).values) == values


def test_repeats_and_blanks_are_counted(write):
    rows = "1,1,2,100\n1,1,5,300\n1,1,3,200\n2,1,,400\n3,1,NA,400\n2,2,4,\n"
    dated = h.load(write("user,item,rating,time\n" + rows))
    assert (list(dated.values), dated.repeats_left_out, dated.blanks_left_out, dated.shape) == ([5, 4], 2, 2, (2, 2))
    assert list(h.load(write("user,item,rating,other\n" + rows)).values) == [2, 4]


def test_a_constant_time_is_no_time():
    assert list(h.load(CLEAN.assign(timestamp=0)).to_frame()) == ["user", "item", "rating"]


def test_options_settle_what_cannot_be_guessed(write):
    assert_clean(h.load(write(named("wer", "was", "note", "wann")), columns="user=wer,item=was,rating=note,time=wann"))
    backwards = write(csv(CLEAN.iloc[:, ::-1], header=False))
    assert_clean(h.load(backwards, columns={"user": 4, "item": 3, "rating": 2, "timestamp": 1}))
    unclear = write("user,item,rating,date\n1,1,3,01/02/2024\n1,2,3,03/02/2024\n")
    assert np.ptp(h.load(unclear, date_order="dmy").times) == 2 * 86_400


@given(
    st.lists(
        st.tuples(
            st.text("ab7,;\" é|'", min_size=1).map(lambda text: f"x{text}x"), st.integers(0, 5), st.integers(-9, 9)
        ),
        min_size=1,
    )
)
def test_any_table_survives_being_saved(tmp_path_factory, rows):
    frame, path = pd.DataFrame(rows, columns=["user", "item", "rating"]), tmp_path_factory.mktemp("saved") / "r.csv"
    frame.to_csv(path, index=False)
    assert h.load(path).to_frame().to_numpy().tolist() == frame.drop_duplicates(["user", "item"]).to_numpy().tolist()


def test_the_cache_is_used_and_never_stale(write, monkeypatch):
    monkeypatch.setattr(cache, "SMALLEST_CACHED", 0)
    file = write("user,item,rating\n1,1,3\n")
    stamp = file.stat().st_mtime_ns
    assert h.load(file).mean == 3
    with monkeypatch.context() as patch:
        patch.delattr(load, "parse")
        assert h.load(file).mean == 3
    os.utime(write("user,item,rating\n1,1,4\n"), ns=(stamp, stamp))
    assert h.load(file).mean == 4
    for entry in cache.cache_folder().glob("parsed/*"):
        entry.write_bytes(entry.read_bytes()[:50])
    assert h.load(file).mean == 4


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "rows", "genres"),
    [("ml-100k", 100_000, 18), ("ml-1m", 1_000_209, 18), ("ml-latest-small", 100_836, 19), ("filmtrust", 35_494, 0)],
)
def test_real_archives(name, rows, genres):
    ratings = h.load(real(name))
    assert (len(ratings), ratings.genres.shape[1]) == (rows, genres)
    assert not genres or ratings.titles[1] == "Toy Story (1995)"
