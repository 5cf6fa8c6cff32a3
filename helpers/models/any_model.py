"""Predictions from anything that has `predict`, whether or not it is one of ours."""

import inspect
import threading
import warnings
from typing import Any

import numpy as np
import pandas as pd

from helpers.checks import InputError
from helpers.data.ratings import Ratings
from helpers.models.base import Model
from helpers.models.pairs import StrangerWarning
from helpers.reading.load import as_ratings

_one_at_a_time = threading.RLock()  # other people's code need not be safe in threads


def is_ours(model: Any) -> bool:
    """Whether its predictions come from its parts, so that they can be had without going through ids."""
    return getattr(getattr(model, "predict", None), "__func__", None) is Model.predict


def training_set(model: Any, train: Any = None) -> Ratings | None:
    """What the model was fitted to, if it or the caller says."""
    if isinstance(model, type):
        raise InputError(f"{model.__name__} is a class. Make one and fit it, as in {model.__name__}().fit(train).")
    if is_ours(model):
        return model.train
    if train is None and isinstance(model, Model):
        return model._given.ratings if model._given else model._train
    return None if train is None else as_ratings(train)


def call_predict(model: Any, asked: pd.DataFrame) -> np.ndarray:
    """`predict(users, items)`, told the times and not to clip if it takes those; or `predict(table)`."""
    if not callable(getattr(model, "predict", None)):
        raise InputError(f"A model needs a method predict(users, items), and a {type(model).__name__} has none.")
    takes = inspect.signature(model.predict).parameters
    options = {name: value for name, value in {"times": asked.get("timestamp"), "clip": False}.items() if name in takes}
    kinds = [each.kind for each in takes.values()]
    whole = (
        sum(kind < inspect.Parameter.VAR_POSITIONAL for kind in kinds) == 1
        and inspect.Parameter.VAR_POSITIONAL not in kinds
    )
    with _one_at_a_time, warnings.catch_warnings(action="ignore", category=StrangerWarning):
        given = (
            model.predict(asked[["user", "item"]]) if whole else model.predict(asked["user"], asked["item"], **options)
        )
    return checked(given, len(asked), f"{type(model).__name__}.predict gave")


def checked(given: Any, rows: int, source: str) -> np.ndarray:
    """One finite number for each row."""
    try:
        predictions = np.array(given, float).ravel()
    except (TypeError, ValueError):
        raise InputError(f"{source} {given!r:.60}, which is not a model or an array of predictions.") from None
    if len(predictions) != rows:
        raise InputError(f"{source} {len(predictions):,} predictions for {rows:,} rows.")
    if missing := np.count_nonzero(~np.isfinite(predictions)):
        raise InputError(
            f"{source} {missing:,} predictions that are not finite. Let unknown ids fall back on the mean."
        )
    return predictions
