import numpy as np
import pandas as pd
import pytest
from support import GENRES, planted

import helpers as h

DAY = 86_400


def world(strength):
    """Ratings with a genre effect, tastes, moods and a drift, each times `strength`."""
    rng = np.random.default_rng(1)
    frame = planted(300, 400, 0.25, rank=0, noise=0.5)
    user, item = frame["user"].to_numpy() - 1, frame["item"].to_numpy() // 10 - 1
    genre, visit = rng.integers(4, size=400), rng.integers(8, size=len(frame))
    day = (11_000 + 200 * np.arange(8) + rng.integers(200, size=(300, 8)))[user, visit]
    tastes = rng.normal(0, 0.4, (300, 4))
    extra = np.array([-0.6, -0.2, 0.2, 0.6])[genre[item]] + tastes[user, genre[item]]
    extra += rng.normal(0, 0.4, (300, 8))[user, visit] + (day - day.mean()) / 2000
    frame = frame.assign(
        rating=frame["rating"] + strength * extra, timestamp=day * DAY + rng.integers(DAY, size=len(day))
    )
    items = pd.DataFrame(
        {"item": 10 * np.arange(400) + 10, "genres": np.array(GENRES)[genre], "year": rng.integers(1960, 1999, 400)}
    )
    return *h.split(h.load(frame, items=items)), tastes


def test_planted_effects_are_recovered():
    train, test, tastes = world(1)
    model = h.Effects().fit(train)
    assert np.diff(model.values_of("genre").iloc[0]) == pytest.approx([0.4] * 3, abs=0.2)
    found = model.values_of("taste").to_numpy()
    assert np.corrcoef(np.diff(found).ravel(), np.diff(tastes).ravel())[0, 1] > 0.9
    drift = model.values_of("drift")["drift"]
    assert np.corrcoef(drift.index.astype(int), drift)[0, 1] > 0.85
    assert model.penalties["mood"] == pytest.approx(0.5**2 / 0.4**2, rel=0.3)
    assert h.evaluate(model, test).rmse < 0.58


def test_none_are_found_where_none_were_planted():
    train, test, _ = world(0)
    model = h.Effects().fit(train)
    assert h.compare(
        h.evaluate(model, test), h.evaluate(h.Effects(["item", "user"]).fit(train), test)
    ).value == pytest.approx(0, abs=0.002)
    for name in ["age", "drift", "taste", "mood", "sitting"]:
        assert model.values_of(name).to_numpy().std() < 0.025


def test_two_effects_agree_with_joint_biases():
    train, test, _ = world(1)
    model = h.Effects(["item", "user"], sweeps=300).fit(train)
    joint = h.Biases(model.penalties["item"], model.penalties["user"], "joint").fit(train)
    assert h.evaluate(model, test).errors == pytest.approx(h.evaluate(joint, test).errors, abs=1e-3)


@pytest.mark.parametrize("model", [h.Effects(), h.BayesianMF(rank=6, draws=40)])
def test_times_help_and_are_optional(model):
    train, test, _ = world(1)
    asked = test.to_frame()
    dates = pd.to_datetime(asked["timestamp"], unit="s")
    predicted = model.fit(train).predict(asked["user"], asked["item"], dates)
    assert predicted - test.values == pytest.approx(h.evaluate(model, test).errors)
    with_times, without = h.evaluate(model, test).rmse, h.evaluate(model, test.without_times()).rmse
    assert with_times + 0.1 < without < h.evaluate(h.Biases().fit(train), test).rmse


def test_an_effect_that_the_data_lacks_is_refused():
    with pytest.raises(ValueError, match="mood effect needs times"):
        h.Effects(["mood"]).fit(h.load(planted()))
