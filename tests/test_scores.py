"""Holding ratings out, and scoring on them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error
from support import dated

import helpers as h

FRAME = dated()[0].drop(columns="truth")
TRAIN, TEST = h.split(FRAME)
MODEL = h.Biases().fit(TRAIN)


def in_order(*tables):
    return pd.concat([table.to_frame() for table in tables]).sort_values(["user", "item"], ignore_index=True)


@pytest.mark.parametrize("table", [FRAME, FRAME.set_index(FRAME.index[::-1]), h.load(FRAME)])
def test_splits_part_the_rows(table):
    whole = in_order(h.load(FRAME))
    assert whole.equals(FRAME.sort_values(["user", "item"], ignore_index=True)[whole.columns])
    for train, test in h.split(table, 0.25), h.split_by_time(table, 0.25), *h.folds(table, 4):
        assert in_order(train, test).equals(whole)
        assert len(test) == pytest.approx(len(FRAME) / 4, abs=1)
    assert in_order(*(test for _, test in h.folds(table, 4))).equals(whole)


@pytest.mark.parametrize("at", ["2002-06-01", pd.Timestamp("2002-06-01"), np.datetime64("2002-06-01"), 1022889600])
def test_a_split_at_a_date(at):
    past, future = h.split_by_time(FRAME, at=at)
    assert past["timestamp"].max() < 1022889600 <= future["timestamp"].min()


def test_ratings_of_one_moment_stay_together():
    past, future = h.split_by_time(FRAME.assign(timestamp=FRAME["timestamp"] // 10**7 * 10**7))
    assert past["timestamp"].max() < future["timestamp"].min()


def test_the_figures_are_scikit_learns():
    predicted, actual, score = MODEL.predict(TEST), TEST["rating"], h.evaluate(MODEL, TEST)
    assert score.rmse == pytest.approx(root_mean_squared_error(actual, predicted))
    assert score.mae == pytest.approx(mean_absolute_error(actual, predicted))
    assert MODEL.score(TEST) == pytest.approx(r2_score(actual, predicted))
    assert score.on(actual > 3).rmse == pytest.approx(
        root_mean_squared_error(actual[actual > 3], predicted[actual > 3])
    )
    assert f"{score} {score:.1f}" == f"{score.rmse:.4f} {score.rmse:.1f}"


@pytest.mark.parametrize("kind", [np.array, list, pd.Series, pd.DataFrame])
def test_predictions_serve_for_a_model(kind):
    assert np.array_equal(h.evaluate(kind(MODEL.predict(TEST)), TEST).errors, h.evaluate(MODEL, TEST).errors)


@pytest.mark.parametrize(
    ("clip", "highest"),
    [(True, None), (np.True_, None), (1, None), (False, 99), (np.False_, 99), ((0, 7), 7), ([0, 7], 7)],
)
def test_clipping(clip, highest):
    wild = h.Model().fit(TRAIN)
    wild.mean, highest = 99, highest or TRAIN.scale[1]
    assert h.evaluate(wild, TEST, clip).errors == pytest.approx(highest - TEST.values)
    assert np.ndim(clip) or wild.predict(1, 10, clip=clip) == highest


def test_scores_are_compared_only_on_the_same_rows():
    frame, mean = TEST.to_frame(), h.GlobalMean().fit(TRAIN)
    gain = h.compare(h.evaluate(MODEL, TEST), h.evaluate(mean, TEST))
    assert h.compare(h.evaluate(MODEL, TEST), h.evaluate(mean, frame[::-1].astype({"item": str}))) == pytest.approx(
        gain
    )
    for other in frame.assign(item=frame["item"] + 10), frame.assign(rating=frame["rating"] + 1), frame[1:]:
        with pytest.raises(ValueError, match="different rows"):
            h.compare(h.evaluate(MODEL, TEST), h.evaluate(mean, other))


def test_the_search_picks_what_a_loop_over_its_folds_would():
    noisy = FRAME.assign(rating=FRAME["rating"] + np.random.default_rng(0).normal(0, 1, len(FRAME)))
    folds = list(h.folds(noisy, 3))

    def error(penalty):
        return sum((h.evaluate(h.Biases(penalty).fit(train), test, False).errors ** 2).sum() for train, test in folds)

    assert h.search_penalty(noisy, folds=3).penalty == min(range(30), key=error)
