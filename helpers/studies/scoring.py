"""How both studies score: rows with no prediction are left out."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from helpers.data.ratings import Ratings
from helpers.evaluation.scores import Score, evaluate
from helpers.models.base import Model
from helpers.models.biases import Biases
from helpers.models.global_mean import GlobalMean


def study_score(model: Model, test: Ratings, clip: bool | tuple[float, float] = False) -> Score:
    """A row is unknown, R's NA, only if the model needs an effect that it lacks."""
    score, none = evaluate(model, test, clip), np.zeros(len(test), bool)
    if isinstance(model, GlobalMean):
        return replace(score, unknown_user=none, unknown_item=none)
    return replace(score, unknown_user=none) if isinstance(model, Biases) and model.method == "items only" else score


def both_ways(scores: Mapping[str, Score], every_row: Mapping[str, Score] | None = None) -> pd.DataFrame:
    """Each RMSE as the studies compute it, and beside it on every row, of the same scores unless others are given."""
    rows = {
        name: (own.on(own.known).rmse, own.unknown_rows, (every_row or scores)[name].rmse)
        for name, own in scores.items()
    }
    return pd.DataFrame.from_dict(rows, "index", columns=["Study’s way", "Rows left out", "Every row"]).rename_axis(
        "Model"
    )
