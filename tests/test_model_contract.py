"""What every model promises."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support import ROOT, planted

import helpers as h

MODELS = ["GlobalMean", "Biases", "Effects", "TruncatedSVD", "FunkSVD", "SgdMF", "BayesianMF"]
FRAME = planted(80, 50)
TRAIN, TEST = h.split(h.load(FRAME))
ASKED = TEST.to_frame()


@pytest.fixture(scope="module", params=MODELS)
def kind(request):
    return getattr(h, request.param)


@pytest.fixture(scope="module")
def model(kind):
    return kind().fit(TRAIN)


def test_evaluate_scores_the_predictions_of_every_row(model):
    predicted = model.predict(ASKED["user"], ASKED["item"])
    assert TRAIN.scale[0] <= predicted.min() <= predicted.max() <= TRAIN.scale[1]
    score = h.evaluate(model, TEST)
    assert (score.rmse, score.rows) == (pytest.approx(np.sqrt(np.mean((predicted - ASKED["rating"]) ** 2))), len(TEST))
    assert isinstance(model, h.GlobalMean) or score.rmse < 0.9 * TEST.spread


def test_ids_may_come_as_any_type_and_from_any_table(model):
    expected = model.predict(ASKED["user"], ASKED["item"])
    assert np.array_equal(model.predict(ASKED["user"].astype(str).tolist(), ASKED["item"].astype(float)), expected)
    apart = h.load(ASKED.astype({"user": str}).iloc[::-1])
    assert h.evaluate(model, apart).rmse == pytest.approx(h.evaluate(model, TEST).rmse)


def test_unknown_ids_fall_back_and_are_counted(model):
    strangers = pd.DataFrame({"user": ["new", "1", "new"], "item": [10, -1, -1], "rating": 3})
    expected = model.mean + np.array([model.item_effects[0], model.user_effects[0], 0])
    assert model.predict(strangers["user"], strangers["item"]) == pytest.approx(expected)
    assert abs(model.mean - TRAIN.mean) < TRAIN.spread / 2
    assert h.evaluate(model, h.load(strangers)).unknown_rows == 3


def test_a_user_with_no_training_rating_is_treated_as_unknown(kind):
    model = kind().fit(TRAIN.take(TRAIN.user_codes > 0))
    assert model.predict(1, [10, 20]) == pytest.approx(model.predict("new", [10, 20]), abs=1e-5)


def test_refitting_and_pickling_change_nothing(kind, model):
    again = pickle.loads(pickle.dumps(kind().fit(TEST).fit(TRAIN)))
    assert np.array_equal(h.evaluate(again, TEST).errors, h.evaluate(model, TEST).errors)


@pytest.mark.parametrize(("factor", "shift"), [(20, 0), (0.2, -10)])
def test_any_scale_will_do(kind, model, factor, shift):
    train, test = h.split(h.load(FRAME.assign(rating=FRAME["rating"] * factor + shift)))
    assert h.evaluate(kind().fit(train), test).rmse / factor < 1.1 * h.evaluate(model, TEST).rmse


@pytest.mark.parametrize("frame", [FRAME.assign(rating=4), FRAME.head(1), FRAME.assign(item=1), FRAME.assign(user=1)])
def test_odd_data_gives_finite_predictions(kind, frame):
    ratings = h.load(frame)
    model = kind().fit(ratings)
    assert h.evaluate(model, ratings).rmse <= 1.1 * ratings.spread + 1e-9
    assert np.isfinite(h.recommend_new(model, {}, 3)[["predicted_rating", "low", "high"]].to_numpy()).all()


def test_misuse_is_refused(kind, model):
    with pytest.raises(ValueError, match="not fitted"):
        kind().predict([1], [10])
    with pytest.raises(ValueError, match="helpers.load"):
        kind().fit(FRAME)
    with pytest.raises(ValueError, match="differ in length"):
        model.predict([1, 2], [10, 20, 30])
    with pytest.raises(ValueError, match="missing"):
        model.predict([1, None], [10, 20])


def test_the_number_of_threads_changes_nothing():
    script = """
import hashlib, helpers as h
from support import planted
train, test = h.split(h.load(planted(20_000, 150, 0.25)))
for model in h.SgdMF(epochs=2), h.BayesianMF(draws=12, features=16, rank=6), h.Effects():
    print(hashlib.sha256(h.evaluate(model.fit(train), test).errors).hexdigest())
print(h.recommend(model, n=3)["item"].sum())
"""
    printed = [
        subprocess.check_output(
            [sys.executable, "-c", script],
            cwd=ROOT / "tests",
            env=os.environ | {"NUMBA_NUM_THREADS": n, "OPENBLAS_NUM_THREADS": n},
        )
        for n in "13"
    ]
    assert printed[0] == printed[1]
