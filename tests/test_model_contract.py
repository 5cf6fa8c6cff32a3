"""What every model promises."""

import copy
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from support import MODELS, ROOT, dated
from threadpoolctl import threadpool_info, threadpool_limits

import helpers as h

FRAME, DETAILS = dated(80, 50)
TRAIN, TEST = h.split(h.load(FRAME, items=DETAILS))
ASKED = TEST.to_frame()
GRIDS = {
    "GlobalMean": {},
    "Biases": {"penalty": [1e4, 2]},
    "Effects": {"effects": [["user"], ["user", "item"]]},
    "TruncatedSVD": {"baseline": [h.Biases()], "baseline__penalty": [1e4, 2], "rank": [2]},
    "FunkSVD": {"baseline": [h.Biases(1e4), h.Biases(2)], "rank": [1]},
    "SgdMF": {"epochs": [1, 30]},
    "BayesianMF": {"draws": [1, 30]},
}
strangers_expected = pytest.mark.filterwarnings("ignore:.*fall back")


@pytest.fixture(scope="module", params=MODELS)
def kind(request):
    return getattr(h, request.param)


@pytest.fixture(scope="module")
def model(kind):
    return kind().fit(TRAIN)


def errors(model):
    return h.evaluate(model, TEST).errors


def test_evaluate_scores_the_predictions_of_every_row(model):
    predicted = model.predict(ASKED["user"], ASKED["item"], ASKED["timestamp"])
    assert TRAIN.scale[0] <= predicted.min() <= predicted.max() <= TRAIN.scale[1]
    score = h.evaluate(model, TEST)
    assert (score.rmse, score.rows) == (pytest.approx(np.sqrt(np.mean((predicted - ASKED["rating"]) ** 2))), len(TEST))
    assert isinstance(model, h.GlobalMean) or score.rmse < 0.9 * TEST.sd
    assert np.array_equal(model.predict(ASKED), predicted) and np.array_equal(model.predict(TEST), predicted)


def test_ids_may_come_from_any_table(model):
    apart = ASKED.astype({"user": str}).iloc[::-1]
    assert np.array_equal(h.evaluate(model, apart).errors[::-1], errors(model))


def test_a_data_frame_serves_for_ratings(kind):
    frame = TRAIN.to_frame()
    expected = errors(kind().fit(h.load(frame)))
    assert np.array_equal(errors(kind().fit(frame)), expected)
    assert np.array_equal(errors(kind().fit(frame.drop(columns="rating"), frame["rating"])), expected)


def test_what_is_fitted_is_indexed_by_id(model):
    for side, ids in ("user", TRAIN.user_ids), ("item", TRAIN.item_ids):
        assert getattr(model, f"{side}_effects").index.equals(ids) and getattr(model, f"{side}_factors").index.equals(
            ids
        )


def test_unknown_ids_fall_back_and_are_counted(model):
    strangers = pd.DataFrame({"user": ["new", "1", "new"], "item": [10, -1, -1], "rating": 3})
    with pytest.warns(UserWarning, match="3 of 3 .*2 an unknown user, 2 an unknown item"):
        predicted = model.predict(strangers)
    assert predicted == pytest.approx(
        model.mean + np.array([model.item_effects[10], model.user_effects[1], 0]), abs=0.1
    )
    assert abs(model.mean - TRAIN.mean) < TRAIN.sd / 2
    assert h.evaluate(model, strangers).unknown_rows == 3


@strangers_expected
def test_a_user_with_no_training_rating_is_treated_as_unknown(kind):
    model = kind().fit(TRAIN[TRAIN["user"] > 1])
    assert model.predict(1, [10, 20]) == pytest.approx(model.predict("new", [10, 20]), abs=1e-5)


def test_refitting_copying_and_pickling_change_nothing(kind, model):
    again = kind().fit(TEST).update(ASKED[:9].assign(user=-1)).fit(TRAIN)
    for each in again, copy.deepcopy(again), pickle.loads(pickle.dumps(again)):
        assert np.array_equal(errors(each), errors(model))
        assert h.recommend_new(each, {10: 4}).equals(h.recommend_new(model, {10: 4}))


@pytest.mark.parametrize(("factor", "shift"), [(20, 0), (0.2, -10), (1e-6, 0), (1e6, 1e7)])
def test_the_unit_changes_nothing(kind, model, factor, shift):
    train, test = h.split(h.load(FRAME.assign(rating=FRAME["rating"] * factor + shift), items=DETAILS))
    assert h.evaluate(kind().fit(train), test).errors / factor == pytest.approx(errors(model), abs=0.01)


