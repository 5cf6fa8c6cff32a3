"""A subclass's own `fit` may change the ratings, or never pass them on. Scores and updates need them as given."""

import copy
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any

import numpy as np

from helpers.checks import InputError
from helpers.data.ratings import Ratings
from helpers.models.pairs import with_ratings
from helpers.reading.load import as_ratings


def is_built_in(model: Any) -> bool:
    return type(model).__module__.startswith(f"{__package__}.")


@dataclass(eq=False)
class Given:
    """What `fit` was called with: ratings, or pairs and their ratings `y`."""

    table: Any
    y: Any = None

    @cached_property
    def ratings(self) -> Ratings:
        return as_ratings(self.table if self.y is None else with_ratings(self.table, self.y))

    def like(self, train: Ratings) -> tuple:
        """The same kind of arguments, for other ratings."""
        if self.y is not None:
            return train.to_frame().drop(columns="rating"), train["rating"]
        if isinstance(self.table, Ratings):
            return (train,)
        return (train.to_frame().join(train.items.dropna(axis=1, how="all"), on="item"),)


def remembering(fit: Callable) -> Callable:
    """`fit`, noting what it is given. One that takes only ratings can then be called as scikit-learn calls it, too."""
    names = list(inspect.signature(fit).parameters)

    @wraps(fit)
    def remember(model: Any, *arguments: Any, **options: Any) -> Any:
        if len(arguments) == len(names) == 2 and not inspect.getfullargspec(fit).varargs:
            arguments = (arguments[0] if arguments[1] is None else with_ratings(*arguments),)
        fitted = fit(model, *arguments, **options)
        given = [each for each in (*arguments, *options.values()) if each is not None]
        is_plain = len(given) == 1 or (len(given) == 2 and names[2:3] == ["y"] and np.ndim(given[1]))
        model._given = Given(*given) if is_plain else None
        return fitted

    return remember


def refitted(model: Any, train: Ratings) -> Any:
    """A copy of the model, fitted to these ratings."""
    if not model._given and hasattr(model.fit, "__wrapped__"):
        raise InputError(f"This {type(model).__name__} was fitted with more than ratings. Fit it again to update it.")
    fresh = copy.deepcopy(model, {id(each): each for each in (model._given, model._train)})
    fresh.fit(*(model._given or Given(train)).like(train))
    return fresh
