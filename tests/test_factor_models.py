import _thread
import pickle
import threading
import warnings

import numpy as np
import pandas as pd
import pytest
from benchmarks import robustness
from sklearn.base import clone
from support import dated, planted

import helpers as h
from helpers.data.layout import Layout
from helpers.fast.compute import group_order
from helpers.models.bayesian.gibbs import as_partners, draw_rows
from helpers.models.bayesian.running_product import RunningProduct
from helpers.models.bayesian.sampler import Sampler, TimeEffect
from helpers.models.bayesian.side import Side
from helpers.models.groupings import DAY, Grouping

pytestmark = pytest.mark.filterwarnings("ignore::helpers.models.pairs.StrangerWarning")
both_models = pytest.mark.parametrize("model", [h.SgdMF(), h.BayesianMF(draws=30)], ids=["SgdMF", "BayesianMF"])

FRAME = planted(400, 200, 0.25, noise=0.4)
TRAIN, TEST = h.split(h.load(FRAME))
ASKED = TEST.to_frame().merge(FRAME[["user", "item", "truth"]])


@pytest.mark.parametrize(("model", "within"), [(h.SgdMF(), 0.24), (h.BayesianMF(), 0.17)])
def test_planted_factors_are_recovered(model, within):
    predicted = model.fit(TRAIN).predict(ASKED["user"], ASKED["item"])
    assert np.sqrt(np.mean((predicted - ASKED["truth"]) ** 2)) < within


def test_intervals_follow_each_users_planted_noise():
    noise = np.where(FRAME["user"] % 2, 0.3, 0.7)
    frame = FRAME.assign(rating=FRAME["truth"] + noise * np.random.default_rng(5).normal(size=len(FRAME)))
    train, test = h.split(h.load(frame))
    asked = test.to_frame()
    low, high = h.BayesianMF().fit(train).interval(asked["user"], asked["item"])
    assert asked["rating"].between(low, high).mean() == pytest.approx(0.9, abs=0.025)
    widths = asked.assign(width=high - low).groupby(asked["user"] % 2)["width"].mean() / (2 * 1.645)
    assert list(widths) == pytest.approx([0.7, 0.3], abs=0.1)


@pytest.mark.parametrize("size", [2, 3, 8, 15, 16, 17, 63])
def test_a_gibbs_draw_matches_the_textbook_formula(size):
    rng = np.random.default_rng(size)
    others, steadiness = rng.normal(size=(150, size)).astype("f"), rng.uniform(0.5, 2, 150).astype("f")
    targets, noise, pull = (rng.normal(size=shape).astype("f") for shape in (150, (1, size), (1, size)))
    starts, partners = group_order(np.zeros(150, np.int32), 1)
    last, prior = np.ones_like(noise), 2 * np.eye(size, dtype="f")
    drawn, mean, squares = last.copy(), np.zeros_like(noise), np.zeros(1)
    ratings = starts, partners.view(np.uint32), targets, as_partners(others, steadiness)
    draw_rows(*ratings, np.full(1, 1.5, "f"), prior, pull, noise, 0.6, drawn, mean, squares)
    design, left = np.column_stack([np.ones(150), others[:, 1:]]), targets - others[:, 0]
    precision = 1.5 * design.T * steadiness @ design + prior
    assert mean[0] == pytest.approx(np.linalg.solve(precision, 1.5 * design.T * steadiness @ left + pull[0]), abs=1e-4)
    fresh = np.linalg.solve(np.linalg.cholesky(precision).T, noise[0])
    assert drawn[0] - mean[0] == pytest.approx(0.6 * (mean - last)[0] + 0.8 * fresh, abs=1e-4)
    assert squares[0] == pytest.approx(steadiness @ (left - design @ drawn[0]) ** 2, rel=1e-4)


def everyone_rates_all(rows, partners, size, details=()):
    layout = Layout(*np.divmod(np.arange(rows * partners, dtype=np.int32), partners), (rows, partners))
    side = Side(layout, size, 0, list(details), np.random.default_rng(0))
    side.hold_out(np.zeros(rows * partners, bool))
    return side


def test_repeated_draws_have_the_posteriors_mean_and_covariance():
    side, other = everyone_rates_all(20_000, 5, 3), everyone_rates_all(5, 1, 3)
    other.vectors *= 10
    targets = np.arange(5, dtype="f")
    side.targets = np.tile(targets, 20_000)
    for _ in range(30):
        side.draw_vectors(other, 2.0, swing=0.65)
    design = np.column_stack([np.ones(5), other.vectors[:, 1:]])
    covariance = np.linalg.inv(2 * design.T @ design + side.precision)
    assert side.vectors.mean(axis=0) == pytest.approx(
        covariance @ design.T @ (targets - other.vectors[:, 0]) * 2, abs=0.008
    )
    assert np.cov(side.vectors.T) == pytest.approx(covariance, abs=0.002)


