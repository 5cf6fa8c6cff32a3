"""However a file was saved, it gives the clean file's ratings."""

import gzip
import os
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import real

import helpers as h
from helpers.checks import InputError
from helpers.data.known import known_as
from helpers.reading import cache, load, sources, text
from helpers.reading.narrow import NotPlain, plain_numbers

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
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.fixture
def as_if_large(monkeypatch):
    """Many blocks, and the short way for plain numbers."""
    monkeypatch.setattr(sources, "BLOCK", 700)
    monkeypatch.setattr(text, "SMALLEST_SCANNED", 0)


def assert_clean(ratings):
    pd.testing.assert_frame_equal(ratings.to_frame(), CLEAN)
    assert ratings.fingerprint == h.load(CLEAN).fingerprint
    assert ratings.blanks_left_out == ratings.repeats_left_out == 0


@pytest.mark.parametrize("name", TEXTS)
def test_layouts(write, name):
    assert_clean(h.load(write(TEXTS[name])))


@pytest.mark.parametrize("name", TEXTS)
def test_layouts_in_many_blocks(write, name, as_if_large):
    assert_clean(h.load(write(TEXTS[name])))


CELLS = st.one_of(
    st.integers(-(10**17), 10**17).map(str), st.from_regex(r"-?[0-9]{0,9}\.?[0-9]{0,9}[ e:]?", fullmatch=True)
)


@settings(max_examples=300)
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=3), st.sampled_from([",", "\t", "::"]))
def test_plain_numbers_are_exact_or_declined(rows, mark):
    with suppress(NotPlain):
        table = plain_numbers("".join(mark.join(row) + "\r\n" for row in rows).encode(), mark, 2)
        for column, cells in zip(table.columns, zip(*rows)):
            np.testing.assert_array_equal(column, [float("nan" if cell in ("", "-") else cell) for cell in cells])
            assert column.type == "double" or [str(each) for each in column.to_pylist()] == list(cells)


def test_late_surprises_in_a_large_file(write, as_if_large):
    for item in ["007", "1.10", "B00X", "9007199254740993", "3000000000"]:
        assert str(h.load(write(csv() + f"1,{item},3,\n"))["item"].iloc[-1]) == item
    assert h.load(write(csv() + "1,5,,\n")).blanks_left_out == 1
    with pytest.raises(ValueError, match="line 82: 2 fields"):
        h.load(write(csv() + "1,5"))
    with pytest.raises(ValueError, match="line 82: 999 stands apart"):
        h.load(write(csv() + "1,5,999,\n"))
    late = csv(CLEAN.assign(title="")) + "1,999,3,,Ирония судьбы или с лёгким паром\n"
    for encoding in ("cp1251", "utf-16", "utf-8"):
        assert h.load(write(late.encode(encoding))).titles[999].startswith("Ирония")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(write, encoding):
    ratings = h.load(write(csv(CLEAN.assign(title="Amélie’s €5")).encode(encoding)))
    assert_clean(ratings)
    assert set(ratings.items["title"]) == {"Amélie’s €5"}


WORDS = {
    "cp1251": ["Брат", "Ирония судьбы", "Москва слезам не верит"],
    "gbk": ["霸王别姬", "活着", "大话西游"],
    "cp932": ["千と千尋の神隠し", "七人の侍", "となりのトトロ"],
    "cp949": ["기생충", "올드보이", "살인의 추억"],
    "cp1250": ["Człowiek z żelaza", "Nóż w wodzie", "Dzień świra"],
    "cp1252": ["Heat", "Das weiße Band", "Alien"],
    "utf-16-le": ["Heat", "Брат", "活着"],
}


@pytest.mark.parametrize("encoding", WORDS)
def test_other_scripts(write, encoding):
    table = csv(pd.DataFrame({"user": 1, "item": [1, 2, 3], "rating": 3, "title": WORDS[encoding]}))
    for given_as in (None, encoding):
        assert list(h.load(write(table.encode(encoding)), encoding=given_as).titles) == WORDS[encoding]
    with_stray = h.load(write(table.encode() + b"1,4,3,Caf\xe9 Society\n"))
    assert list(with_stray.titles) == [*WORDS[encoding], "Café Society"]


def test_the_encoding_is_stated_and_can_be_given(write):
    file = write("user,item,rating,title\n1,1,3,Брат\n".encode("cp866"))
    assert h.load(file, encoding="cp866").titles[1] == "Брат"
    assert "mine.csv was read as cp866." in h.load(file, encoding="cp866").how_read
    for wrong in ("utf-8", "utf-16"):
        with pytest.raises(InputError, match=f"not text in {wrong}"):
            h.load(file, encoding=wrong)
    for wrong in ("klingon", "hex", 7):
        with pytest.raises(InputError, match="no text encoding"):
            h.load(file, encoding=wrong)