@pytest.mark.parametrize("frame", [FRAME.assign(rating=4), FRAME.head(1), FRAME.assign(item=1), FRAME.assign(user=1)])
def test_odd_data_gives_finite_predictions(kind, frame, tmp_path):
    ratings = h.load(frame)
    model = kind().fit(ratings)
    assert h.evaluate(model, ratings).rmse <= 1.1 * ratings.sd + 1e-9
    assert np.isfinite(h.recommend_new(model, {}, 3)[["predicted_rating", "low", "high"]].to_numpy()).all()
    model.save(tmp_path / "odd.model")
    assert h.evaluate(h.load_model(tmp_path / "odd.model").update(FRAME[-1:]), FRAME).rmse < 3


def test_misuse_is_refused(kind, model):
    with pytest.raises(ValueError, match="not fitted"):
        kind().predict([1], [10])
    with pytest.raises(ValueError, match="no ratings"):
        kind().fit(TRAIN[:0])
    with pytest.raises(ValueError, match="differ in length"):
        model.predict([1, 2], [10, 20, 30])
    with pytest.raises(ValueError, match="missing"):
        model.predict([1, None], [10, 20])


def test_every_argument_is_checked_when_given_and_when_changed(kind):
    for name in kind().get_params():
        with pytest.raises(ValueError, match=name):
            kind(**{name: "nonsense"})
        with pytest.raises(ValueError, match=name):
            kind().set_params(**{name: "nonsense"}).fit(TRAIN)
    with pytest.raises(ValueError, match="no argument 'nonsense'"):
        kind().set_params(nonsense=1)


def test_a_clone_is_unfitted_and_fits_the_same(model):
    twin = clone(model)
    assert repr(twin) == repr(model) and not twin.__sklearn_is_fitted__()
    assert np.array_equal(errors(twin.fit(TRAIN)), errors(model))


@strangers_expected
@pytest.mark.parametrize("given", [(FRAME[["user", "item"]], FRAME["rating"]), (TRAIN,)], ids=["X and y", "Ratings"])
def test_a_grid_search_finds_the_better_setting(kind, given):
    grid = GRIDS[kind.__name__]
    search = GridSearchCV(kind(), grid, cv=KFold(2, shuffle=True, random_state=0), error_score="raise").fit(*given)
    assert repr(search.best_params_) == repr({name: values[-1] for name, values in grid.items()})
    assert np.array_equal(search.predict(ASKED), search.best_estimator_.predict(ASKED))


@strangers_expected
def test_cross_validation_on_plain_arrays_is_that_of_a_loop(kind):
    pairs, values = FRAME[["user", "item"]].to_numpy(), FRAME["rating"].to_numpy()
    first, second = np.arange(0, len(FRAME), 2), np.arange(1, len(FRAME), 2)
    found = cross_val_predict(kind(), pairs, values, cv=[(first, second), (second, first)])
    plain = FRAME[["user", "item", "rating"]]
    assert np.array_equal(found[second], kind().fit(plain.iloc[first]).predict(plain.iloc[second]))


def test_fits_in_several_threads_agree_and_leave_blas_as_it_was(kind, model):
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(3) as pool:
        before = [each["num_threads"] for each in threadpool_info()]
        for found in pool.map(lambda _: errors(kind().fit(TRAIN)), range(4)):
            assert np.array_equal(found, errors(model))
        assert [each["num_threads"] for each in threadpool_info()] == before


def test_the_number_of_threads_changes_nothing():
    script = """
import hashlib, helpers as h
from support import planted
train, test = h.split(h.load(planted(20_000, 150, 0.25)))
for model in h.SgdMF(epochs=2), h.BayesianMF(draws=12, features=16, rank=6), h.Effects():
    print(hashlib.sha256(h.evaluate(model.fit(train).update(test[:5000]), test).errors).hexdigest())
print(h.recommend(model, n=3)["item"].sum())
"""
    printed = [
        subprocess.check_output(
            [sys.executable, "-c", script],
            cwd=ROOT / "tests",
            env=os.environ | {"NUMBA_NUM_THREADS": n, "OPENBLAS_NUM_THREADS": n, "PYTHONPATH": str(ROOT)},
        )
        for n in "13"
    ]
    assert printed[0] == printed[1]


def test_a_paused_fit_gives_blas_back():
    with threadpool_limits(2, "blas"):
        before = [each["num_threads"] for each in threadpool_info()]
        for _ in h.BayesianMF(rank=2, draws=12).stages(TRAIN, [10]):
            assert [each["num_threads"] for each in threadpool_info()] == before