def test_the_wishart_step_has_the_normal_wisharts_moments():
    rng = np.random.default_rng(1)
    side = everyone_rates_all(12, 2, 3, [rng.normal(size=(12, 2))])
    side.vectors = (rng.normal(size=(12, 3)) @ [[1, 0.8, 0], [0, 1, -0.5], [0, 0, 2]]).astype("f")
    features, penalties, draws = side._features.astype(float), side._penalties, []
    for _ in range(5000):
        side._penalties = penalties
        side.draw_prior(rng)
        draws.append((side.precision, side.weights))
    precisions, weights = map(np.array, zip(*draws))

    row_covariance = np.linalg.inv(features.T @ features + np.diag(penalties))
    centre = row_covariance @ features.T @ side.vectors
    scatter, freedom = np.eye(3) + side.vectors.T @ (side.vectors - features @ centre), 12 + 3
    scale = np.linalg.inv(scatter)
    variances = freedom * (scale**2 + np.outer(np.diag(scale), np.diag(scale)))
    assert (precisions.mean(axis=0) - freedom * scale) / np.sqrt(variances / 5000) == pytest.approx(0, abs=4)
    assert precisions.var(axis=0) == pytest.approx(variances, rel=0.1)
    covariance = np.kron(row_covariance, scatter / (freedom - 3 - 1))
    whitened = np.linalg.solve(np.linalg.cholesky(covariance), (weights - centre).reshape(5000, -1).T)
    assert whitened.mean(axis=1) == pytest.approx(0, abs=0.06)
    assert np.cov(whitened) == pytest.approx(np.eye(len(covariance)), abs=0.08)


def test_a_time_effect_is_drawn_from_its_normal_posterior():
    rng, days = np.random.default_rng(2), np.array([0, 0, 0, 1, 2, 2])
    train = h.load(pd.DataFrame({"user": 1, "item": range(6), "rating": 3, "timestamp": 10**9 + DAY * days}))
    effect, targets, weights = TimeEffect(Grouping("user", DAY), train), rng.normal(size=6), rng.uniform(1, 3, 6)
    residuals, values, penalties = targets.copy(), [], []
    for _ in range(10_000):
        effect.penalty = 2.0
        effect.draw(residuals, weights, rng)
        values.append(effect.values[0, :-1].copy())
        penalties.append(effect.penalty * (0.001 + np.square(values[-1]).sum() / 2))
    variances = 1 / (np.bincount(days, weights) + 2)
    assert np.mean(values, axis=0) == pytest.approx(variances * np.bincount(days, weights * targets), abs=0.02)
    assert np.cov(np.transpose(values)) == pytest.approx(np.diag(variances), abs=0.01)
    assert (np.mean(penalties), np.var(penalties)) == pytest.approx((2.5, 2.5), rel=0.06)  # Gamma(1 + 3 / 2)
    assert residuals == pytest.approx(targets - values[-1][days])


def test_held_out_ratings_teach_the_sampler_nothing():
    train, drawn = h.load(dated()[0]), []
    held = np.arange(len(train)) % 7 == 0
    for wild in (0, 50):
        sampler = Sampler(train, 3, 4, False, True, True, np.random.default_rng(0))
        sampler._values[held] = wild
        sampler.hold_out(held)
        sampler._aim()
        for _ in range(5):
            sampler.step()
        drawn.append(sampler.users.vectors)
    assert drawn[0] == pytest.approx(drawn[1], abs=1e-5)


@both_models
def test_dated_models_pickle_and_clone(model):
    frame, details = dated()
    train = h.load(frame, items=details)
    predicted = clone(model).fit(train).predict(frame)
    fitted = clone(model).fit(train)
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).predict(frame), predicted)
    assert not hasattr(clone(fitted), "trust")


@both_models
@pytest.mark.parametrize("unit", [1e-6, 20, 1e9])
def test_the_unit_changes_nothing(model, unit):
    frame = robustness.load("tiny").to_frame()
    train, asked = frame[frame["item"] > 0], frame[["user", "item"]]
    plain, scaled = (clone(model).fit(train.assign(rating=each * (train["rating"] - 7))) for each in (1, unit))
    assert scaled.predict(asked) / unit == pytest.approx(plain.predict(asked), abs=1e-3)
    if hasattr(model, "interval"):
        assert np.divide(scaled.interval(asked), unit) == pytest.approx(np.array(plain.interval(asked)), abs=1e-3)


@pytest.mark.parametrize("name", ["thumbs", "j-shaped", "pure noise"])
def test_unkind_ratings_are_predicted_as_well_as_by_effects(name):
    train, test = h.split(robustness.load(name, seed=3))
    effects = h.evaluate(h.Biases(method="joint").fit(train), test)
    sgd, bayes = h.SgdMF().fit(train), h.BayesianMF(draws=30).fit(train)
    assert min(h.compare(h.evaluate(model, test), effects).sign for model in (sgd, bayes)) >= 0
    assert robustness.inside(bayes, test).mean() == pytest.approx(0.9, abs=0.02)


