"""One of our jobs in a process of its own: our_jobs.py JOB ARGUMENT... Prints its figures as JSON."""

import json
import sys
import time
import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np
from benchmarks import accuracy, made_up
from support import planted, real

import helpers as h
from helpers.evaluation.bootstrap import rmse_interval
from helpers.fast.compute import serial_blas
from helpers.models.bayesian.sampler import Sampler
from helpers.studies import filmtrust, movielens, pruning_sweep
from helpers.studies.bump import Bump

figures = {}


def timed(name, work):
    start = time.perf_counter()
    result = work()
    figures[name] = time.perf_counter() - start
    return result


def warm(model):
    """Load the compiled loops, as a peer's import loads its own."""
    train, test = h.split(h.load(planted(30, 30)))
    h.evaluate(model.fit(train), test)
    h.recommend(model)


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
    if kind == "SgdMF":
        timed("lists", lambda: h.recommend(model))
        model._train = replace(train)  # forget what the first call worked out
        tracemalloc.start()
        h.recommend(model)
        figures["lists, extra MB"] = tracemalloc.get_traced_memory()[1] / 1e6


def draw(name):
    train = accuracy.splits(name, [0])[0][0]
    with serial_blas():
        sampler = Sampler(train, train.spread, 32, 0, details=False, times=False, own_noise=True, seed=1)
        for _ in range(8):
            timed("seconds", sampler.step)


def first_study(path):
    """All the maths of chapters 1 to 5."""
    study = movielens.MovieLensStudy(h.load(path))
    split = study.split()
    mean, results = split.train.mean, movielens.unshrunk_results(split)
    units, _, hundredths = movielens.tuner(split).stepwise()
    results |= {
        penalty: movielens.score(h.Biases(penalty).fit(split.train), split.test)
        for penalty in (3, hundredths.best, units.best)
    }
    movielens.both_ways(results)
    del split, results
    movielens.tuned(study.split(study.by_hand), mean)
    final = movielens.score(movielens.tuned(study.split(study.by_percentile))[0], study.validation)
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
    timed("sweep", lambda: pruning_sweep.sweep(split, range(0, 51, 5)))
    timed("all effects", partial(h.Effects().fit, made_up.with_times(study.edx)))


def features(path, *only):
    """Each Python call on one file."""
    warm(h.SgdMF())
    timed("load", lambda: len(h.load(path)))
    train, test = timed("split", partial(h.split, timed("load again", lambda: h.load(path)), 0.1))
    model = timed("SgdMF", lambda: h.SgdMF().fit(train))
    timed("top 10", lambda: h.recommend(model))
    if only:
        return
    score = timed("evaluate", lambda: h.evaluate(model, test))
    timed("interval", lambda: rmse_interval(score))
    for name in ["new user", "new user again"]:
        timed(name, lambda: h.recommend_new(model, dict.fromkeys(train.item_ids[:5], 4), rerank="mmr"))
    timed("search", lambda: h.search_penalty(train))
    timed("Effects", lambda: h.Effects().fit(train))
    svd = timed("SVD", lambda: h.TruncatedSVD().fit(train))
    timed("bump", lambda: Bump(svd, 0.01, filmtrust.clip_range(train)))
    timed("Funk, 1 factor", lambda: h.FunkSVD(1).fit(train))
    timed("Bayesian, 3 draws", lambda: h.BayesianMF(draws=3).fit(train))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
    print(json.dumps(figures))
