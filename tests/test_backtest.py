"""The backtest, against a loop written by hand."""

import numpy as np
import pandas as pd
import pytest
from support import dated, planted

import helpers as h

FRAME = dated()[0].drop(columns="truth")


class Spy:
    """Any object will do, and its fit need not return it."""

    def fit(self, train):
        self.given = train

    def predict(self, users, items):
        return np.full(len(users), self.given["rating"].mean())


def test_each_period_is_predicted_from_all_and_only_what_came_before():
    dates = ["2002-09-01", "2003-01-01"]
    result = h.backtest(FRAME, {"spy": Spy()}, dates)
    cuts = [pd.Timestamp(each).timestamp() for each in dates] + [np.inf]
    errors = []
    for spy, start, end in zip(result.fitted["spy"], cuts, cuts[1:]):
        past = FRAME[FRAME["timestamp"] < start]
        assert isinstance(spy.given, pd.DataFrame)
        assert len(spy.given) == len(past)
        errors += list(past["rating"].mean() - FRAME.loc[FRAME["timestamp"].between(start, end, "left"), "rating"])
    assert result.scores["spy"].errors == pytest.approx(errors)


@pytest.mark.parametrize("model", [h.Effects(), h.FunkSVD(2), h.SgdMF(), h.BayesianMF(rank=2, draws=10)], ids=repr)
def test_nothing_after_a_date_changes_what_was_predicted_before_it(model):
    later = FRAME["timestamp"] >= pd.Timestamp("2003-01-01").timestamp()
    changed = FRAME.assign(rating=FRAME["rating"].mask(later, 4 - FRAME["rating"] / 2))
    changed["user"] = changed["user"].mask(later, -changed["user"])
    first, second = (h.backtest(each, {"it": model}, ["2002-09-01", "2003-01-01"]) for each in (FRAME, changed))
    assert np.array_equal(*(each.scores["it"].on(each.period == 1).errors for each in (first, second)))
    assert not model.__sklearn_is_fitted__()


def test_ratings_at_one_moment_stay_on_one_side_and_undated_ones_on_neither():
    times = (FRAME["timestamp"] // 10**7 * 10**7).mask(FRAME.index % 10 == 0)
    result = h.backtest(FRAME.assign(timestamp=times), {"mean": h.GlobalMean()}, dates=30)
    assert f"{times.isna().sum()} undated" in result.how
    for train, test in result.splits:
        assert train["timestamp"].max(skipna=False) < test["timestamp"].min()


@pytest.mark.parametrize("frame", [planted(), planted().assign(timestamp=10**9)], ids=["no times", "one time"])
def test_without_times_whole_users_and_items_are_held_out(frame):
    result = h.backtest(frame, {"effects": h.Biases()})
    score = result.scores["effects"]
    assert not result.by_time
    assert "no times" in repr(result)
    assert min(score.unknown_user.mean(), score.unknown_item.mean(), score.known.mean()) > 0.15
    assert score.rows / len(frame) == pytest.approx(0.3, abs=0.08)


def test_the_summary_names_the_planted_winner():
    result = h.backtest(FRAME, {"mean": h.GlobalMean, "tuned": lambda train: h.search_penalty(train).fit(train)})
    assert result.best == "tuned"
    assert result.summary.loc["mean", "behind_best"].sign == 1
    assert set(result.evaluate_lists("tuned", 5).index) <= set(result.splits[-1].train.user_ids)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": h.Biases()}, "by name"),
        ({"models": {"it": 3}}, "has no fit"),
        ({"dates": 0}, "dates must be"),
        ({"dates": ["1990-01-01"]}, "must lie between"),
        ({"dates": "soon"}, "Times must be dates"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        h.backtest(FRAME, **({"models": {"it": h.Biases()}} | options))
