import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import planted

import helpers as h
from helpers.evaluation.search import Tuner


def in_pandas(train, test, item_penalty, user_penalty):
    mean = train["rating"].mean()
    groups = (train["rating"] - mean).groupby(train["item"])
    items = groups.sum() / (groups.size() + item_penalty)
    groups = (train["rating"] - mean - train["item"].map(items)).groupby(train["user"])
    users = groups.sum() / (groups.size() + user_penalty)
    return mean + test["item"].map(items).fillna(0) + test["user"].map(users).fillna(0)


@pytest.mark.filterwarnings("ignore:.*fall back")
@given(st.integers(0, 99), st.floats(0, 30), st.floats(0, 30))
def test_the_model_and_the_search_match_plain_pandas(seed, item_penalty, user_penalty):
    split = h.split(h.load(planted(30, 40, 0.1, seed=seed)), seed=seed)
    train, test = (part.to_frame() for part in split)
    expected = in_pandas(train, test, item_penalty, user_penalty)
    model = h.Biases(item_penalty, user_penalty).fit(split.train)
    assert model.predict(test["user"], test["item"], clip=False) == pytest.approx(expected.to_numpy())
    searched = Tuner([split]).rmse(np.array([item_penalty]), np.array([user_penalty]))
    assert searched[0] == pytest.approx(np.sqrt(np.mean((expected - test["rating"]) ** 2)))


def test_joint_effects_solve_the_ridge_regression():
    ratings = h.load(planted(30, 20))
    design = pd.get_dummies(ratings.to_frame()[["user", "item"]].astype("category")).to_numpy(float)
    expected = np.linalg.solve(
        design.T @ design + np.diag([7] * ratings.n_users + [2] * ratings.n_items),
        design.T @ (ratings.values - ratings.mean),
    )
    model = h.Biases(2, 7, "joint").fit(ratings)
    assert np.concatenate([model.user_effects, model.item_effects]) == pytest.approx(expected, abs=1e-4)


def test_the_search_goes_past_the_edge_and_never_below_zero():
    noisy, exact = (Tuner([h.split(h.load(planted(rank=0, noise=noise)))], "joint").stepwise() for noise in (3, 0))
    assert noisy[0].rmse.index[0] < 10 < noisy[0].best < noisy[0].rmse.index[-1]
    assert exact[-1].best == min(curve.rmse.index.min() for curve in exact) == 0


def test_separate_penalties_recover_the_variance_ratios():
    best = h.search_penalty(
        h.load(planted(1500, 1500, 0.01, rank=0, noise=1.2)), folds=5, separate=True, method="joint"
    )
    assert (best.penalty, best.user_penalty) == pytest.approx((1.2**2 / 0.5**2, 1.2**2 / 0.4**2), abs=1.6)
