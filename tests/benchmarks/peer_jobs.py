"""One rival, in the rivals' environment: peer_jobs.py NAME FOLDER [SETTINGS]. Prints its figures as JSON.

Without settings, it searches for them: by the RMSE on a tenth of the training ratings, or by time where the result is
fixed. A fit's `seconds` leave out the library's own preparation of the data, which favours it.
"""

import json
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from benchmarks.stopwatch import figures, timed

SEARCHES = {
    "libmf": {"penalty": [0.025, 0.035, 0.05, 0.08], "rate": [0.05, 0.1]},
    "cornac": {"penalty": [0.02, 0.04, 0.08], "rate": [0.01, 0.02]},
    "cmfrec": {"penalty": [10, 15, 25], "implicit": [0.25, 0.5, 1]},
    "myfm": {"rank": [10, 20, 32], "draws": [30]},  # few draws in the search alone
    "implicit": {"blas_threads": [1, 2], "batch": [2000, 10**9]},
    "polars": {"coding": ["rank", "lookup"], "repeats": ["pair", "packed"]},
}


def libmf(train, test, penalty, rate):
    from libmf import mf

    penalties = {"lambda_p1": 0, "lambda_q1": 0, "lambda_p2": penalty, "lambda_q2": penalty}
    model = mf.MF(k=50, nr_threads=2, nr_iters=20, eta=rate, quiet=True, **penalties)
    rows = np.ascontiguousarray(train[["user", "item", "rating"]], np.float32)  # it reads the buffer row by row
    timed("seconds", lambda: model.fit(rows))
    users, items = (test[side].clip(upper=train[side].max()) for side in ("user", "item"))
    return np.nan_to_num((model.p_factors()[users] * model.q_factors()[items]).sum(axis=1), nan=train["rating"].mean())


def cornac(train, test, penalty, rate):
    import cornac

    columns = train["user"].to_numpy(int), train["item"].to_numpy(int), train["rating"].to_numpy()
    users, items = (
        {code: code for code in range(max(train[side].max(), test[side].max()) + 1)} for side in ("user", "item")
    )
    data = cornac.data.Dataset(len(users), len(items), users, items, columns)
    model = cornac.models.MF(k=50, max_iter=20, learning_rate=rate, lambda_reg=penalty, num_threads=2)
    timed("seconds", lambda: model.fit(data))
    products = (model.u_factors[test["user"]] * model.i_factors[test["item"]]).sum(axis=1)
    return model.global_mean + model.u_biases[test["user"]] + model.i_biases[test["item"]] + products


def cmfrec(train, test, penalty, implicit):
    from cmfrec import CMF

    model = CMF(k=40, lambda_=penalty, add_implicit_features=True, w_implicit=implicit, nthreads=2, verbose=False)
    rows = train[["user", "item", "rating"]].set_axis(["UserId", "ItemId", "Rating"], axis=1)
    timed("seconds", lambda: model.fit(rows))
    return model.predict(test["user"].to_numpy(), test["item"].to_numpy())


def implicit(blas_threads, batch):
    """Everyone's ten best unseen items, by the factors and effects of our SgdMF."""
    from implicit.cpu.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    train, model = read("train"), AlternatingLeastSquares(num_threads=2)
    model.user_factors, model.item_factors = np.load(folder / "vectors.npz").values()
    shape = len(model.user_factors), len(model.item_factors)
    seen = sp.csr_matrix((np.ones(len(train), np.float32), (train["user"], train["item"])), shape)
    batches = np.split(np.arange(shape[0]), range(batch, shape[0], batch))
    with threadpool_limits(blas_threads, "blas"):
        timed("seconds", lambda: [model.recommend(users, seen[users], N=10) for users in batches], 3)


def polars(coding, repeats):
    """What `load` does with a CSV: read it, number the ids in order, and keep the last of each repeated pair."""
    import polars as pl

    def code(ids):
        if coding == "rank":
            return ids.rank("dense") - 1
        known = ids.unique().sort()
        return ids.replace_strict(known, pl.int_range(known.len(), dtype=pl.UInt32))

    user, item = pl.col("user"), pl.col("item")
    pair = pl.struct(user, item) if repeats == "pair" else user.cast(pl.UInt64) * 2**32 + item
    table = pl.scan_csv(folder / "ratings.csv").with_columns(code(user), code(item)).filter(pair.is_last_distinct())
    figures["rows"] = len(timed("seconds", table.collect, 3))


def one_hot(codes):
    codes = np.asarray(codes)
    return sp.csr_matrix((np.ones(len(codes)), codes, np.arange(len(codes) + 1)))


def myfm(train, test, rank, draws=200):
    """Ordinal, with who rated what on both sides and, where the data has them, days, genres and years."""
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
    model = myfm.MyFMOrderedProbit(rank)
    timed(
        "seconds",
        lambda: model.fit(
            main[:size], labels, X_rel=blocks[0], group_shapes=groups, n_iter=draws, n_kept_samples=draws - 10
        ),
    )
    return model.predict_proba(main[size:], blocks[1]) @ levels


def read(part):
    return pd.DataFrame(dict(np.load(folder / f"{part}.npz")))


def run(name, settings, searching=False):
    """Fills in `figures`, and returns the one to make small."""
    if name in ("implicit", "polars"):
        globals()[name](**settings)
        return figures["seconds"]
    train = read("train")
    held = np.random.default_rng(0).random(len(train)) < 0.1
    train, test = (train[~held], train[held]) if searching else (train, read("test"))
    predicted = np.clip(globals()[name](train, test, **settings), train["rating"].min(), train["rating"].max())
    figures["rmse"] = float(np.sqrt(np.mean((predicted - test["rating"].to_numpy()) ** 2)))
    return np.nan_to_num(figures["rmse"], nan=np.inf)


if __name__ == "__main__":
    name, folder = sys.argv[1], Path(sys.argv[2])
    if sys.argv[3:]:
        run(name, json.loads(sys.argv[3]))
    else:
        tried = [dict(zip(SEARCHES[name], values)) for values in product(*SEARCHES[name].values())]
        best = min(tried, key=lambda settings: run(name, settings, searching=True))
        figures = {"settings": json.dumps({key: value for key, value in best.items() if key != "draws"})}
    print("\n" + json.dumps(figures))