def test_on_a_thousand_ratings_factors_cost_nothing_on_average():
    at_random = robustness.over_seeds("tiny", range(8))[0]
    assert min(at_random["SgdMF"], at_random["BayesianMF"]) > -0.003


@both_models
def test_new_items_are_not_taken_for_the_rarely_rated(model):
    rng = np.random.default_rng(0)
    appeal = rng.normal(size=600)
    user, item = np.nonzero(rng.random((400, 600)) < 0.05 * np.exp(appeal))
    frame = pd.DataFrame({"user": user, "item": item, "rating": 3 + 0.5 * appeal[item] + rng.normal(0, 0.5, len(item))})
    train, test = frame[item % 3 > 0], frame[item % 3 == 0]
    score, effects = (h.evaluate(clone(each).fit(train), test) for each in (model, h.Biases(method="joint")))
    assert score.rmse < effects.rmse + 0.005
    assert abs(score.errors.mean()) < 0.3


@both_models
def test_unrated_items_change_no_fit_and_are_predicted_from_their_details(model):
    frame = planted(200, 300, 0.15)
    details = pd.DataFrame({"item": 5 * np.arange(1, 602)})
    details = details.assign(
        genres=np.where(details["item"] % 20 < 10, "Good", "Bad"), year=1700 + details["item"] // 10
    )
    worth = (details["genres"].eq("Good") + (details["year"] - 1850) / 200).set_axis(details["item"])
    frame["rating"] += frame["item"].map(worth)
    rated = details["item"].isin(frame["item"])
    few, many = (clone(model).fit(h.load(frame, items=each)) for each in (details[rated], details))
    assert many.train.grid[1] == len(details)
    assert many.predict(frame) == pytest.approx(few.predict(frame), abs=1e-5)
    assert many.predict(frame["user"], "unknown") == pytest.approx(few.predict(frame["user"], "unknown"), abs=1e-5)
    unrated = details["item"][~rated]
    assert np.std(many.predict("stranger", unrated) - worth[unrated]) < 0.2


@both_models
def test_a_genre_says_what_its_items_get_and_not_what_they_would_get_if_they_were_popular(model):
    rng = np.random.default_rng(0)
    niche, appeal = np.arange(900) % 3 == 0, rng.normal(size=900)
    user, item = np.nonzero(rng.random((500, 900)) < np.where(niche, 0.015, 0.1) * np.exp(appeal / 2))
    frame = pd.DataFrame({"user": user, "item": item, "rating": 3 + 0.5 * appeal[item] + rng.normal(0, 0.5, len(item))})
    details = pd.DataFrame({"item": range(900), "genres": np.where(niche, "Niche", "Broad")})
    model = clone(model).fit(h.load(frame[item >= 2], items=details))
    assert np.ptp(model.predict("stranger", [0, 1])) < 0.2


@both_models
def test_an_unknown_item_is_taken_for_the_next_to_arrive_unless_the_question_is_about_the_past(model):
    frame = planted(300, 400, 0.2)
    late = (frame["item"] > 3700) | (frame["user"] > 294)
    frame = frame.assign(timestamp=10**9 + 10**8 * late + np.arange(len(frame)))
    frame["rating"] -= frame["item"] > 3700
    model, users = clone(model).fit(frame), np.arange(1, 301)
    past, future, undated = (model.predict(users, "new", time).mean() for time in (10**9, 2 * 10**9, None))
    assert past == pytest.approx(frame["rating"].mean(), abs=0.1)
    assert frame["rating"][frame["item"] > 3700].mean() < future < past - 0.4
    assert undated == pytest.approx(future, abs=0.1)
    assert h.evaluate(model, frame).rmse < 0.4


def test_intervals_for_future_items_are_as_wide_as_the_latest_arrivals_needed():
    frame = planted(300, 500, 0.2)
    frame["timestamp"] = 10**9 + 10**5 * frame["item"]
    frame["rating"] += (frame["item"] > 3600) * np.random.default_rng(0).normal(0, 2, len(frame))
    past, future = h.split_by_time(frame)
    assert robustness.inside(h.BayesianMF(draws=30).fit(past), future).mean() == pytest.approx(0.9, abs=0.04)


@both_models
def test_an_unknown_item_is_like_those_that_the_user_chose(model):
    rng = np.random.default_rng(0)
    user, item = np.nonzero(
        (rng.random((200, 200)) < 0.3) & (np.add.outer(range(200), range(200)) % 2 == 0)
        | (rng.random((200, 200)) < 0.02)
    )
    frame = pd.DataFrame({"user": user, "item": item, "rating": 2 + 2 * (item % 2) + rng.normal(0, 0.3, len(item))})
    predicted = clone(model).fit(frame).predict(np.arange(200), "unknown")
    assert (predicted[::2].mean(), predicted[1::2].mean()) == pytest.approx((2.1, 3.9), abs=0.15)


