"""Root mean squared error, on every row unless asked otherwise."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from helpers.checks import InputError
from helpers.data.ratings import Ratings
from helpers.models.base import Model

BOTH_WAYS = ["Study’s way", "Rows left out", "Every row"]  # the columns of a study's table of results


@dataclass(frozen=True, eq=False, repr=False)
class Score:
    """A model's errors on a test set. A mean over no rows is NaN."""

    errors: np.ndarray  # prediction less rating
    users: np.ndarray  # whose each row is, for resampling
    unknown_user: np.ndarray
    unknown_item: np.ndarray

    @property
    def rmse(self) -> float:
        return float(np.sqrt(np.square(self.errors).mean())) if self.rows else np.nan

    @property
    def mae(self) -> float:
        return float(np.abs(self.errors).mean()) if self.rows else np.nan

    @property
    def rows(self) -> int:
        return len(self.errors)

    @property
    def known(self) -> np.ndarray:
        """The rows whose user and item both have a training rating."""
        return ~(self.unknown_user | self.unknown_item)

    @property
    def unknown_rows(self) -> int:
        """How many predictions fell back for want of the user or the item."""
        return self.rows - int(self.known.sum())

    def on(self, rows: np.ndarray) -> "Score":
        """The score on the rows where this mask is true."""
        return Score(self.errors[rows], self.users[rows], self.unknown_user[rows], self.unknown_item[rows])

    def bands(self, counts: np.ndarray) -> pd.DataFrame:
        """The RMSE and the number of rows in bands of `counts` (one for each row): 0, 1, 2–3, 4–7 and so on."""
        band = np.frexp(counts)[1]
        squares = pd.Series(self.errors**2).groupby(band).agg(["mean", "size"])
        return pd.DataFrame({"least": 2**squares.index // 2, "rmse": squares["mean"] ** 0.5, "rows": squares["size"]})

    def __repr__(self) -> str:
        return f"<RMSE {self.rmse:.6f} on {self.rows:,} rows, {self.unknown_rows:,} with an unknown user or item>"


def evaluate(model: Model, test: Ratings, clip: bool | tuple[float, float] = True) -> Score:
    """Score every row of `test`. Predictions are clipped to the training scale, to a given range, or not at all."""
    if not isinstance(test, Ratings):
        raise InputError(f"evaluate takes what helpers.load gives, not a {type(test).__name__}.")
    pairs = model.pairs_of(test)
    predictions = model.score(pairs, clip is True)
    if isinstance(clip, tuple):
        predictions = predictions.clip(*clip)
    if not np.isfinite(predictions).all():
        raise InputError(f"{model!r} gave predictions that are not finite, so it has no RMSE.")
    knows_user, knows_item = model.knows(pairs)
    return Score(predictions - test.values, test.user_codes, ~knows_user, ~knows_item)
