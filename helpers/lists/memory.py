"""What lists learn from a training set is worked out once, shared by every model of it, and dropped with it."""

from collections.abc import Callable
from typing import TypeVar
from weakref import WeakKeyDictionary

from helpers.data.ratings import Ratings

Learnt = TypeVar("Learnt")

_learnt: WeakKeyDictionary[Ratings, dict] = WeakKeyDictionary()


def once(learn: Callable[[Ratings], Learnt], train: Ratings) -> Learnt:
    """`learn(train)`, which must keep no reference to `train`."""
    known = _learnt.setdefault(train, {})
    if learn not in known:
        known[learn] = learn(train)
    return known[learn]