def test_intervals_nest_hold_their_level_and_narrow_with_updates():
    model = h.BayesianMF(draws=40).fit(TRAIN[TRAIN["user"] > 40])
    levels = np.array([0.01, 0.5, 0.6, 0.9, 0.99, 0.9999])
    lows, highs = np.swapaxes([model.interval(TEST, level=level) for level in levels], 0, 1)
    assert (np.diff(lows, axis=0) <= 0).all() and (np.diff(highs, axis=0) >= 0).all()
    assert ((lows <= TEST.values) & (TEST.values <= highs)).mean(axis=1) == pytest.approx(levels, abs=0.03)
    theirs = TEST[TEST["user"] <= 40]
    before = np.diff(model.interval(theirs), axis=0).mean()
    model.update(TRAIN[TRAIN["user"] <= 40])
    assert np.diff(model.interval(theirs), axis=0).mean() < 0.7 * before
    assert robustness.inside(model, theirs).mean() == pytest.approx(0.9, abs=0.04)


@both_models
@pytest.mark.parametrize(
    "frame",
    [
        FRAME[:1],
        FRAME[:45],
        FRAME[:300].assign(rating=4),
        FRAME[:300].assign(user=range(300)),
        FRAME[:300].assign(user=range(300), item=1),
        FRAME[:300].assign(rating=[1] + [5] * 299),
        FRAME[:3000].assign(rating=FRAME["user"] % 5, timestamp=10**9),
    ],
)
def test_odd_ratings_give_finite_answers(model, frame):
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        model = clone(model).fit(frame)
        answers = [
            model.predict(FRAME),
            h.recommend_new(model, {frame["item"].iloc[0]: frame["rating"].iloc[0]})["low"],
        ]
        answers += model.interval(FRAME) if hasattr(model, "interval") else []
    assert np.isfinite(np.concatenate(answers)).all()


def test_the_running_product_is_the_mean_while_that_fits_its_rank():
    rng = np.random.default_rng(0)
    basis, running = rng.normal(size=(30, 8)), RunningProduct((np.arange(50), np.arange(30)), rank=8)
    terms = [(rng.normal(size=(50, 3)), basis @ rng.normal(size=(8, 3))) for _ in range(40)]
    for term in terms:
        running.add(*term)
    left, right = running.mean()
    assert left @ right.T == pytest.approx(np.mean([a @ b.T for a, b in terms], axis=0), abs=1e-3)


def test_a_fitted_model_does_not_grow_with_its_draws():
    few, many = (len(pickle.dumps(h.BayesianMF(draws=draws).fit(TRAIN))) for draws in (30, 150))
    assert many <= 1.01 * few


def test_pausing_gives_the_same_kind_of_answer():
    model = h.BayesianMF(draws=40)
    errors = {done: h.evaluate(model, TEST).rmse for done in model.stages(TRAIN, [12, 20])}
    assert list(errors) == [12, 20, 40]
    assert errors[40] == pytest.approx(h.evaluate(h.BayesianMF(draws=40).fit(TRAIN), TEST).rmse, abs=1e-3)


@pytest.mark.parametrize("rate", [0.7, 5, 1000])
def test_divergence_is_an_error_and_leaves_no_model(rate):
    model = h.SgdMF(rate=rate)
    with pytest.raises(ValueError, match="diverged.*Lower the rate"):
        model.fit(TRAIN)
    with pytest.raises(ValueError, match="not fitted"):
        model.predict(1, 10)


@pytest.mark.parametrize("model", [h.SgdMF(epochs=10**7), h.BayesianMF(draws=10**7)])
def test_ctrl_c_stops_an_endless_fit_and_leaves_no_model(model, monkeypatch):
    monkeypatch.setattr("helpers.models.sgd_mf.PATIENCE", 10**7)
    h.SgdMF(epochs=1).fit(TRAIN), h.BayesianMF(draws=1).fit(TRAIN)  # so that it is the fit that is interrupted
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(TRAIN)
    with pytest.raises(ValueError, match="not fitted"):
        model.predict(1, 10)


def test_sgd_stops_early_when_it_overfits():
    assert len(h.SgdMF(penalty=0, epochs=200).fit(h.load(planted(400, 200, noise=2))).history) < 30


def test_one_wild_rating_does_not_break_sgd():
    frame = TRAIN.to_frame()
    frame.loc[0, "rating"] = 99
    assert h.evaluate(h.SgdMF().fit(h.load(frame, scale=(-99, 99))), TEST).rmse < 0.7
