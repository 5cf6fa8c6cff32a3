"""The chapters' parameters, and the values that each may take."""

import ast
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from os import PathLike
from typing import Any

from helpers import checks
from helpers.checks import InputError
from helpers.data.r_random import LARGEST_SEED


def _one_kind(kinds: tuple[type, ...], described: str, name: str, value: Any) -> None:
    if not isinstance(value, kinds):
        raise InputError(f"{name} must be {described}, not {value!r:.60}.")


CHOSEN_IF_NONE = {"seeds", "draws", "target"}
_POSITIVE = partial(checks.whole, least=1)
RULES: dict[str, Callable[[str, Any], object]] = {
    "seed": partial(checks.whole, most=LARGEST_SEED),
    "test_share": checks.share,
    "bump_share": checks.share,
    "percentile": partial(checks.number, most=100),
    "strength": partial(checks.number, most=1),
    "penalty": checks.number,
    "target": checks.number,
    "folds": partial(checks.whole, least=2, most=20),
    **dict.fromkeys(["rank", "seeds", "draws", "list_length", "rounds", "dates"], _POSITIVE),
    "my_ratings": partial(_one_kind, (Mapping, str, PathLike), "ratings by title, or the path of a file"),
}
_KINDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    list: "a list",
    dict: "a mapping",
}


def expect(**parameters: Any) -> None:
    """Refuse, in one line, a parameter whose value the chapter cannot use."""
    for name, value in parameters.items():
        if value is not None or name not in CHOSEN_IF_NONE:
            RULES[name](name, value)


def assignments(source: str) -> dict[str, Any]:
    """The names that a cell assigns, with their values where those are literals."""
    found: dict[str, Any] = {}
    try:
        statements = ast.parse(source).body
    except SyntaxError:
        return found
    for node in statements:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            name = ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)
            found[name] = None
            with suppress(ValueError):
                found[name] = ast.literal_eval(node.value)
    return found


def check(name: str, value: Any, defaults: Mapping[str, Any]) -> None:
    default = defaults[checks.one_of("parameter", name, defaults)]
    if value is None and default is None:
        return
    if name in RULES:
        RULES[name](name, value)
    elif type(default) in _KINDS and type(value) not in (type(default), int if isinstance(default, float) else None):
        raise InputError(f"{name} must be {_KINDS[type(default)]}, not {value!r}.")
