import _thread
import pickle
import threading

import numpy as np
import pytest
from support import planted

import helpers as h
from helpers.fast.compute import group_order
from helpers.models.bayesian.gibbs import as_partners, draw_rows
from helpers.models.bayesian.running_product import RunningProduct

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
    assert h.evaluate(h.SgdMF().fit(h.load(frame)), TEST).rmse < 0.7
