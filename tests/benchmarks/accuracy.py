"""Accuracy on real ratings. The tests hold these figures to their targets, and the benchmark prints them."""

import copy

import numpy as np
import pandas as pd
from benchmarks import robustness
from support import peer_split, real

import helpers as h
from helpers.models.fold_in import NewUser
from helpers.studies.movielens import MovieLensStudy


def splits(name, seeds=range(3)):
    ratings = h.load(real(name))
    if name == "ml-10m":
        study = MovieLensStudy(ratings)
        return [(study.edx, study.validation)]
    share = 0.2 if name == "filmtrust" else 0.1
    return [tuple(map(ratings.take, peer_split(ratings, share, seed))) for seed in seeds]


def inside(model, test):
    """The share of ratings within their 90% interval, for the lightest and the heaviest third of the users."""
    held, counts = robustness.inside(model, test), model.train.by_user.counts
    light, heavy = np.quantile(counts, [1 / 3, 2 / 3])
    activity = counts[test.user_codes]
    return {"inside, light users": held[activity <= light].mean(), "inside, heavy users": held[activity > heavy].mean()}


def small_data(name):
    fitted = [(h.BayesianMF().fit(train), test) for train, test in splits(name)]
    return pd.DataFrame({"rmse": h.evaluate(*case).rmse, **inside(*case)} for case in fitted).mean().to_dict()


def effects(name):
    study = MovieLensStudy(h.load(real(name)))
    full, tuned = (
        h.evaluate(model.fit(study.edx), study.validation) for model in (h.Effects(), h.search_penalty(study.edx))
    )
    return {"rmse": full.rmse, "gain": tuned.rmse - full.rmse}


def lists(name):
    found = []
    for train, test in splits(name):
        model = h.SgdMF().fit(train)
        options = {}, {"by": "popularity"}, {"rerank": "long tail", "strength": 0.9}
        default, popular, boosted = (h.evaluate_lists(h.recommend(model, **each), train, test) for each in options)
        ratios = {
            "long tail: coverage": (boosted / default)["coverage"],
            "long tail: nDCG": (boosted / default)["ndcg"],
        }
        found.append({"nDCG": default["ndcg"], "nDCG over most popular": (default / popular)["ndcg"], **ratios})
    return pd.DataFrame(found).mean().to_dict()


def folding_in(name):
    """For a tenth of the users, their RMSE when folded in less that after a refit. Neither is told the test times."""
    train, test = splits(name, [0])[0]
    test = test.take(test.user_codes % 10 == 0)
    gaps = {}
    for kind in h.Biases, h.SgdMF, h.BayesianMF:
        model, folded = kind().fit(train.take(train.user_codes % 10 > 0)), np.empty(len(test))
        for user in np.unique(test.user_codes):
            own, asked = train.user_codes == user, test.user_codes == user
            person = NewUser(model._prior_for(train.item_codes[own]), train.item_codes[own], train.values[own])
            folded[asked] = person.predictions[test.item_codes[asked]]
        refitted = kind().fit(train).predict(test.without_times())
        errors = [np.sqrt(np.mean((each.clip(*train.scale) - test.values) ** 2)) for each in (folded, refitted)]
        gaps[kind.__name__] = errors[0] - errors[1]
    return gaps


def updating(kind, ratings, steps=20):
    """The share of what refitting gains over the newest tenth that updating gains too, and the intervals' coverage."""
    order = np.argsort(ratings.times, kind="stable")
    edges = np.linspace(0.9 * len(order), len(order), steps + 1).astype(int)
    model = kind().fit(ratings.take(order[: edges[0]]).compact())
    frozen, squares, held = copy.copy(model), np.zeros(3), []
    for start, end in zip(edges, edges[1:]):
        step, refit = ratings.take(order[start:end]), kind().fit(ratings.take(order[:start]).compact())
        squares += [np.square(h.evaluate(each, step).errors).sum() for each in (frozen, model, refit)]
        held += list(robustness.inside(model, step)) if kind is h.BayesianMF else [np.nan]
        model.update(step)
    frozen, updated, refitted = np.sqrt(squares)
    return {"recovered": (frozen - updated) / (frozen - refitted), "inside": np.mean(held)}
