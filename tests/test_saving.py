"""A saved model comes back as it was, or not at all."""

import io
import json
import os
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from support import MODELS, ROOT, dated, reference

import helpers as h
from helpers.models.archive import HEADER

pytestmark = pytest.mark.filterwarnings("ignore::helpers.models.pairs.StrangerWarning")

FRAME, DETAILS = dated(30, 20, 0.5)
PAST, NEXT = h.load(FRAME[:220], items=DETAILS), FRAME[220:]


def answers(model):
    found = [model.predict(FRAME), model.predict(FRAME["user"], FRAME["item"]), model.predict(-1, [10, -1])]
    found += model.interval(FRAME) if hasattr(model, "interval") else []
    tables = [h.recommend(model, reasons=1), h.recommend_new(model, {"Film 1": 4}), h.similar(model, 10)]
    return [each.tolist() for each in found] + [table.to_dict() for table in tables]


def members(path):
    with zipfile.ZipFile(path) as archive:
        arrays = {name: np.load(io.BytesIO(archive.read(name))) for name in archive.namelist()[1:]}
        return json.loads(archive.read(HEADER)), arrays


def rewrite(path, header, arrays):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(HEADER, json.dumps(header))
        for name, array in arrays.items():
            with archive.open(name, "w") as member:
                np.save(member, array)
    return path


@pytest.fixture
def path(tmp_path):
    h.Biases().fit(PAST).save(tmp_path / "shop.model")
    return tmp_path / "shop.model"


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("train", [PAST, PAST.without_times()], ids=["dated", "undated"])
def test_everything_is_identical_afterwards(name, train, path):
    model = getattr(h, name)().fit(train)
    for new in (NEXT[:30], FRAME[200:].assign(rating=2), NEXT.assign(item=NEXT["item"] + 1), NEXT[:0]):
        model.save(path)
        loaded = h.load_model(path)
        assert (type(loaded), repr(loaded), answers(loaded)) == (type(model), repr(model), answers(model))
        assert {name for name in vars(model) if name[0] != "_"} == {name for name in vars(loaded) if name[0] != "_"}
        assert answers(loaded.update(new)) == answers(model.update(new))


@pytest.mark.parametrize(("number", "name"), [(1, name) for name in MODELS] + [(2, "SgdMF"), (2, "BayesianMF")])
def test_files_of_every_format_still_open(number, name):
    """They hold made-up ratings. Never remake them: a new format gets a new folder."""
    model = h.load_model(ROOT / f"tests/reference/models-{number}/{name}.model")
    expected = reference(f"models-{number}/expected")
    asked = pd.DataFrame(expected["asked"], columns=["user", "item", "timestamp"])
    found = [model.predict(asked), *(model.interval(asked, level=0.5) if name == "BayesianMF" else [])]
    assert np.array(found) == pytest.approx(np.array(expected[name]), abs=1e-5)
    lists = h.recommend(model.update(asked.assign(rating=9)), "new", n=99)
    assert set(lists["title"]) == {"5", *(f"Film {at}" for at in range(1, 16))}


def test_arguments_and_what_was_fitted_come_back(path):
    baseline = h.Biases(np.float32(2), method="joint")
    for model in h.TruncatedSVD(np.int64(3), baseline), h.FunkSVD(2), h.Effects([]), h.Effects(("user", "taste")):
        model.fit(PAST).save(path)
        loaded = h.load_model(path)
        assert answers(loaded) == answers(model) == answers(h.load_model(path).fit(PAST))
    pd.testing.assert_frame_equal(loaded.values_of("taste"), model.values_of("taste"))
    assert loaded.penalties == model.penalties


