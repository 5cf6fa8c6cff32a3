import numpy as np
import pytest

import helpers as h
from helpers.evaluation.scores import Score
from helpers.present.words import versus


def score(errors, users):
    return Score(errors, users.astype(np.int32), *np.zeros((2, len(errors)), bool))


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
    assert versus(h.compare(good, bad), "X").startswith("beats X")
    assert versus(h.compare(bad, good), "X").startswith("trails X")
    assert versus(h.compare(good, other), "X").startswith("cannot be told apart")
    assert versus(h.compare(good, good), "X") == "ties with X"
    assert "cannot be compared" in versus(h.compare(good.on(users < 1), bad.on(users < 1)), "X")
    with pytest.raises(ValueError, match="different rows"):
        h.compare(good, bad.on(users > 0))
