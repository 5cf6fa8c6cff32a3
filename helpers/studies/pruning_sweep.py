"""Pruning put to a fair test: only the training set is pruned, so every setting faces the same test rows."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from helpers.data.ratings import Ratings
from helpers.evaluation.splits import Split
from helpers.fast.threads import in_parallel
from helpers.studies import movielens
from helpers.studies.pruning import cutoff, prune
from helpers.studies.scoring import study_score

FIGURES = ["penalty", "study", "every_row", "share_scored", "share_left"]


def sweep(split: Split, percentiles: Sequence[float], together: bool = False) -> pd.DataFrame:
    """Retune and score at each pair of item and user percentiles or, `together`, only where the two are equal.

    A pair that leaves no ratings has NaN for its figures.
    """
    train, test = split.train.without_times(), split.test.without_times()
    pairs = list(zip(percentiles, percentiles) if together else product(percentiles, repeat=2))
    cutoffs = [
        (np.ceil(cutoff(train.item_counts, item)), np.ceil(cutoff(train.user_counts, user))) for item, user in pairs
    ]

    distinct = list(set(cutoffs))
    found = dict(zip(distinct, in_parallel(lambda least: _figures(train, test, least), distinct, "Pruning")))
    return pd.DataFrame(
        [[*pair, *found[least]] for pair, least in zip(pairs, cutoffs)], columns=["items", "users", *FIGURES]
    )


def _figures(whole: Ratings, test: Ratings, cutoffs: tuple[float, float]) -> list[float]:
    if not len(train := prune(whole, *cutoffs)):
        return [np.nan] * len(FIGURES)
    model, curve = movielens.tuned(Split(train, test))
    scored = study_score(model, test)
    share = 1 - scored.unknown_rows / scored.rows
    return [curve.best, curve.lowest if share else np.nan, scored.rmse, share, len(train) / len(whole)]
