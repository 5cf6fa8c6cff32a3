"""Values that look like ratings, times or ids, and are not."""
# ruff: noqa: F811  (fixtures are imported, and then named as arguments)

import numpy as np
import pandas as pd
import pytest
from support import planted
from test_reading import CLEAN, csv, write  # noqa: F401

import helpers as h
from helpers.checks import InputError
from helpers.reading.load import as_ratings

BASE = planted().reset_index(drop=True).drop(columns="truth")
TASTE, rng = BASE["rating"], np.random.default_rng(0)


def graded(levels, shares):
    return np.array(levels)[np.digitize(TASTE, np.quantile(TASTE, np.cumsum(shares)[:-1] / np.sum(shares)))]


SCALES = {
    "stars": graded(range(1, 6), [6, 11, 27, 34, 22]),
    "halves": graded(np.arange(1, 11) / 2, [1, 3, 2, 7, 5, 20, 11, 28, 8, 15]),
    "ten": graded(range(1, 11), [0.1, 0.3, 1, 2, 5, 10, 20, 30, 20, 12]),
    "j-shaped": graded(range(1, 6), [10, 4, 7, 16, 63]),
    "j-shaped from zero": graded(range(5), [14, 4, 7, 16, 59]),
    "u-shaped from zero": graded(range(11), [14, 3, 3, 3, 3, 6, 5, 8, 14, 14, 27]),
    "zero to five": graded(range(6), [1] * 6),
    "falling from zero": graded(range(5), [75, 17, 5, 2, 1]),
    "thumbs": graded([0, 1], [9, 1]),
    "signed thumbs": graded([-1, 1], [1, 9]),
    "three ways": graded([-1, 0, 1], [1, 8, 1]),
    "agreement": graded(range(-2, 3), [1, 2, 3, 2, 1]),
    "odd stars": graded([1, 3, 5], [1, 1, 1]),
    "german": graded([1, 1.3, 1.7, 2, 2.3, 2.7, 3, 3.3, 3.7, 4, 5], [1] * 11),
    "percent": np.clip(np.round(TASTE * 5) * 5, 0, 100),
    "slider": np.clip(np.round(TASTE * 40 - 60), 0, 100),
    "jester": np.clip(np.round(4 * (TASTE - 3), 2), -10, 10),
    "continuous": TASTE,
    "rounded": np.round(3 * TASTE - 9),
    "hours": np.round(np.exp(TASTE), 1),
}


@pytest.mark.parametrize("name", SCALES)
def test_real_scales_and_their_slices_are_taken(name):
    frame = BASE.assign(rating=SCALES[name])
    for size in (len(frame), 1000, 300, 100, 60, 40, 25, 12, 5, 2):
        for start in range(0, min(4 * size, len(frame)), size):
            assert len(h.load(frame[start : start + size])) == len(as_ratings(frame[start : start + size])) == size


@pytest.mark.parametrize(
    ("name", "code", "share"),
    [
        *[(name, 999, 0) for name in ("stars", "halves", "thumbs", "percent", "continuous", "agreement")],
        *[(name, -1, share) for name in ("stars", "ten", "zero to five", "percent") for share in (0.01, 0.2)],
        *[(name, 99, 0.6) for name in ("stars", "ten", "jester")],
        *[(name, 0, share) for name in ("stars", "halves", "ten", "j-shaped") for share in (0.25, 0.6)],
        ("ten", 0, 0.03),
        ("stars", 9, 0.05),
        ("stars", 45, 0),
        ("halves", 7.5, 0),
        ("stars", 0, 0.08),
        ("ten", -99, 0.1),
    ],
)
def test_codes_and_slips_are_refused_until_a_scale_is_given(write, name, code, share):
    odd = np.random.default_rng(1).random(len(BASE)) < share
    odd[:8], odd[8] = False, True
    file = write(csv(BASE.assign(rating=np.where(odd, code, SCALES[name]))))
    with pytest.raises(InputError, match=f"line 10: {code} .*\\({odd.sum():,} of {len(BASE):,} rows.*--scale"):
        h.load(file)
    settled = h.load(file, scale=(min(SCALES[name]), max(SCALES[name])))
    assert (settled.outside_left_out, list(settled.values)) == (odd.sum(), list(np.array(SCALES[name])[~odd]))
    assert len(h.load(file, scale="-99,999")) == len(BASE)


def test_several_codes_at_once():
    values = SCALES["stars"].copy()
    values[:30] = [-1, -2, 98, 99, 999] * 6
    with pytest.raises(InputError, match="4 more values.*--scale 1,5 "):
        h.load(BASE.assign(rating=values))


