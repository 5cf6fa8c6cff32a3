"""Root mean squared error, on every row unless asked otherwise."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from helpers import checks
from helpers.checks import InputError
from helpers.data.ratings import Ratings
from helpers.evaluation.bootstrap import Estimate, bootstrap, fixed
from helpers.models.any_model import call_predict, checked, is_ours, training_set
from helpers.models.pairs import pairs_of, strangers
from helpers.reading.load import as_ratings


@dataclass(frozen=True, eq=False, repr=False)
class Score:
    """A model's errors on a test set, from `evaluate`. In an f-string it is its RMSE. A mean over no rows is NaN.

    >>> score = h.evaluate(h.Biases().fit(train), test)
    >>> f"{score:.2f} on every row, and {score.on(test['rating'] < 2):.2f} on the low ones"
    '0.89 on every row, and 2.03 on the low ones'
    """

    errors: np.ndarray  # prediction less rating
    test: Ratings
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

    def on(self, rows: Any) -> "Score":
        """The score on the rows where this mask is true."""
        test, rows = self.test.take(rows), np.asarray(rows)
        return Score(self.errors[rows], test, self.unknown_user[rows], self.unknown_item[rows])

    def interval(self, seed: int = 1) -> Estimate:
        """The RMSE with its 95% interval, from resampling users."""
        return bootstrap(self.test.user_codes, self.errors**2, 0 * self.errors, lambda own, _: np.sqrt(own), seed)

    def __format__(self, spec: str) -> str:
        return fixed(self.rmse, spec or ".4f") if self.rows else "not measurable"

    def __repr__(self) -> str:
        return f"RMSE {self:.6f} on {self.rows:,} rows, {self.unknown_rows:,} with an unknown user or item"


def evaluate(
    model: Any, test: Ratings | pd.DataFrame, clip: bool | tuple[float, float] = True, train: Any = None
) -> Score:
    """Score every row of `test`, for any object with `predict(users, items)` or for an array of predictions.

    They are clipped to the training scale, to a given range, or not at all. A model that is not built on `Model` does
    not say what it was fitted to: without `train`, it is not clipped to the scale and no row counts as unknown.

    >>> h.evaluate(h.GlobalMean().fit(train), test)
    RMSE 1.056812 on 20,001 rows, 695 with an unknown user or item
    """
    test, train = as_ratings(test), training_set(model, train)
    pairs = None if train is None else pairs_of(train, test)
    if is_ours(model):
        predictions = checked(model._predict(pairs), len(test), f"{model!r} gave")
    elif hasattr(model, "predict") or hasattr(model, "fit"):
        predictions = call_predict(model, test.to_frame())
    else:
        cut = " (the test set has lost its repeated and blank ratings)" * bool(
            test.repeats_left_out or test.blanks_left_out
        )
        predictions = checked(model, len(test), f"evaluate{cut} was given")
    if isinstance(clip, tuple | list | np.ndarray) and np.shape(clip) == (2,):
        low = checks.number("The low end of clip", clip[0], -np.inf)
        predictions = predictions.clip(low, checks.number("The high end of clip", clip[1], low))
    elif checks.flag("clip, unless it is a pair (low, high),", clip) and train is not None:
        predictions = predictions.clip(*train.scale)
    unknown = np.zeros((2, len(test)), bool) if train is None or pairs is None else strangers(train, pairs)
    return Score(predictions - test.values, test, *unknown)


def compare(first: Score | pd.Series, second: Score | pd.Series, seed: int = 1) -> Estimate:
    """By how much the first is better, with a 95% interval from resampling users.

    Of two scores on the same rows, the lower RMSE is better. Of two Series with a figure for each user, such as the
    nDCG from `evaluate_lists`, the higher mean is.

    >>> effects, mean = (h.evaluate(model.fit(train), test) for model in (h.Biases(), h.GlobalMean()))
    >>> f"{h.compare(effects, mean):.2f}"
    '0.17 (0.15 to 0.19)'
    """
    if isinstance(first, pd.Series) and isinstance(second, pd.Series):
        if not first.index.is_unique or not first.index.sort_values().equals(second.index.sort_values()):
            raise InputError("These figures are of different users, so they cannot be compared.")
        both = pd.concat([first, second], axis=1).dropna().to_numpy(float)
        return bootstrap(np.arange(len(both), dtype=np.int32), both[:, 0], both[:, 1], np.subtract, seed)
    if not isinstance(first, Score) or not isinstance(second, Score):
        raise InputError("compare takes two scores, as in compare(evaluate(one, test), evaluate(other, test)).")
    squares = first.errors**2, second.errors[_same_rows(first.test, second.test)] ** 2
    return bootstrap(first.test.user_codes, *squares, lambda one, other: np.sqrt(other) - np.sqrt(one), seed)


def _same_rows(first: Ratings, second: Ratings) -> np.ndarray | slice:
    """The order in which the second has the rows of the first."""
    if first is second:
        return slice(None)
    own, theirs = ((*pairs_of(first, each)[:2], each.values) for each in (first, second))
    if all(map(np.array_equal, own, theirs)):
        return slice(None)
    if len(first) == len(second):
        order = np.lexsort(theirs)[np.argsort(np.lexsort(own))]
        if all(np.array_equal(column, other[order]) for column, other in zip(own, theirs)):
            return order
    raise InputError("These scores are on different rows, so they cannot be compared. Use one test set.")
