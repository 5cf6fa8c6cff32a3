import numpy as np
import pandas as pd
import pytest

import helpers as h
from helpers.evaluation.bootstrap import bootstrap


def score(errors, users):
    return h.evaluate(errors, pd.DataFrame({"user": users, "item": np.arange(len(users)), "rating": 0}))


def test_the_interval_matches_a_naive_resampling_of_users():
    rng = np.random.default_rng(0)
    users = np.repeat(np.arange(150), rng.integers(1, 30, 150))
    first = rng.normal(size=len(users))
    second = first + rng.normal(0, 0.5, 150)[users]
    rows_of = [np.flatnonzero(users == user) for user in range(150)]
    resamples = (np.concatenate([rows_of[user] for user in rng.integers(150, size=150)]) for _ in range(2000))
    naive = [np.sqrt(np.mean(second[rows] ** 2)) - np.sqrt(np.mean(first[rows] ** 2)) for rows in resamples]
    gain = h.compare(score(first, users), score(second, users))
    assert gain.value == pytest.approx(score(second, users).rmse - score(first, users).rmse)
    assert [gain.low, gain.high] == pytest.approx(np.quantile(naive, [0.025, 0.975]), abs=0.006)


def test_verdicts_follow_the_interval():
    users, errors = np.arange(200), np.random.default_rng(0).normal(size=200)
    good, bad, other = (score(each, users) for each in (errors, 2 * errors, errors[::-1]))
    assert [h.compare(*pair).sign for pair in [(good, bad), (bad, good), (good, other), (good, good)]] == [1, -1, 0, 0]
    assert "too few to tell" in repr(h.compare(good.on(users < 5), bad.on(users < 5)))


def test_the_interval_covers_the_true_rmse_though_users_differ():
    rng, users = np.random.default_rng(0), np.repeat(np.arange(300), 8)
    intervals = [
        bootstrap(users, errors**2, errors, lambda squares, _: np.sqrt(squares), seed=1)
        for errors in (rng.normal(0, 0.6, len(users)) + rng.normal(0, 0.8, 300)[users] for _ in range(150))
    ]
    assert 0.9 <= np.mean([low < 1 < high for _, low, high in intervals]) <= 0.99


def test_figures_for_each_user_are_paired_by_id():
    first = pd.Series(np.random.default_rng(0).random(50))
    assert h.compare(first, (first - 0.1)[::-1]) == pytest.approx((0.1, 0.1, 0.1))
    with pytest.raises(ValueError, match="different users"):
        h.compare(first, first[1:])