@pytest.mark.parametrize(
    "ids", [[2**59 + 1, 2**59 + 2, -3], [2**70, 2**70 + 1, 1], ["007", "7", "=é\n😀"], ["1", "2", "3"]]
)
def test_ids_and_details_stay_exact(ids, path):
    frame = pd.DataFrame({"user": ids, "item": ids, "rating": [1, 2, 4], "title": ["NaN", None, "二"]})
    model = h.Biases().fit(frame.assign(timestamp=[1e9 + 0.5, None, 1e9]))
    model.save(path)
    train = h.load_model(path).train
    pd.testing.assert_frame_equal(train.to_frame(), model.train.to_frame())
    pd.testing.assert_frame_equal(train.items, model.train.items)


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX's")
def test_only_the_owner_can_read_it(path):
    path.chmod(0o644)
    h.load_model(path).save(path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_failed_save_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(np, "save", full)
    with pytest.raises(ValueError, match="No space left"):
        h.GlobalMean().fit(PAST).save(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_what_cannot_be_saved_is_refused(path):
    class Mine(h.Biases):
        pass

    broken = h.Biases().fit(PAST)
    broken.item_effects = broken.item_effects * np.nan
    cases = [(Mine().fit(PAST), "Mine is your own"), (h.FunkSVD(1, Mine()).fit(PAST), "Mine is your own")]
    for model, words in [*cases, (h.Biases(), "not fitted"), (broken, "not finite")]:
        with pytest.raises(ValueError, match=words):
            model.save(path)
    for place, words in [(path.parent, "not a file"), (path.parent / "no" / "x", "cannot be saved"), (3, "name")]:
        with pytest.raises(ValueError, match=words):
            h.load_model(path).save(place)


def test_a_cut_or_damaged_file_is_refused_or_unharmed(path):
    whole, expected = path.read_bytes(), h.load_model(path).predict(FRAME)
    for at in range(0, len(whole), 23):
        path.write_bytes(whole[:at])
        with pytest.raises(ValueError, match="damaged"):
            h.load_model(path)
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        try:
            assert np.array_equal(h.load_model(path).predict(FRAME), expected)  # a zip has bytes that nothing reads
        except ValueError as error:
            assert "damaged" in str(error) and "\n" not in str(error)


@pytest.mark.parametrize("name", MODELS)
def test_arrays_that_do_not_agree_are_refused(name, path):
    getattr(h, name)().fit(PAST).save(path)
    header, arrays = members(path)
    assert h.load_model(rewrite(path, header, arrays))
    for key, array in arrays.items():
        wrongs = [array.astype(object), array[None]]
        wrongs += [array + np.inf] if array.dtype.kind == "f" and array.size else []
        wrongs += [array[:-1]] if array.ndim and array.size and "history" not in key and "genres" not in key else []
        wrongs += [array - 1, array + 1] if key in ("rating_users.npy", "rating_items.npy") else []
        for wrong in [{key: each} for each in wrongs] + [{}]:
            with pytest.raises(ValueError, match="damaged"):
                h.load_model(rewrite(path, header, {name: arrays[name] for name in arrays if name != key} | wrong))


def test_a_header_that_does_not_agree_is_refused(path):
    header, arrays = members(path)
    users = header["users"]
    wrongs = [{"users": each} for each in (users[1:], [users[1], *users[1:]], [None, *users[1:]])]
    for wrong in [*wrongs, {"title": ["one"]}, {"model": "load"}, {"arguments": {"penalty": -1}}, {"format": "1"}]:
        with pytest.raises(ValueError, match="damaged"):
            h.load_model(rewrite(path, header | wrong, arrays))
    with pytest.raises(ValueError, match="newer release.*Upgrade"):
        h.load_model(rewrite(path, {"format": 99}, {}))


def test_other_files_are_refused(path):
    np.savez(arrays := io.BytesIO(), mean=3)
    for content in b"", b"user,item,rating\n", pickle.dumps(h.Biases()), arrays.getvalue():
        path.write_bytes(content)
        with pytest.raises(ValueError, match="not a model"):
            h.load_model(path)
    for place in path.parent, path.parent / "absent":
        with pytest.raises(ValueError, match="cannot be opened"):
            h.load_model(place)
