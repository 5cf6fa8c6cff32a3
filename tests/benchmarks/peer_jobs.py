"""One rival on one split, in the rivals' environment: peer_jobs.py JOB FOLDER. Prints its figures as JSON.

`seconds` is the fit alone. Each library's own preparation of the data is left out, which favours it.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

job, folder = sys.argv[1], Path(sys.argv[2])
train, test = (pd.DataFrame(dict(np.load(folder / f"{part}.npz"))) for part in ("train", "test"))
LARGE, LISTED = len(train) > 5e5, 300
figures = {}


def timed(name, work, scale=1):
    start = time.perf_counter()
    result = work()
    figures[name] = (time.perf_counter() - start) * scale
    return result


def time_lists(recommend):
    users = train["user"].unique()
    timed("lists", lambda: [recommend(user) for user in users[:LISTED]], len(users) / LISTED)


def surprise(effects_only=False):
    import surprise

    reader = surprise.Reader(rating_scale=(train["rating"].min(), train["rating"].max()))
    data = surprise.Dataset.load_from_df(train[["user", "item", "rating"]], reader).build_full_trainset()
    settings = {"n_factors": 50} if LARGE else {"n_factors": 100, "n_epochs": 50, "lr_all": 0.01, "reg_all": 0.1}
    model = surprise.BaselineOnly(verbose=False) if effects_only else surprise.SVD(**settings, random_state=1)
    timed("seconds", lambda: model.fit(data))
    return timed(
        "predict", lambda: [model.predict(*pair).est for pair in zip(test["user"].tolist(), test["item"].tolist())]
    )


def cornac():
    import cornac

    data = cornac.data.Dataset.from_uir(list(train[["user", "item", "rating"]].itertuples(index=False, name=None)))
    model = cornac.models.MF(k=50, max_iter=20, learning_rate=0.01, lambda_reg=0.02 if LARGE else 0.08, num_threads=2)
    timed("seconds", lambda: model.fit(data))
    time_lists(lambda user: model.recommend(user, k=10, remove_seen=True, train_set=data))
    users, items = (
        test[side].map(ids).fillna(len(ids)).astype(int)
        for side, ids in [("user", data.uid_map), ("item", data.iid_map)]
    )
    known = (users < data.num_users) & (items < data.num_items)
    fallback = model.global_mean + np.append(model.u_biases, 0)[users] + np.append(model.i_biases, 0)[items]
    fallback[known] = timed("predict", lambda: [model.score(*pair) for pair in zip(users[known], items[known])])
    return fallback


def lenskit(effects_only=False):
    from lenskit.als import BiasedMFScorer
    from lenskit.basic import BiasScorer
    from lenskit.data import ItemList, from_interactions_df

    data = from_interactions_df(
        train[["user", "item", "rating"]].rename(columns={"user": "user_id", "item": "item_id"})
    )
    model = BiasScorer(damping=5) if effects_only else BiasedMFScorer(embedding_size=50, epochs=20, regularization=0.06)
    timed("seconds", lambda: model.train(data))
    predicted, items = np.empty(len(test)), test["item"].to_numpy()
    for user, rows in test.groupby("user").indices.items():
        predicted[rows] = model(int(user), ItemList(item_ids=items[rows])).scores()
    return np.nan_to_num(predicted, nan=train["rating"].mean())


def cmfrec():
    from cmfrec import CMF

    large = {"k": 50, "lambda_": 0.05, "scale_lam": True, "niter": 20}
    small = {"k": 40, "lambda_": 15, "add_implicit_features": True, "w_implicit": 0.5}
    model = CMF(**(large if LARGE else small), nthreads=2, verbose=False)
    timed(
        "seconds", lambda: model.fit(train[["user", "item", "rating"]].set_axis(["UserId", "ItemId", "Rating"], axis=1))
    )
    seen = train.groupby("user")["item"].apply(np.array)
    time_lists(lambda user: model.topN(user, 10, exclude=seen[user]))
    return timed("predict", lambda: model.predict(test["user"].to_numpy(), test["item"].to_numpy()))


def libmf():
    from libmf import mf

    penalty = 0.05 if LARGE else 0.1
    model = mf.MF(
        k=50, nr_threads=2, nr_iters=20, lambda_p1=0, lambda_q1=0, lambda_p2=penalty, lambda_q2=penalty, quiet=True
    )
    rows = np.ascontiguousarray(train[["user", "item", "rating"]], np.float32)  # it reads the buffer row by row
    timed("seconds", lambda: model.fit(rows))
    products = np.einsum(
        "ij,ij->i",
        model.p_factors()[test["user"].clip(upper=train["user"].max())],
        model.q_factors()[test["item"].clip(upper=train["item"].max())],
    )
    return np.nan_to_num(products, nan=train["rating"].mean())


def one_hot(codes):
    codes = np.asarray(codes)
    return sp.csr_matrix((np.ones(len(codes)), codes, np.arange(len(codes) + 1)))


def myfm_draw():
    import myfm

    stamps = []

    def note(*_):
        stamps.append(time.perf_counter())
        return False, None

    design = sp.hstack([one_hot(train["user"]), one_hot(train["item"])], "csr")
    myfm.MyFMRegressor(32).fit(design, train["rating"].to_numpy(), n_iter=4, n_kept_samples=1, callback=note)
    figures["seconds"] = float(np.diff(stamps).mean())


def myfm():
    """Rank 20, ordinal, with who rated what on both sides and, where the data has them, days, genres and years."""
    import myfm

    both, size = pd.concat([train, test], ignore_index=True), len(train)
    shape = both["user"].max() + 1, both["item"].max() + 1
    rated = sp.csr_matrix((np.ones(size), (train["user"], train["item"])), shape)
    implicit = [sp.diags(np.maximum(side.sum(axis=1).A1, 1) ** -0.5) @ side for side in (rated, rated.T)]
    details = [sp.csr_matrix(each[: shape[1]]) for each in np.load(folder / "items.npz").values() if each.shape[1] > 1]
    sides = {"user": [sp.eye(shape[0]), implicit[0]], "item": [sp.eye(shape[1]), implicit[1], *details]}
    day = both.get("time", 0 * both["user"]) // 86_400
    days = [one_hot(pd.factorize(key)[0]) for key in ([day, both["user"] * 1e6 + day] if "time" in both else [day])]
    groups, main = [part.shape[1] for part in days + sides["user"] + sides["item"]], sp.hstack(days, "csr")
    blocks = [
        [myfm.RelationBlock(part[side].to_numpy(), sp.hstack(each, "csr")) for side, each in sides.items()]
        for part in (train, test)
    ]
    levels, labels = np.unique(train["rating"], return_inverse=True)
    model = myfm.MyFMOrderedProbit(20)
    timed(
        "seconds",
        lambda: model.fit(main[:size], labels, X_rel=blocks[0], group_shapes=groups, n_iter=200, n_kept_samples=190),
    )
    return model.predict_proba(main[size:], blocks[1]) @ levels


name, _, variant = job.partition(" ")
predicted = globals()[name](*[True] * bool(variant))
if predicted is not None:
    clipped = np.clip(predicted, train["rating"].min(), train["rating"].max())
    figures["rmse"] = float(np.sqrt(np.mean((clipped - test["rating"].to_numpy()) ** 2)))
print("\n" + json.dumps(figures))
