"""nDCG@10 of default lists, beside the most popular items and a tuned EASE, on every split of a data set."""

import warnings

import numpy as np
import pandas as pd
from benchmarks import accuracy, robustness
from benchmarks.stopwatch import figures, timed
from scipy.linalg import inv

import helpers as h

PENALTIES, MOST_ITEMS, MOST_USERS = (10, 30, 100, 300, 1000, 3000), 11_000, 10_000


def ease(train, users, penalty):
    """Steck (2019), on liked items. With more items than users, the same inverse comes from the users' side."""
    liked = train.by_user.matrix((train.values >= np.median(train.values)).astype(np.float32))
    fans, codes = liked.sum(axis=0), train.user_ids.get_indexer(users)
    items = np.argsort(-fans)[: np.count_nonzero(fans)]
    if train.grid[0] < min(len(items), MOST_ITEMS):
        liked = liked[:, items].toarray()
        solved = inv(liked @ liked.T + penalty * np.eye(len(liked), dtype=np.float32)) @ liked
        scores = -solved[codes] * penalty / (1 - (liked * solved).sum(axis=0))
    else:
        liked = liked[:, (items := items[:MOST_ITEMS])]
        inverse = inv((liked.T @ liked).toarray() + penalty * np.eye(len(items), dtype=np.float32))
        scores = -(liked[codes] @ inverse) / inverse.diagonal()
    scores[train.by_user.matrix()[codes][:, items].nonzero()] = -np.inf
    best = np.argpartition(-scores, 10)[:, :10]  # a stranger's ties are left to fall as they may
    best = np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1)), 1)
    ranks = np.tile(np.arange(10), len(users))
    return pd.DataFrame({"user": users.repeat(10), "rank": ranks, "item": train.item_ids[items[best.ravel()]]})


def askers(test):
    users = test.user_ids[test.user_counts > 0]
    return users[np.sort(np.random.default_rng(0).permutation(len(users))[:MOST_USERS])]


def ndcg(lists, train, test):
    return h.evaluate_lists(lists, train, test, per_user=True)["ndcg"]


def tuned_ease(train, users):
    """Its penalty rises for as long as that helps on a fifth of the training ratings."""
    rest, held = h.split(train)
    chosen, best = None, -1
    for penalty in PENALTIES[2 * (len(train) > 500_000) :]:
        if (found := ndcg(ease(rest, askers(held), penalty), rest, held).mean()) < best:
            break
        chosen, best = penalty, found
    return timed("EASE", lambda: ease(train, users, chosen))


def rows(name):
    """New items are on nobody's list, so those splits are left out. `low` and `high` bound the worst gain."""
    warnings.filterwarnings("ignore", ".*general list")
    large = name == "ml-10m"
    for how, train, test in (
        [("study", *accuracy.splits(name)[0])] if large else robustness.splits(robustness.load(name))
    ):
        if how.endswith("items"):
            continue
        users, row = askers(test), {"split": how}
        models = {kind.__name__: kind().fit(train) for kind in [h.Biases, h.SgdMF, h.BayesianMF][: 2 if large else 3]}
        scores = {kind: ndcg(h.recommend(model, users), train, test) for kind, model in models.items()}
        for by in ["popularity", "trending"][: 1 + (how == "date")]:
            row[by] = (plain := ndcg(h.recommend(models["Biases"], users, by=by), train, test)).mean()
            if by == "popularity":
                worst = min((h.compare(own, plain) for own in scores.values()), key=lambda gain: gain.high)
        if how in ("random", "study") and name in (*robustness.REAL, "ml-10m"):
            row |= {"EASE": ndcg(tuned_ease(train, users), train, test).mean(), "EASE seconds": figures["EASE"]}
        yield row | {kind: own.mean() for kind, own in scores.items()} | {"low": worst.low, "high": worst.high}
