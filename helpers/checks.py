"""Refusing bad arguments in words."""

import math
from collections.abc import Callable, Hashable, Iterable
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any


class InputError(ValueError):
    """A problem the user can mend. The command prints its message and no traceback."""

    def _render_traceback_(self) -> list[str]:
        """And so does IPython."""
        return [f"InputError: {self}"]


def whole(name: str, value: Any, least: int = 0, most: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number {_span(least, most)}, not {value!r}.")
    return int(value)


def number(name: str, value: Any, least: float = 0, most: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or math.isinf(value) or not least <= float(value) <= most:
        raise InputError(f"{name} must be a number {_span(least, most)}, not {value!r}.")
    return float(value)


def share(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} must be a number above 0 and below 1, not {value!r}.")
    return float(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, Hashable) or value not in (True, False):
        raise InputError(f"{name} must be True or False, not {value!r:.60}.")
    return bool(value)


def one_of(name: str, value: Any, choices: Iterable[str]) -> str:
    choices = list(choices)
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"There is no {name} {value!r}.{nearest(value, choices)} Choose from: {', '.join(choices)}.")
    return str(value)


def optional(check: Callable[..., Any], name: str, value: Any, *limits: Any) -> Any:
    return None if value is None else check(name, value, *limits)


def nearest(word: Any, choices: Iterable[str]) -> str:
    """' Did you mean ...?', or nothing when no choice is close."""
    close = get_close_matches(str(word), list(choices), n=1, cutoff=0.5)
    return f" Did you mean {close[0]!r}?" if close else ""


def _span(least: float, most: float) -> str:
    return f"of {least} or more" if most == math.inf else f"from {least} to {most}"
