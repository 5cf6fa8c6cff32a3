"""The FilmTrust study's protocol: cells drawn column by column, raw independent biases, a clip to 1..5."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from helpers import checks
from helpers.data.r_random import RRandom
from helpers.data.ratings import Ratings
from helpers.evaluation.scores import Score, evaluate
from helpers.evaluation.splits import Split, hold_out
from helpers.models.base import Model
from helpers.models.biases import Biases
from helpers.models.funk_svd import FunkSVD
from helpers.models.global_mean import GlobalMean
from helpers.models.truncated_svd import TruncatedSVD
from helpers.studies.scoring import both_ways, study_score

STARS = 1.0, 5.0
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
    size = round(checks.share("test_share", test_share) * len(ratings))
    is_test = np.zeros(len(ratings), bool)
    is_test[ratings.item_by_item()[RRandom(seed).sample(len(ratings), size)]] = True
    return hold_out(ratings.compact(), is_test)


def baseline() -> Biases:
    return Biases(penalty=0, method="independent")


def models(ratings: Ratings, rank: int = 10) -> dict[str, Model]:
    """The study's four models, unfitted. Its Funk SVD takes stars as they come; other scales must be converted."""
    funk = FunkSVD(rank, baseline(), unit=1 if clip_range(ratings) == STARS else None)
    return {"Mean": GlobalMean(), "Baseline": baseline(), "SVD": TruncatedSVD(rank, baseline()), "Funk SVD": funk}


def clip_range(ratings: Ratings) -> tuple[float, float]:
    """The study's 1 to 5 on any scale of up to five stars. On other scales that would be absurd, so their own ends."""
    low, high = ratings.scale
    return STARS if 0 <= low <= 1 and 4 <= high <= 5 else (low, high)


def score(model: Model, test: Ratings) -> Score:
    """The study clips only its factor models."""
    return study_score(model, test, not isinstance(model, Biases | GlobalMean) and clip_range(model.train))


def results(fitted: Mapping[str, Model], test: Ratings) -> pd.DataFrame:
    """Each RMSE as the study computes it, and beside it on every row, with every model clipped to the true scale."""
    return both_ways(*({name: way(model, test) for name, model in fitted.items()} for way in (score, evaluate)))
