"""Updating a subclass whose `fit` and `predict` may do anything: fit it again, the way that it was fitted."""

import copy
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from helpers.checks import InputError
from helpers.data.ratings import Ratings
from helpers.models.pairs import with_ratings
from helpers.reading.load import as_ratings


def is_built_in(model: Any) -> bool:
    return type(model).__module__.startswith(f"{__package__}.")


def remembering(fit: Callable) -> Callable:
    """A subclass's `fit` may change the ratings before it passes them on, or never pass them on."""

    @wraps(fit)
    def remember(model: Any, *arguments: Any, **options: Any) -> Any:
        fitted = fit(model, *arguments, **options)
        model._given = [each for each in (*arguments, *options.values()) if each is not None]
        return fitted

    return remember


def given_to(model: Any) -> Ratings:
    """The ratings that `fit` was called with."""
    table, *more = model._given or [model.train]
    if len(more) > 1 or (more and np.shape(more[0]) != (len(table),)) or (more and "rating" in list(table)):
        raise InputError(f"This {type(model).__name__} was fitted with more than ratings. Fit it again to update it.")
    return as_ratings(with_ratings(table, *more) if more else table)


def refitted(model: Any, train: Ratings) -> Any:
    """A copy, fitted to these ratings in the kind of table that it took before."""
    table, *more = model._given or [train]
    fresh = copy.deepcopy(model, {id(each): each for each in (model._given, model._train)})
    if isinstance(table, Ratings):
        fresh.fit(train)
    elif more:
        fresh.fit(train.to_frame().drop(columns="rating"), train["rating"])
    else:
        fresh.fit(train.to_frame().join(train.items.dropna(axis=1, how="all"), on="item"))
    return fresh