def test_a_test_slice_may_have_gaps_and_spikes_but_no_gross_slip():
    frame = BASE.assign(rating=np.where(rng.random(len(BASE)) < 0.6, 0, SCALES["ten"]))
    assert len(as_ratings(frame)) == len(frame)
    with pytest.raises(InputError, match="row 1: 999 stands apart"):
        as_ratings(frame.assign(rating=[999, *frame["rating"][1:]]))


@pytest.mark.parametrize("scale", ["5", "5,1", "a,b", "1,2,3", 5, (1, np.inf), (None, 1)])
def test_bad_scales(scale):
    with pytest.raises(InputError, match="lowest and the highest"):
        h.load(CLEAN, scale=scale)


def test_a_scale_that_holds_nothing():
    with pytest.raises(InputError, match="no rating lies within"):
        h.load(CLEAN, scale=(6, 9))


FIRSTS = pd.date_range("2001-01-01", periods=80, freq="MS", unit="s")
DATES = FIRSTS + pd.to_timedelta(np.arange(80) % 28, "D")
SECONDS = DATES.as_unit("s").astype("int64").to_numpy()
TIMES = {
    "days": (DATES.strftime("%Y%m%d"), DATES),
    "months": (DATES.strftime("%Y%m"), FIRSTS),
    "years": (DATES.strftime("%Y"), pd.to_datetime(DATES.strftime("%Y"))),
    "hours": (DATES.strftime("%Y%m%d%H"), DATES),
    "minutes": (DATES.strftime("%Y%m%d%H%M"), DATES),
    "to the second": (DATES.strftime("%Y%m%d%H%M%S"), DATES),
    "day first": (DATES.strftime("%d%m%Y"), DATES),
    "month first": (DATES.strftime("%m%d%Y"), DATES),
    "spreadsheet": (SECONDS // 86_400 + 25_569, DATES),
    "seconds": (SECONDS, DATES),
    "mixed units": (SECONDS * 1000 ** (np.arange(80) % 4), DATES),
    "mostly milliseconds": (SECONDS * 1000 ** np.sign(np.arange(80) % 20), DATES),
    "iso": (DATES.strftime("%Y-%m-%d"), DATES),
    "slashes": (DATES.strftime("%Y/%m/%d"), DATES),
    "goodreads": (DATES.strftime("%a %b %d 00:00:00 -0700 %Y"), DATES + pd.Timedelta(hours=7)),
    "browser": (DATES.strftime("%a %b %d %Y 02:00:00 GMT+0200 (CEST)"), DATES),
    "form": (DATES.strftime("%Y/%m/%d 2:00:00 AM GMT+2"), DATES),
}


@pytest.mark.parametrize("name", TIMES)
@pytest.mark.parametrize("unknown", ["0", "-1", "", "NULL"])
def test_times(write, name, unknown):
    written, dates = TIMES[name]
    ratings = h.load(write(csv(CLEAN.assign(timestamp=[unknown, *written[1:]]))))
    np.testing.assert_array_equal(ratings.times, [np.nan, *dates.as_unit("s").astype("int64")[1:]])


@pytest.mark.parametrize(
    ("name", "odd"), [("days", 20241301), ("days", 99999999), ("months", 5), ("spreadsheet", 7), ("seconds", 20240101)]
)
def test_a_time_unlike_the_others_is_refused(write, name, odd):
    with pytest.raises(InputError, match=f"line 2: {odd} is not a time"):
        h.load(write(csv(CLEAN.assign(timestamp=[odd, *TIMES[name][0][1:]]))))


@pytest.mark.parametrize("step", [1, 700, 10**5])
def test_a_counter_is_only_an_order(step):
    ratings = h.load(CLEAN.assign(timestamp=step * np.arange(80)))
    assert list(ratings.times) == list(step * np.arange(80)) and "only an order" in " ".join(ratings.how_read)


def test_float32_ids_are_refused_where_they_merge(write, tmp_path):
    frame = CLEAN.assign(user=(CLEAN["user"] + 2**24).astype("float32"))
    frame.to_parquet(tmp_path / "a.parquet")
    sources = [frame.astype({"user": kind}) for kind in ("float32", "Float32", "category", "float64", object)]
    for source in [
        *sources,
        tmp_path / "a.parquet",
        write(csv(frame)),
        write(csv(frame, float_format="%.1f"), "b.csv"),
    ]:
        with pytest.raises(InputError, match="exact|rounded"):
            h.load(source)
    assert h.load(CLEAN.astype({"user": "float32"})).n_users == 20
    assert h.load(CLEAN.assign(user=CLEAN["user"] + 2.0**24)).n_users == 20


def test_ids_saved_by_numpy(tmp_path):
    np.savetxt(tmp_path / "a.txt", CLEAN)
    assert h.load(tmp_path / "a.txt").fingerprint == h.load(CLEAN).fingerprint
