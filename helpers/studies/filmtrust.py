"""The FilmTrust study's protocol: cells drawn column by column, raw independent biases, a clip to 1..5."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from helpers import checks
from helpers.data.r_random import RRandom
from helpers.data.ratings import Ratings
from helpers.data.splits import Split, hold_out
from helpers.evaluation.scores import BOTH_WAYS, Score, evaluate
from helpers.fast.compute import group_order, in_parallel, pick
from helpers.models.base import Model
from helpers.models.biases import Biases
from helpers.models.funk_svd import FunkSVD
from helpers.models.global_mean import GlobalMean
from helpers.models.truncated_svd import TruncatedSVD

# As the study printed them, from a seed that it did not record.
PUBLISHED = {
    "Mean": 0.9168212,
    "Baseline": 0.8329799,
    "SVD": 0.8200985,
    "Funk SVD": 0.8233933,
    "SVD, bumped": 0.8312192,
    "Funk SVD, bumped": 0.8341205,
}


def split(ratings: Ratings, seed: int = 1, test_share: float = 0.2) -> Split:
    by_user = ratings.by_user[1]
    column_by_column = pick(by_user, group_order(pick(ratings.item_codes, by_user), ratings.shape[1])[1])
    size = round(checks.share("test_share", test_share) * len(ratings))
    is_test = np.zeros(len(ratings), bool)
    is_test[column_by_column[RRandom(seed).sample(len(ratings), size)]] = True
    return hold_out(ratings, is_test)


def baseline() -> Biases:
    return Biases(penalty=0, method="independent")


def models(rank: int = 10) -> dict[str, Model]:
    """The study's four models, unfitted."""
    factored = {"SVD": TruncatedSVD(rank, baseline()), "Funk SVD": FunkSVD(rank, baseline())}
    return {"Mean": GlobalMean(), "Baseline": baseline(), **factored}


def clip_range(ratings: Ratings) -> tuple[float, float]:
    """The study's 1 to 5 on any scale of up to five stars. On other scales that would be absurd, so their own ends."""
    low, high = ratings.scale
    return (1.0, 5.0) if 0 <= low <= 1 and 4 <= high <= 5 else (low, high)


def score(model: Model, test: Ratings) -> Score:
    """The study's way: only factor models are clipped, and only the mean is scored on unknown users and items."""
    if isinstance(model, GlobalMean):
        return evaluate(model, test)
    scored = evaluate(model, test, clip=False if isinstance(model, Biases) else clip_range(model.train))
    return scored.on(scored.known)


def both_ways(fitted: Mapping[str, Model], test: Ratings) -> pd.DataFrame:
    """Each RMSE as the study computes it, and beside it on every row, with every model clipped to the true scale."""
    scores = {name: score(model, test) for name, model in fitted.items()}
    rows = {
        name: (each.rmse, len(test) - each.rows, evaluate(fitted[name], test).rmse) for name, each in scores.items()
    }
    return pd.DataFrame.from_dict(rows, "index", columns=BOTH_WAYS).rename_axis("Model")


def over_seeds(
    ratings: Ratings, make: Callable[[], dict[str, Model]], seeds: Sequence[int], test_share: float = 0.2
) -> pd.DataFrame:
    """Each model's RMSE on each seed's split, the study's way and on every row."""

    def run(seed: int) -> pd.DataFrame:
        train, test = split(ratings, seed, test_share)
        return both_ways({name: model.fit(train) for name, model in make().items()}, test).assign(Seed=seed)

    return pd.concat(in_parallel(run, seeds, "Seeds")).reset_index()
