"""One of our jobs in a process of its own: our_jobs.py JOB ARGUMENT... Prints its figures as JSON."""

import json
import os
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from benchmarks import accuracy, list_quality, made_up, robustness
from benchmarks.stopwatch import figures, timed
from support import planted, real

import helpers as h
from helpers.studies import Bump, both_ways, filmtrust, movielens, study_score, sweep


def warm(model):
    """Load the compiled loops, as a peer's import loads its own."""
    train, test = h.split(h.load(planted(30, 30)))
    h.evaluate(model.fit(train), test)
    h.recommend(model, rerank="long tail")
    h.evaluate_lists(h.recommend(model), train, test)
    h.similar(model.update(test))


def fit(name, kind, settings="{}"):
    model = getattr(h, kind)(**json.loads(settings))
    warm(model)
    train, test = accuracy.splits(name, [0])[0]
    timed("seconds", lambda: model.fit(train))
    asked = test.to_frame()
    timed("predict", lambda: model.predict(asked["user"], asked["item"]))
    figures["rmse"] = h.evaluate(model, test).rmse
    if kind == "BayesianMF":
        figures.update(accuracy.inside(model, test))


def top10(name):
    """Everyone's list as a table with ids and titles. The first call also learns the interest model."""
    warm(model := h.SgdMF())
    model.fit(accuracy.splits(name, [0])[0][0])
    timed("first call", lambda: h.recommend(model))
    timed("seconds", lambda: h.recommend(model), 3)
    timed("by rating", lambda: h.recommend(model, by="rating"), 3)


def read(path):
    def load():
        with TemporaryDirectory() as os.environ["RATING_REPORT_CACHE"]:
            return len(h.load(path))

    figures["rows"] = timed("seconds", load, 3)


def lists(name):
    figures["table"] = list(list_quality.rows(name))


def robust(name):
    figures["table"] = list(robustness.rows(name))


def seeds(name):
    figures["table"] = robustness.over_seeds(name)


def published(name):
    train, test = robustness.published(name)
    figures["rmse"] = h.evaluate(h.BayesianMF().fit(train), test).rmse


def quality(job, name):
    figures.update(getattr(accuracy, job)(name))


def updating(name, kind):
    figures.update(accuracy.updating(getattr(h, kind), h.load(real(name))))


def one_day(name, kind):
    """What it costs to take in a DataFrame of 2,000 ratings: the quickest of the last five, by made-up times."""
    warm(model := getattr(h, kind)())
    ratings = made_up.with_times(h.load(real(name)))
    past, *days = np.split(np.argsort(ratings.times), range(len(ratings) - 10_000, len(ratings), 2000))
    timed("fit", partial(model.fit, ratings.take(np.sort(past)).compact()))
    days = iter([ratings.take(day).to_frame() for day in days])
    timed("day", lambda: model.update(next(days)), 5)
    figures["fit over day"] = figures["fit"] / figures["day"]


def first_study(path):
    """All the maths of chapters 1 to 5."""
    study = movielens.MovieLensStudy(h.load(path))
    split = study.split()
    mean, results = split.train.mean, movielens.unshrunk_results(split)
    units, _, hundredths = movielens.tuner(split).stepwise()
    results |= {
        penalty: study_score(h.Biases(penalty).fit(split.train), split.test)
        for penalty in (3, hundredths.best, units.best)
    }
    both_ways(results)
    del split, results
    movielens.tuned(study.split(study.by_hand), mean)
    final = study_score(movielens.tuned(study.split(study.by_percentile))[0], study.validation)
    figures["rmse"] = final.on(final.known).rmse


def maths(path):
    timed("seconds", lambda: first_study(path))


def searches(name):
    """The 52-lambda search beside plain pandas, the pruning sweep, and all effects with made-up times."""
    warm(h.Effects())
    study = movielens.MovieLensStudy(h.load(real(name)))
    split = study.split()
    train, test = (part.to_frame() for part in split)
    curves = timed("search", lambda: movielens.tuner(split).stepwise())

    def in_pandas(penalty):
        groups = (train["rating"] - split.train.mean).groupby(train["item"])
        items = groups.sum() / (groups.size() + penalty)
        groups = (train["rating"] - split.train.mean - train["item"].map(items)).groupby(train["user"])
        users = groups.sum() / (groups.size() + penalty)
        return (
            (test["rating"] - split.train.mean - test["item"].map(items) - test["user"].map(users)) ** 2
        ).mean() ** 0.5

    naive = timed("search in pandas", lambda: [in_pandas(penalty) for curve in curves for penalty in curve.rmse.index])
    assert np.allclose(naive, np.concatenate([curve.rmse for curve in curves]))
    timed("sweep", lambda: sweep(split, range(0, 51, 5)))
    timed("all effects", partial(h.Effects().fit, made_up.with_times(study.edx)))


def features(path, *only):
    """Each Python call on one file."""
    warm(h.SgdMF())
    timed("load", lambda: len(h.load(path)))
    train, test = timed("split", partial(h.split, timed("load again", lambda: h.load(path)), 0.1))
    model = timed("SgdMF", lambda: h.SgdMF().fit(train))
    timed("top 10", lambda: len(h.recommend(model)))
    if only:
        return
    user, items = train.user_counts.idxmax(), train.item_counts.nlargest(1000).index
    timed("top 10 in stock", lambda: len(h.recommend(model, among=items[::2])))
    timed("MMR for 10,000", lambda: len(h.recommend(model, train.user_counts.nlargest(10_000).index, rerank="mmr")))
    timed("one list", lambda: h.recommend(model, user))
    timed("one long-tail list", lambda: h.recommend(model, user, rerank="long tail"))
    timed("similar, all", lambda: len(h.similar(model)))
    timed("similar, one", lambda: h.similar(model, items[0]))
    timed("new user", lambda: h.recommend_new(model, dict.fromkeys(items[:5], 4), rerank="mmr"), 2)
    timed("interval", timed("evaluate", lambda: h.evaluate(model, test)).interval)
    saved = Path(path).with_suffix(".model")
    timed("save", lambda: model.save(saved))
    timed("load_model", lambda: h.load_model(saved))
    timed("update, 0.1%", partial(model.update, test[: len(test) // 100]))
    timed("backtest of two", lambda: h.backtest(train, {"effects": h.Biases(), "factors": h.SgdMF()}))
    timed("search", lambda: h.search_penalty(train))
    timed("Effects", lambda: h.Effects().fit(train))
    svd = timed("SVD", lambda: h.TruncatedSVD().fit(train))
    timed("bump", lambda: Bump(svd, 0.01, filmtrust.clip_range(train)))
    timed("Funk, 1 factor", lambda: h.FunkSVD(1).fit(train))
    timed("Bayesian, 3 draws", lambda: h.BayesianMF(draws=3).fit(train))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
    print(json.dumps(figures))