def test_tables_that_speak_arrow():
    table = pa.table(CLEAN.assign(timestamp=DATES))

    class Foreign:  # as a polars frame is, with its views of strings
        def __arrow_c_stream__(self, requested_schema=None):
            title = pa.array(["Heat"] * 80, pa.string_view())
            genres = pa.array([["Crime", "War"]] * 80, pa.large_list(pa.string_view()))
            return table.append_column("title", title).append_column("genres", genres).__arrow_c_stream__()

    assert_clean(h.load(table))
    assert_clean(load.as_ratings(Foreign()))
    assert list(h.load(Foreign()).items.loc[3, ["title", "genres"]]) == ["Heat", "Crime|War"]


@pytest.mark.parametrize("thing", [None, 7, b"a.csv", [(1, 1, 3)], {"user": [1]}, np.ones((3, 3)), CLEAN["user"], ""])
def test_anything_else_is_refused(thing):
    for way in (h.load, load.as_ratings):
        with pytest.raises(InputError):
            way(thing)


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
    last = items_text.splitlines(True)[-1]
    others = "".join(f"{item}{last[1:]}" for item in sorted(set(CLEAN["item"]) - {3, 9}))
    write((items_text + others).encode(encoding), items_name)
    file = write(text, name)
    for ratings in (h.load(file), h.load(file.parent)):
        assert_clean(ratings)
        assert list(ratings.items.loc[3]) == [TITLES[0], 1994, "Action|Western"]
        assert layout != "1M" or ratings.titles[9] == TITLES[1]


def test_items_come_as_a_frame_or_a_file(write):
    items = pd.DataFrame({"id": ["3", "9"], "name": TITLES, "genre": ["War, Drama", None]})
    few = CLEAN[CLEAN["item"].isin([3, 9])]
    for source in (items, write(csv(items), "t.csv"), h.load(few, items=items).items):
        found = h.load(few, items=source).items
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
    assert (list(dated.values), dated.repeats_left_out, dated.blanks_left_out, dated.grid) == ([5, 4], 2, 2, (2, 2))
    assert list(h.load(write("user,item,rating,other\n" + rows)).values) == [2, 4]


def test_repeats_among_many_pairs():
    frame = pd.DataFrame(np.random.default_rng(0).integers(1, [900, 800, 6, 50], (30_000, 4)), columns=CLEAN.columns)
    newest = frame.sort_values("timestamp", ascending=False, kind="stable").drop_duplicates(["user", "item"])
    assert h.load(frame).to_frame().to_numpy().tolist() == newest.sort_index().to_numpy().tolist()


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


def test_a_damaged_cache_is_parsed_again(write, monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "SMALLEST_CACHED", 0)
    monkeypatch.setenv("RATING_REPORT_CACHE", str(tmp_path / "cache"))
    file = write(csv(CLEAN.assign(title="Heat (1995)")))
    first = h.load(file)
    (entry,) = cache.cache_folder().glob("parsed/*")
    whole = entry.read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :] for at in range(0, len(whole), 211)]
    for content in [whole, b"", whole[:-9], *flipped]:
        entry.write_bytes(content)
        again = h.load(file)
        assert (again.fingerprint, again.how_read) == (first.fingerprint, first.how_read)
        pd.testing.assert_frame_equal(again.items, first.items)
        pd.testing.assert_index_equal(again.user_ids, first.user_ids)
    assert len(h.load(file, scale=(1, 5))) < len(first)


def test_data_is_known_by_its_contents(sample):
    frame = sample.to_frame()
    assert known_as(h.load(frame.sample(frac=1, random_state=0).drop(columns="timestamp"))) == "the MovieLens sample"
    assert known_as(h.load(frame.assign(rating=frame["rating"].to_numpy()[::-1]))) is None
    # Two users swap an item that they rated alike: every count and every sum by user or item stays.
    first, second = frame.index[(frame["rating"] == 5) & frame["item"].map(sample.item_counts).eq(1)][[0, -1]]
    frame.loc[[first, second], "item"] = frame.loc[[second, first], "item"].to_numpy()
    assert known_as(h.load(frame)) is None


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "rows", "genres"),
    [("ml-100k", 100_000, 18), ("ml-1m", 1_000_209, 18), ("ml-latest-small", 100_836, 19), ("filmtrust", 35_494, 0)],
)
def test_real_archives(name, rows, genres):
    ratings = h.load(real(name))
    assert (len(ratings), ratings.genres.shape[1]) == (rows, genres)
    assert not genres or ratings.titles[1] == "Toy Story (1995)"
    assert (known_as(ratings) is None) == (name == "ml-latest-small")
